#include "compile/passes/occupancy.h"

#include "compile/ptx/waits.h"

#include <inttypes.h>

enum {
    WARP_THREADS = 32,
    SM_QUARTERS = 4, // each warp takes its registers from one of them
    QUARTER_REGISTERS = 16384,
    REGISTER_STEP = 8,
    MOST_BLOCK_THREADS = 1024,
    WGMMA_SPARE = 26, // what ptxas 13.0 and 13.5 ask for beyond the instruction's own registers
};

bool occupancy_check(const PassKernel *kernel, Error *error) {
    const PtxStatement *trade = ptx_calls_find(&kernel->calls, "setmaxnreg");
    if (trade)
        return REFUSE(error,
                      "the setmaxnreg at line %zu counts on the registers that a block starts with",
                      trade->line);
    return occupancy_check_waits(kernel, error);
}

bool occupancy_check_waits(const PassKernel *kernel, Error *error) {
    return !kernel->wait || REFUSE(error, "blocks may wait for each other: %s", kernel->wait);
}

bool occupancy_check_apart(Arena *arena, const PassKernel *kernel, Error *error) {
    const char *clusters = ptx_find_clusters(arena, &kernel->calls);
    if (clusters)
        return REFUSE(error, "blocks form clusters: %s", clusters);
    const LaunchTraits *traits = kernel->facts.traits;
    if (traits && traits->may_cluster)
        return REFUSE(error, "blocks form clusters: %s",
                      traits->has_hook ? "its hook may launch it in them"
                                       : "it is launched in them");
    for (size_t i = 0; i < kernel->facts.launches.count; i++) {
        const uint32_t *sides = kernel->facts.launches.items[i].cluster;
        if (sides[0] * sides[1] * sides[2] > 1)
            return REFUSE(error, "blocks form clusters: it is launched in them");
    }
    return occupancy_check_waits(kernel, error);
}

bool occupancy_check_cap(Arena *arena, const PassKernel *kernel, int64_t registers, Error *error) {
    for (size_t i = 0; i < kernel->calls.functions.count; i++) {
        const PtxStatements *body = &kernel->calls.functions.items[i]->body;
        for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
            if (!ptx_is(at, "wgmma.mma_async"))
                continue;
            int64_t needed = WGMMA_SPARE;
            for (size_t j = 0; j < at->operands.count; j++) {
                if (at->operands.items[j][0] == '{')
                    needed += (int64_t)ptx_names(arena, at->operands.items[j]).count;
            }
            if (needed > registers)
                return REFUSE(error, "the wgmma at line %zu needs %" PRId64 " registers", at->line,
                              needed);
        }
    }
    return true;
}

int64_t occupancy_declared_threads(const PassKernel *kernel) {
    const PtxStatement *bound = ptx_find(&kernel->entry->directives, ".reqntid .maxntid");
    int64_t threads = bound != NULL;
    for (size_t i = 0; bound && i < bound->operands.count; i++) {
        int64_t side = 0;
        if (!ptx_integer(bound->operands.items[i], &side) || side < 1 ||
            side > MOST_BLOCK_THREADS / threads)
            return 0;
        threads *= side;
    }
    return threads;
}

int64_t occupancy_threads(const PassKernel *kernel) {
    const LaunchTraits *traits = kernel->facts.traits;
    int64_t most = occupancy_declared_threads(kernel);
    if (traits)
        return traits->threads > most ? traits->threads : most;
    for (size_t i = 0; i < kernel->facts.launches.count; i++) {
        const uint32_t *sides = kernel->facts.launches.items[i].block;
        int64_t threads = (int64_t)sides[0] * sides[1] * sides[2];
        most = threads > most ? threads : most;
    }
    return most;
}

int64_t occupancy_sm_shared(const PassKernel *kernel) {
    return kernel->facts.shared_max + RESERVED_SHARED;
}

int64_t occupancy_block_shared(const PassKernel *kernel) {
    int64_t most = 0;
    for (size_t i = 0; i < kernel->facts.launches.count; i++) {
        int64_t bytes = kernel->facts.launches.items[i].shared;
        most = bytes > most ? bytes : most;
    }
    return most + kernel->facts.static_shared + RESERVED_SHARED;
}

int64_t occupancy_blocks(const PassKernel *kernel) {
    int64_t threads = occupancy_threads(kernel);
    if (threads == 0 || kernel->facts.launches.count == 0 || kernel->facts.registers == 0)
        return 0;
    int64_t blocks = occupancy_sm_shared(kernel) / occupancy_block_shared(kernel);
    blocks = blocks < MOST_SM_BLOCKS ? blocks : MOST_SM_BLOCKS;
    while (blocks > 0 && (blocks * threads > MOST_SM_THREADS ||
                          occupancy_registers(threads, blocks) < kernel->facts.registers))
        blocks--;
    return blocks;
}

const char *occupancy_register_axis(Arena *arena, const char *setting) {
    (void)arena;
    (void)setting;
    return "registers";
}

const char *occupancy_shared_axis(Arena *arena, const char *setting) {
    (void)arena;
    (void)setting;
    return "shared memory";
}

int64_t occupancy_registers(int64_t threads, int64_t blocks) {
    int64_t warps = blocks * ((threads + WARP_THREADS - 1) / WARP_THREADS);
    int64_t in_quarter = (warps + SM_QUARTERS - 1) / SM_QUARTERS;
    int64_t registers = QUARTER_REGISTERS / (in_quarter * WARP_THREADS);
    return registers > MOST_REGISTERS ? MOST_REGISTERS : registers / REGISTER_STEP * REGISTER_STEP;
}

PtxIndexes occupancy_steps(Arena *arena, const PassKernel *kernel, int64_t threads) {
    int64_t most = MOST_SM_THREADS / threads;
    most = most < MOST_SM_BLOCKS ? most : MOST_SM_BLOCKS;
    PtxIndexes steps = {0};
    for (int64_t blocks = 1; blocks <= most; blocks++) {
        int64_t cap = occupancy_registers(threads, blocks);
        if (blocks > 1 && 2 * cap < kernel->facts.registers)
            break;
        if (blocks == most || occupancy_registers(threads, blocks + 1) < cap)
            PUSH(arena, &steps, (size_t)blocks);
    }
    return steps;
}
