#include "compile/passes/integers.h"

#include <inttypes.h>

bool integers_parse(Arena *arena, const char *text, GuardKind kind, PassGuards *guards,
                    Error *error) {
    ArgumentTerms terms = {0};
    if (!argument_parse_terms(arena, text, &terms, error) ||
        !argument_check_distinct(arena, &terms, error))
        return false;
    for (size_t i = 0; i < terms.count; i++) {
        PassGuard guard = {kind, terms.items[i].place};
        if (!number_integer(terms.items[i].value, &guard.value, error))
            return false;
        PUSH(arena, guards, guard);
    }
    return true;
}

// The size of the register that a load fills, which may be larger than the load's type. 0 if it is
// not one that integer instructions take.
static int64_t register_bytes(const PassKernel *kernel, const PtxArgumentLoad *load) {
    const PtxVariable *target = ptx_variable(kernel->entry, load->statement, load->target);
    bool fits = target->bytes >= 2 && target->bytes <= 8 && !target->is_float &&
                target->bytes >= ptx_type_bytes(load->type);
    return fits ? target->bytes : 0;
}

// A member's size is that of its widest load.
static bool find_size(Arena *arena, const PassKernel *kernel, PtxPlace place, int64_t *bytes,
                      Error *error) {
    if (!argument_check(kernel->entry, place, error))
        return false;
    const PtxVariable *parameter = &kernel->entry->parameters.items[place.parameter];
    const char *name = argument_name(arena, place);
    *bytes = 0;
    for (size_t i = 0; i < kernel->origins.loads.count; i++) {
        const PtxArgumentLoad *load = &kernel->origins.loads.items[i];
        if (!ptx_same_place(load->place, place))
            continue;
        if (load->is_pointer || parameter->is_float || *load->type == 'f')
            return REFUSE(error, "argument %s is a %s", name,
                          load->is_pointer ? "pointer" : "float");
        if (register_bytes(kernel, load) > 0 && ptx_type_bytes(load->type) > *bytes)
            *bytes = ptx_type_bytes(load->type);
    }
    if (*bytes == 0 || (!parameter->is_array && parameter->bytes > 8))
        return REFUSE(error, "the entry loads no integer from argument %s", name);
    *bytes = parameter->is_array ? *bytes : parameter->bytes;
    if (!kernel->facts.traits)
        return true;
    // The plan guards one argument, and a load may cover two.
    const LaunchArgument *passed = launch_traits_argument(kernel->facts.traits, place);
    return (launch_argument_is_integer(passed) &&
            (int64_t)tc_argument_size(passed->kind) == *bytes) ||
           REFUSE(error, "the launch passes no integer of %" PRId64 " bits as argument %s",
                  8 * *bytes, name);
}

static bool choose_for(Arena *arena, const PassKernel *kernel, PtxPlace place,
                       IntegerChooser *choose, int64_t *number) {
    size_t count = kernel->facts.launches.count;
    int64_t *values = NEW_ARRAY(arena, int64_t, count);
    int64_t bytes = 0;
    Error unfit = {0};
    bool ok = find_size(arena, kernel, place, &bytes, &unfit);
    error_clear(&unfit);
    for (size_t i = 0; ok && i < count; i++)
        ok = argument_value(&kernel->facts.launches.items[i], place, bytes, &values[i]);
    return ok && choose(values, count, bytes, number);
}

bool integers_propose(Arena *arena, const PassKernel *kernel, IntegerChooser *choose,
                      Strings *settings) {
    PtxPlaces places = {0};
    for (size_t i = 0; i < kernel->origins.loads.count; i++) {
        const PtxArgumentLoad *load = &kernel->origins.loads.items[i];
        if (!load->is_pointer && *load->type != 'f')
            PUSH(arena, &places, load->place);
    }
    argument_choose(&places);
    Text all = {.arena = arena};
    size_t count = 0;
    for (size_t i = 0; i < places.count; i++) {
        int64_t number = 0;
        if (!choose_for(arena, kernel, places.items[i], choose, &number))
            continue;
        const char *term =
            arena_printf(arena, "%s:%" PRId64, argument_name(arena, places.items[i]), number);
        PUSH(arena, settings, term);
        text_printf(&all, "%s%s", count++ > 0 ? "," : "", term);
    }
    if (count > 1)
        PUSH(arena, settings, all.data);
    return count > 0;
}

const char *integers_axis(Arena *arena, const char *setting) {
    return argument_axis(arena, "argument", setting);
}

static bool check_range(Arena *arena, const PassGuard *guard, Error *error) {
    bool fits = argument_extend(guard->value, guard->bytes, true) == guard->value ||
                (guard->kind == GUARD_EQUALS &&
                 argument_extend(guard->value, guard->bytes, false) == guard->value);
    return fits || REFUSE(error, "%" PRId64 " does not fit the %" PRId64 " bits of argument %s",
                          guard->value, 8 * guard->bytes, argument_name(arena, guard->place));
}

// A constant replaces its load. Otherwise an instruction follows the load, which ptxas drops if
// nothing is left that uses it.
static void rewrite_load(Arena *arena, const PassKernel *kernel, const PtxArgumentLoad *load,
                         const PassGuard *guard, PtxWriter *writer) {
    const PtxStatement *old = &kernel->entry->body.items[load->statement];
    int64_t bytes = register_bytes(kernel, load);
    bool is_constant = guard->kind == GUARD_EQUALS;
    int64_t number =
        is_constant ? argument_extend(guard->value, ptx_type_bytes(load->type), *load->type == 's')
                    : -guard->value;
    PtxStatement next = {.negated = old->negated, .guard = old->guard};
    next.opcode = arena_printf(arena, "%s.b%" PRId64, is_constant ? "mov" : "and", 8 * bytes);
    PUSH(arena, &next.operands, load->target);
    if (!is_constant)
        PUSH(arena, &next.operands, load->target);
    PUSH(arena, &next.operands,
         arena_printf(arena, "%" PRId64, argument_extend(number, bytes, true)));
    if (is_constant && !ptx_has(old, "v2 v4 v8"))
        ptx_replace(writer, old, ptx_format(arena, &next));
    else
        ptx_insert_before(writer, old + 1, ptx_format(arena, &next));
}

bool integers_rewrite(Arena *arena, const PassKernel *kernel, const void *guards, PassEdits *edits,
                      Error *error) {
    const PassGuards *wanted = guards;
    for (size_t i = 0; i < wanted->count; i++) {
        PassGuard guard = wanted->items[i];
        if (!find_size(arena, kernel, guard.place, &guard.bytes, error) ||
            !check_range(arena, &guard, error))
            return false;
        PUSH(arena, &edits->guards, guard);
        for (size_t j = 0; j < kernel->origins.loads.count; j++) {
            const PtxArgumentLoad *load = &kernel->origins.loads.items[j];
            if (ptx_same_place(load->place, guard.place) && register_bytes(kernel, load) > 0)
                rewrite_load(arena, kernel, load, &guard, &edits->writer);
        }
    }
    return true;
}
