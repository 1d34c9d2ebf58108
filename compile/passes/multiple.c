// Integer arguments as known multiples. Masking their low bits tells ptxas that those are zero,
// without tying the code to one size.
#include "compile/passes/integers.h"

enum {
    USUAL_FACTOR = 16, // for an integer whose values are not known
    MOST_PROPOSED = 256
};

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    PassGuards *guards = NEW(arena, PassGuards);
    *setting = guards;
    if (!integers_parse(arena, text, GUARD_MULTIPLE, guards, error))
        return false;
    for (size_t i = 0; i < guards->count; i++) {
        if (!multiple_check(guards->items[i].value, error))
            return false;
    }
    return true;
}

// Flags are left out: those of one byte, and integers that are always 0.
static bool choose(const int64_t *values, size_t count, int64_t bytes, int64_t *number) {
    uint64_t bits = count > 0 ? 0 : USUAL_FACTOR;
    for (size_t i = 0; i < count; i++)
        bits |= (uint64_t)values[i];
    uint64_t lowest = bits & -bits;
    *number = lowest < MOST_PROPOSED ? (int64_t)lowest : MOST_PROPOSED;
    return bytes > 1 && *number > 1;
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    return integers_propose(arena, kernel, choose, settings) ||
           REFUSE(error, "it loads no integer%s",
                  kernel->facts.launches.count > 0 ? " that is even in all known launches" : "");
}

const Pass MULTIPLE_PASS = {
    .name = PASS_MULTIPLE,
    .version = 1,
    .form = "ARGUMENT:POWER_OF_TWO, or several with commas",
    .condition = "the launch passes such multiples, which is the guard",
    .parse = parse,
    .propose = propose,
    .axis = integers_axis,
    .rewrite = integers_rewrite,
};
