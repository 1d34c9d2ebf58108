// The carve-out: the percentage of an SM's shared memory that the launch asks to be kept as such.
// The rest serves as L1. The driver gives more if one block needs more.
#include "compile/passes/occupancy.h"
#include "kernels/candidate/pass_flags.h"

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    int64_t *percent = NEW(arena, int64_t);
    *setting = percent;
    return number_within(text, 0, MOST_CARVEOUT, percent, error);
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    if (!pass_need_launch(kernel, error) || !occupancy_check_waits(kernel, error))
        return false;
    if (kernel->facts.launches.count == 0)
        return REFUSE(error, "the shared memory of its launch is not known");
    int64_t taken = occupancy_block_shared(kernel);
    if (2 * taken > occupancy_sm_shared(kernel))
        return REFUSE(error, "one block takes most of an SM's shared memory");
    // With none of its own, a kernel has the largest L1 already.
    if (taken == RESERVED_SHARED)
        return REFUSE(error, "it has no shared memory");
    PUSH(arena, settings, "25");
    PUSH(arena, settings, "50");
    PUSH(arena, settings, "100");
    return true;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    (void)arena;
    (void)setting;
    (void)edits;
    return pass_need_launch(kernel, error) && occupancy_check_waits(kernel, error);
}

const Pass CARVEOUT_PASS = {
    .name = PASS_CARVEOUT,
    .version = 1,
    .form = "PERCENT",
    .condition = "blocks do not wait for each other",
    .reach = REACH_CHECKED_LAUNCH,
    .parse = parse,
    .propose = propose,
    .axis = occupancy_shared_axis,
    .rewrite = rewrite,
};
