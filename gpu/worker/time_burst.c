// Cold timing takes two measures. Each call gets the next window of a long ring of random data, a
// ring for each operand, so that not even what a kernel marks evict-last is ever found again. And
// before each call L2 is filled with other, clean lines. Without that, a kernel that streams with
// evict-first would leave the writing back of its output to whichever rival ran next.
#include "gpu/worker/time_burst.h"

#include "gpu/device/cupti.h"
#include "gpu/device/harness.h"
#include "gpu/worker/copies.h"
#include "gpu/worker/fixture.h"
#include "kernels/shape.h"

typedef struct {
    Buffer buffer;
    size_t cursor;
} Ring;

static Ring rings[MAX_OPERANDS][DTYPE_I32 + 1];
static Buffer workspace;
static Ring eviction;    // of two windows, so that reading one always misses
static Problem arranged; // whose indices the rings hold

static bool holds_indices(const Problem *problem, size_t operand) {
    return problem->op->extent(&problem->shape, operand).dtype == DTYPE_I32;
}

static size_t window_size(const Problem *problem, size_t operand) {
    return ((size_t)shape_operand_bytes(problem->op, &problem->shape, operand) + 4095) / 4096 *
           4096;
}

size_t burst_lap_size(const Problem *problem, size_t window) {
    if (problem->warm)
        return window;
    // Many windows, where memory allows: a kernel can pin part of each, but not much of so many.
    size_t plenty = (size_t)gpu.info.memory_bytes / 32;
    size_t wanted = 64 * window < plenty ? 64 * window : plenty;
    size_t least = 3 * (size_t)gpu.info.device.l2_bytes;
    return ((wanted > least ? wanted : least) / window + 1) * window;
}

// The part of the ring that this problem uses. It depends on no other shape, so that `bench` and
// `search` agree.
static size_t lap_size(const Problem *problem, size_t operand) {
    size_t window = window_size(problem, operand);
    return window == 0 || holds_indices(problem, operand) ? window
                                                          : burst_lap_size(problem, window);
}

static Ring *ring_of(const Problem *problem, size_t operand) {
    return &rings[operand][problem->op->extent(&problem->shape, operand).dtype];
}

static size_t eviction_window(const Problem *problem) {
    return problem->warm ? 0 : (size_t)gpu.info.device.l2_bytes / 4096 * 6144;
}

size_t burst_room(const Problem *problem) {
    size_t size = 2 * eviction_window(problem);
    for (size_t i = 0; i < problem->op->operand_count && !problem->op->capture; i++)
        size += lap_size(problem, i);
    return size;
}

void burst_release(void) {
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        for (size_t dtype = 0; dtype < COUNT_OF(rings[i]); dtype++)
            buffer_free(&rings[i][dtype].buffer);
    }
    buffer_free(&workspace);
    buffer_free(&eviction.buffer);
    copies_release();
    arranged = (Problem){0};
}

static bool grow_rings(const Problem *problem, Error *error) {
    for (size_t i = 0; i < problem->op->operand_count; i++) {
        Buffer *buffer = &ring_of(problem, i)->buffer;
        size_t size = lap_size(problem, i);
        if (size <= buffer->size || holds_indices(problem, i))
            continue;
        Dtype dtype = problem->op->extent(&problem->shape, i).dtype;
        Extent all = {dtype, (int64_t)(size / dtype_size(dtype))};
        if (!buffer_reserve(buffer, size, error) ||
            !harness_fill(buffer->address, all,
                          problem->op->filling(&problem->shape, i, DATA_TIMED), ~(uint64_t)i,
                          error))
            return false;
    }
    return true;
}

bool burst_make_eviction(const Problem *problem, Error *error) {
    size_t size = 2 * eviction_window(problem);
    return size <= eviction.buffer.size ||
           (buffer_reserve(&eviction.buffer, size, error) &&
            DRIVER(cuMemsetD8Async, eviction.buffer.address, POISON, size, gpu.stream));
}

bool burst_evict(const Problem *problem, Error *error) {
    size_t window = eviction_window(problem);
    if (window == 0)
        return true;
    eviction.cursor = eviction.cursor ? 0 : window;
    return harness_evict(eviction.buffer.address + eviction.cursor, window, error);
}

