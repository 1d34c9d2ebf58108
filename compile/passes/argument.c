#include "compile/passes/argument.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

bool argument_check_distinct(Arena *arena, const ArgumentTerms *terms, Error *error) {
    for (size_t i = 0; i < terms->count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (ptx_same_place(terms->items[i].place, terms->items[j].place))
                return FAIL(error, STATUS_BAD_INPUT, "argument %s is given twice",
                            argument_name(arena, terms->items[i].place));
        }
    }
    return true;
}

const char *argument_axis(Arena *arena, const char *words, const char *setting) {
    if (strchr(setting, ','))
        return NULL;
    return arena_printf(arena, "%s %.*s", words, (int)strcspn(setting, ":"), setting);
}

int argument_compare(const void *a, const void *b) {
    const PtxPlace *x = a;
    const PtxPlace *y = b;
    if (x->parameter != y->parameter)
        return x->parameter < y->parameter ? -1 : 1;
    return x->offset < y->offset ? -1 : x->offset > y->offset;
}

void argument_choose(PtxPlaces *places) {
    if (places->count == 0)
        return;
    qsort(places->items, places->count, sizeof *places->items, argument_compare);
    size_t kept = 1;
    for (size_t i = 1; i < places->count && kept < MAX_PROPOSED_ARGUMENTS; i++) {
        if (!ptx_same_place(places->items[i], places->items[kept - 1]))
            places->items[kept++] = places->items[i];
    }
    places->count = kept;
}

bool argument_check(const PtxFunction *entry, PtxPlace place, Error *error) {
    if (place.parameter >= entry->parameters.count)
        return FAIL(error, STATUS_BAD_INPUT, "the entry has %zu arguments, which count from 0",
                    entry->parameters.count);
    const PtxVariable *parameter = &entry->parameters.items[place.parameter];
    if (place.offset > 0 && !parameter->is_array)
        return FAIL(error, STATUS_BAD_INPUT, "argument %zu is no struct", place.parameter);
    return place.offset < parameter->bytes ||
           FAIL(error, STATUS_BAD_INPUT, "argument %zu has only %" PRId64 " bytes", place.parameter,
                parameter->bytes);
}

bool argument_value(const tc_launch *launch, PtxPlace place, int64_t bytes, int64_t *value) {
    const tc_argument *argument = launch->arguments;
    const tc_argument *end = argument + launch->argument_count;
    for (size_t i = 0; i < place.parameter && argument < end; i++) {
        bool has_members = argument->kind == TC_STEP_STRUCT || argument->kind == TC_STEP_HOOK;
        argument += 1 + (has_members ? argument->index : 0);
    }
    if (argument >= end)
        return false;
    size_t count = 1;
    if (argument->kind == TC_STEP_STRUCT)
        count = argument++->index;
    for (size_t offset = 0; count > 0; count--, argument++) {
        size_t size = tc_argument_size(argument->kind);
        if (size == 0 || size > sizeof argument->bits)
            return false;
        offset = tc_member_offset(offset, size);
        if ((int64_t)offset == place.offset) {
            *value = argument_extend((int64_t)argument->bits, (int64_t)size, true);
            return (int64_t)size == bytes && argument->kind >= TC_STEP_I32 &&
                   argument->kind <= TC_STEP_BOOL;
        }
        offset += size;
    }
    return false;
}

const char *guard_describe(Arena *arena, const PassGuard *guard) {
    const char *name = argument_name(arena, guard->place);
    if (guard->kind == GUARD_UNWRITTEN)
        return arena_printf(
            arena, "nothing writes what is read through argument %s while the kernel runs", name);
    return arena_printf(arena, "argument %s, of %" PRId64 " bits, is %s%" PRId64, name,
                        8 * guard->bytes, guard->kind == GUARD_MULTIPLE ? "a multiple of " : "",
                        guard->value);
}

bool guard_admits(const PassGuard *guard, int64_t value) {
    value = argument_extend(value, guard->bytes, true);
    return guard->kind == GUARD_EQUALS ? value == argument_extend(guard->value, guard->bytes, true)
                                       : value % guard->value == 0;
}

bool guard_is_broken(const PassGuard *guard, const tc_launch *launch) {
    int64_t value = 0;
    return guard->kind != GUARD_UNWRITTEN &&
           argument_value(launch, guard->place, guard->bytes, &value) &&
           !guard_admits(guard, value);
}
