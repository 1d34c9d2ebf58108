#include "kernels/candidate/launch_traits.h"

#include "kernels/manifest/rules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 5, // parameters take at most 32 KiB
    MOST_THREADS = 1024
};

static bool take_number(char **text, int64_t *number) {
    size_t digits = strspn(*text, "0123456789");
    *number = strtol(*text, NULL, 10);
    *text += digits;
    return digits > 0 && digits <= MAX_DIGITS;
}

bool argument_parse_terms(Arena *arena, const char *text, ArgumentTerms *terms, Error *error) {
    char *rest = arena_strdup(arena, text);
    for (char *term = strsep(&rest, ","); term; term = strsep(&rest, ",")) {
        char *at = term;
        int64_t parameter = 0;
        int64_t offset = 0;
        bool ok = take_number(&at, &parameter);
        if (ok && *at == '+') {
            at++;
            ok = take_number(&at, &offset);
        }
        if (!ok || *at != ':')
            return FAIL(
                error, STATUS_BAD_INPUT,
                "'%s' does not start with an argument and a colon, such as 3: or 3+16:", term);
        PUSH(arena, terms, (ArgumentTerm){{(size_t)parameter, offset}, at + 1});
    }
    return true;
}

const char *argument_name(Arena *arena, ArgumentPlace place) {
    return place.offset == 0 ? arena_printf(arena, "%zu", place.parameter)
                             : arena_printf(arena, "%zu+%" PRId64, place.parameter, place.offset);
}

int64_t argument_extend(int64_t value, int64_t bytes, bool is_signed) {
    uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
    uint64_t low = (uint64_t)value & (2 * sign - 1);
    return (int64_t)(is_signed ? (low ^ sign) - sign : low);
}

// One of a step's values, or -1 if that depends on the shape or the GPU.
static int64_t fixed_value(Arena *arena, const Candidate *candidate, const Step *step,
                           size_t index) {
    Expr folded;
    bool known = expr_fold(arena, &step->values.items[index], candidate->params,
                           candidate->kernel->op, &candidate->form, &folded) &&
                 folded.count == 2 && folded.words[0] == TC_OP_CONSTANT;
    return known ? folded.words[1] : -1;
}

static void read_sizes(Arena *arena, const Candidate *candidate, const Step *launch,
                       LaunchTraits *traits) {
    traits->threads = !traits->has_hook;
    traits->may_cluster = traits->has_hook;
    for (size_t i = 0; i < 3; i++) {
        int64_t side = fixed_value(arena, candidate, launch, TC_LAUNCH_BLOCK + i);
        traits->threads *= side > 0 && side <= MOST_THREADS ? side : 0;
        traits->may_cluster |= fixed_value(arena, candidate, launch, TC_LAUNCH_CLUSTER + i) != 1;
    }
    traits->fixed_shared =
        !traits->has_hook && fixed_value(arena, candidate, launch, TC_LAUNCH_SHARED) >= 0;
}

static void add_argument(Arena *arena, const Candidate *candidate, size_t index,
                         ArgumentPlace place, LaunchTraits *traits) {
    const Operation *op = candidate->kernel->op;
    const Step *step = &kernel_rules(candidate->kernel, candidate->params)->steps.items[index];
    LaunchArgument argument = {place, step->kind, index};
    if (step->kind == TC_STEP_POINTER) {
        size_t operand = tc_region_operand((size_t)fixed_value(arena, candidate, step, 0));
        argument.is_input = operand < op->operand_count && !op->operands[operand].output;
    }
    PUSH(arena, &traits->arguments, argument);
}

LaunchTraits launch_traits(Arena *arena, const Candidate *candidate, size_t index) {
    const Rules *rules = kernel_rules(candidate->kernel, candidate->params);
    const Step *steps = rules->steps.items;
    LaunchTraits traits = {.index = index};
    size_t at = 0;
    for (size_t seen = 0; seen <= traits.index; at++)
        seen += steps[at].kind == TC_STEP_LAUNCH;
    traits.step = at - 1;
    for (size_t parameter = 0; at < rules->steps.count && steps[at].kind != TC_STEP_LAUNCH;
         parameter++) {
        const Step *head = &steps[at];
        bool is_hook = head->kind == TC_STEP_HOOK;
        size_t count = 1;
        if (is_hook || head->kind == TC_STEP_STRUCT) {
            count = (size_t)fixed_value(arena, candidate, head, 0);
            at++;
        }
        traits.has_hook |= is_hook;
        for (size_t offset = 0; count > 0; count--, at++) {
            size_t size = tc_argument_size(steps[at].kind);
            offset = size > 0 ? tc_member_offset(offset, size) : offset;
            if (!is_hook)
                add_argument(arena, candidate, at, (ArgumentPlace){parameter, (int64_t)offset},
                             &traits);
            offset += size;
        }
    }
    read_sizes(arena, candidate, &steps[traits.step], &traits);
    return traits;
}

const LaunchArgument *launch_traits_argument(const LaunchTraits *traits, ArgumentPlace place) {
    for (size_t i = 0; i < traits->arguments.count; i++) {
        const LaunchArgument *argument = &traits->arguments.items[i];
        if (argument->place.parameter == place.parameter && argument->place.offset == place.offset)
            return argument;
    }
    return NULL;
}

bool launch_argument_is_integer(const LaunchArgument *argument) {
    return argument && argument->kind >= TC_STEP_I32 && argument->kind <= TC_STEP_BOOL;
}

bool launch_argument_is_map(const LaunchArgument *argument) {
    return argument && (argument->kind == TC_STEP_MAP || argument->kind == TC_STEP_MAP_POINTER);
}

void launch_traits_hash(Hasher *hasher, const LaunchTraits *traits) {
    int64_t head[] = {(int64_t)traits->index, traits->has_hook, traits->may_cluster,
                      traits->fixed_shared, traits->threads};
    hash_bytes(hasher, head, sizeof head);
    for (size_t i = 0; i < traits->arguments.count; i++) {
        const LaunchArgument *argument = &traits->arguments.items[i];
        int64_t facts[] = {(int64_t)argument->place.parameter, argument->place.offset,
                           argument->kind, argument->is_input};
        hash_bytes(hasher, facts, sizeof facts);
    }
}
