// A cap on a thread's registers. As a directive it also holds where launch bounds make ptxas ignore
// --maxrregcount.
#include "compile/passes/occupancy.h"

#include <inttypes.h>

enum {
    USUAL_THREADS = 256 // for proposals, if a block's size is not known
};

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    int64_t *cap = NEW(arena, int64_t);
    *setting = cap;
    return number_within(text, LEAST_REGISTERS, MOST_REGISTERS, cap, error);
}

// A cap may also raise the registers, so the largest block of any shape must be known.
static bool check(const PassKernel *kernel, Error *error) {
    return occupancy_check(kernel, error) &&
           (!kernel->facts.traits || occupancy_threads(kernel) > 0 ||
            REFUSE(error, "the size of its blocks may vary, and it has no launch bounds"));
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    if (!check(kernel, error))
        return false;
    int64_t threads = occupancy_threads(kernel);
    threads = threads > 0 ? threads : USUAL_THREADS;
    PtxIndexes steps = occupancy_steps(arena, kernel, threads);
    for (size_t i = 0; i < steps.count; i++)
        PUSH(
            arena, settings,
            arena_printf(arena, "%" PRId64, occupancy_registers(threads, (int64_t)steps.items[i])));
    return true;
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    int64_t cap = *(const int64_t *)setting;
    int64_t threads = occupancy_threads(kernel);
    if (!check(kernel, error) || !occupancy_check_cap(arena, kernel, cap, error))
        return false;
    if (threads > 0 && cap > occupancy_registers(threads, 1))
        return REFUSE(error,
                      "a block of %" PRId64 " threads has at most %" PRId64 " registers each",
                      threads, occupancy_registers(threads, 1));
    return ptx_set_directive(&edits->writer, kernel->entry, ".maxnreg", cap) ||
           REFUSE(error, "the entry already has that");
}

const Pass MAXNREG_PASS = {
    .name = "maxnreg",
    .version = 1,
    .form = "REGISTERS",
    .condition = OCCUPANCY_CONDITION,
    .parse = parse,
    .propose = propose,
    .axis = occupancy_register_axis,
    .rewrite = rewrite,
};
