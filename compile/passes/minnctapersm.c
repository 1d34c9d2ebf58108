// The blocks that should fit one SM, from which ptxas takes its budget of registers.
#include "compile/passes/occupancy.h"

#include <inttypes.h>

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    int64_t *blocks = NEW(arena, int64_t);
    *setting = blocks;
    return number_within(text, 1, MOST_SM_BLOCKS, blocks, error);
}

static bool check(const PassKernel *kernel, Error *error) {
    return occupancy_check(kernel, error) &&
           (occupancy_declared_threads(kernel) > 0 ||
            REFUSE(error, "ptxas ignores it without launch bounds (.maxntid or .reqntid)"));
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    if (!check(kernel, error))
        return false;
    PtxIndexes steps = occupancy_steps(arena, kernel, occupancy_declared_threads(kernel));
    for (size_t i = 0; i < steps.count; i++)
        PUSH(arena, settings, arena_printf(arena, "%zu", steps.items[i]));
    return true;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    int64_t blocks = *(const int64_t *)setting;
    int64_t threads = occupancy_declared_threads(kernel);
    if (!check(kernel, error))
        return false;
    if (blocks * threads > MOST_SM_THREADS)
        return REFUSE(error, "no SM holds so many blocks of %" PRId64 " threads", threads);
    if (!occupancy_check_cap(arena, kernel, occupancy_registers(threads, blocks), error))
        return false;
    return ptx_set_directive(&edits->writer, kernel->entry, ".minnctapersm", blocks) ||
           REFUSE(error, "the entry already has that");
}

const Pass MINNCTAPERSM_PASS = {
    .name = "minnctapersm",
    .version = 1,
    .form = "BLOCKS",
    .condition = OCCUPANCY_CONDITION,
    .parse = parse,
    .propose = propose,
    .axis = occupancy_register_axis,
    .rewrite = rewrite,
};