// The seed is fixed, so that `bench` and `search` time the same indices.
static bool arrange_indices(const Problem *problem, Error *error) {
    const Operation *op = problem->op;
    if (!op->arrange || (arranged.op == op && shape_compare(&arranged.shape, &problem->shape) == 0))
        return true;
    Arena scratch = {0};
    Arrangement arrangements[MAX_OPERANDS] = {0};
    op->arrange(&scratch, &problem->shape, DATA_TIMED, 0, arrangements);
    bool ok = true;
    for (size_t i = 0; ok && i < op->operand_count; i++) {
        Buffer *buffer = &ring_of(problem, i)->buffer;
        if (arrangements[i].indices)
            ok = buffer_reserve(buffer, lap_size(problem, i), error) &&
                 harness_arrange(buffer->address, op->extent(&problem->shape, i), &arrangements[i],
                                 error);
    }
    arena_free(&scratch);
    arranged = ok ? *problem : (Problem){0};
    return ok;
}

Operands burst_next_operands(const Problem *problem) {
    if (problem->op->capture)
        return (Operands){{copies_next()}};
    Operands operands = {0};
    for (size_t i = 0; i < problem->op->operand_count; i++) {
        Ring *ring = ring_of(problem, i);
        size_t window = window_size(problem, i);
        if (window == 0)
            continue;
        if (ring->cursor + window > lap_size(problem, i))
            ring->cursor = 0;
        operands.addresses[i] = ring->buffer.address + ring->cursor;
        ring->cursor += window;
    }
    return operands;
}

bool burst_call_on(const Operands *operands, Runner *runner, Error *error) {
    return runner_call(runner, operands->addresses, workspace.address, error);
}

bool burst_restore(const Problem *problem, const Operands *first, size_t count, Error *error) {
    return !problem->op->capture || copies_restore(first->addresses[0], count, error);
}

bool burst_call(const Problem *problem, Runner *runner, Error *error) {
    Operands operands = burst_next_operands(problem);
    return burst_call_on(&operands, runner, error);
}

static bool queue_calls(const Request *burst, Runner *const *runners, Error *error) {
    // One call that is not timed, so that the first that is finds the GPU as the others do.
    const Problem *problem = &burst->problem;
    Operands operands = burst_next_operands(problem);
    if (!burst_restore(problem, &operands, 1, error) ||
        !burst_call_on(&operands, runners[burst->order[burst->order_count - 1]], error))
        return false;
    cupti_reset();
    for (size_t i = 0; i < burst->order_count; i++) {
        operands = burst_next_operands(problem);
        if (!burst_restore(problem, &operands, 1, error))
            return false;
        // A dependent launch may start during the call before it, whose time it would then include.
        if (!(problem->warm ? harness_separate(error) : burst_evict(problem, error)))
            return false;
        cupti_mark();
        if (!burst_call_on(&operands, runners[burst->order[i]], error))
            return false;
        cupti_mark();
    }
    return true;
}

bool burst_set_up(Arena *arena, const Request *request, Runner **runners, Error *error) {
    for (size_t i = 0; i < request->runnable_count; i++) {
        if (!runner_make(arena, &request->problem, &request->runnables[i], &runners[i], error) ||
            !buffer_reserve(&workspace, runner_workspace_size(runners[i]), error))
            return false;
    }
    const Problem *problem = &request->problem;
    if (problem->op->capture ? !copies_set_up(problem, fixture_latest()->oracle, error)
                             : !grow_rings(problem, error) || !arrange_indices(problem, error))
        return false;
    driver.cuCtxResetPersistingL2Cache(); // not every device has such lines, so it may fail
    return true;
}

bool time_burst(Arena *arena, const Request *burst, int64_t *times_ns, Error *error) {
    Runner *runners[MAX_RUNNABLES];
    if (!cupti_resume(error) || !burst_make_eviction(&burst->problem, error) ||
        !burst_set_up(arena, burst, runners, error) || !harness_close_gate(error))
        return false;
    bool queued = queue_calls(burst, runners, error);
    harness_open_gate();
    return queued && driver_finish(error) && cupti_read(times_ns, error);
}
