// The least dynamic shared memory of a block. Bytes that it does not use keep other blocks off its
// SM, which leaves more of the caches to each.
#include "compile/passes/occupancy.h"
#include "kernels/candidate/pass_flags.h"

#include <inttypes.h>

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    int64_t *bytes = NEW(arena, int64_t);
    *setting = bytes;
    return number_within(text, 1, MOST_SHARED_BYTES, bytes, error);
}

static bool check(const PassKernel *kernel, Error *error) {
    if (!pass_need_launch(kernel, error) || !occupancy_check_waits(kernel, error))
        return false;
    if (kernel->facts.traits->has_hook)
        return REFUSE(error, "the hook sets the shared memory");
    const PtxStatement *read = ptx_calls_find_register(&kernel->calls, "_smem_size");
    return !read || REFUSE(error, "line %zu reads the size of the shared memory", read->line);
}

// One block fewer on an SM than it has by itself, and half as many.
static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    enum {
        STEP = 1024 // a multiple of the unit in which shared memory is given out
    };
    if (!check(kernel, error))
        return false;
    int64_t blocks = occupancy_blocks(kernel);
    int64_t fewer[] = {blocks - 1, blocks / 2};
    for (size_t i = 0; i < COUNT_OF(fewer) && blocks > 1; i++) {
        int64_t share = occupancy_sm_shared(kernel) / (fewer[i] + 1) / STEP * STEP + STEP;
        if (i == 0 || fewer[i] != fewer[0])
            PUSH(arena, settings,
                 arena_printf(arena, "%" PRId64,
                              share - RESERVED_SHARED - kernel->facts.static_shared));
    }
    return blocks > 1 || REFUSE(error, "an SM is not known to hold more than one of its blocks");
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    (void)arena;
    (void)setting;
    (void)edits;
    return check(kernel, error);
}

const Pass SHARED_PASS = {
    .name = PASS_SHARED,
    .version = 1,
    .form = "BYTES",
    .condition = "blocks do not wait for each other, and none reads the size of its shared memory",
    .reach = REACH_CHECKED_LAUNCH,
    .parse = parse,
    .propose = propose,
    .axis = occupancy_shared_axis,
    .rewrite = rewrite,
};
