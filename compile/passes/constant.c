// Integer arguments as constants, which ptxas folds into addresses, divisions and loop counts.
#include "compile/passes/integers.h"

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    PassGuards *guards = NEW(arena, PassGuards);
    *setting = guards;
    return integers_parse(arena, text, GUARD_EQUALS, guards, error);
}

static bool choose(const int64_t *values, size_t count, int64_t bytes, int64_t *number) {
    (void)bytes;
    for (size_t i = 0; i < count; i++) {
        if (values[i] != values[0])
            return false;
        *number = values[0];
    }
    return count > 0;
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    if (kernel->facts.launches.count == 0)
        return REFUSE(error, "no launch is known to take values from, so you must give them");
    return integers_propose(arena, kernel, choose, settings) ||
           REFUSE(error, "it loads no integer that is the same in all known launches");
}

const Pass CONSTANT_PASS = {
    .name = PASS_CONSTANT,
    .version = 1,
    .form = "ARGUMENT:VALUE, or several with commas",
    .condition = "the launch passes these values, which is the guard",
    .parse = parse,
    .propose = propose,
    .axis = integers_axis,
    .rewrite = integers_rewrite,
};
