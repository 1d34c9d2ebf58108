// For cold timing, each call gets the next window of a long ring of random data. Every operand has
// its own ring of several times the L2, so that not even a small operand that a kernel marks
// evict-last is ever found in the cache.
#include "gpu/burst.h"

#include "gpu/harness.h"
#include "gpu/runner.h"
#include "gpu/timer.h"
#include "kernels/shape.h"

typedef struct {
    Buffer buffer;
    size_t cursor;
} Ring;

static Ring rings[MAX_OPERANDS][DTYPE_COUNT];
static Buffer workspace;

static size_t window_size(const Subject *subject, size_t operand) {
    return ((size_t)shape_operand_bytes(subject->op, &subject->shape, operand) + 4095) / 4096 *
           4096;
}

// The part of the ring that this subject uses. It depends on no other shape, so that `bench` and
// `search` agree.
static size_t lap_size(const Subject *subject, size_t operand) {
    size_t window = window_size(subject, operand);
    if (subject->warm || window == 0)
        return window;
    // Many windows, where memory allows: a kernel can pin part of each, but not much of so many.
    size_t plenty = (size_t)gpu.info.memory_bytes / 32;
    size_t wanted = 64 * window < plenty ? 64 * window : plenty;
    size_t least = 3 * (size_t)gpu.info.device.l2_bytes;
    return ((wanted > least ? wanted : least) / window + 1) * window;
}

static Ring *ring_of(const Subject *subject, size_t operand) {
    return &rings[operand][subject->op->extent(&subject->shape, operand).dtype];
}

size_t burst_room(const Subject *subject) {
    size_t size = 0;
    for (size_t i = 0; i < subject->op->operand_count; i++)
        size += lap_size(subject, i);
    return size;
}

void burst_release(void) {
    for (size_t i = 0; i < MAX_OPERANDS; i++) {
        for (size_t dtype = 0; dtype < DTYPE_COUNT; dtype++)
            buffer_free(&rings[i][dtype].buffer);
    }
    buffer_free(&workspace);
}

static bool grow_rings(const Subject *subject, Error *error) {
    for (size_t i = 0; i < subject->op->operand_count; i++) {
        Buffer *buffer = &ring_of(subject, i)->buffer;
        size_t size = lap_size(subject, i);
        if (size <= buffer->size)
            continue;
        Dtype dtype = subject->op->extent(&subject->shape, i).dtype;
        Extent all = {dtype, (int64_t)(size / dtype_size(dtype))};
        if (!buffer_reserve(buffer, size, error) ||
            !harness_fill(buffer->address, all, DATA_NORMAL, ~(uint64_t)i, error))
            return false;
    }
    return true;
}

static bool call_on_next_windows(const Subject *subject, Runner *runner, Error *error) {
    uint64_t operands[MAX_OPERANDS] = {0};
    for (size_t i = 0; i < subject->op->operand_count; i++) {
        Ring *ring = ring_of(subject, i);
        size_t window = window_size(subject, i);
        if (window == 0)
            continue;
        if (ring->cursor + window > lap_size(subject, i))
            ring->cursor = 0;
        operands[i] = ring->buffer.address + ring->cursor;
        ring->cursor += window;
    }
    return runner_call(runner, operands, workspace.address, error);
}

static bool queue_calls(const Request *burst, Runner *const *runners, Error *error) {
    // One call that is not timed, so that the first that is finds the GPU as the others do.
    const Subject *subject = &burst->subject;
    if (!call_on_next_windows(subject, runners[burst->order[burst->order_count - 1]], error))
        return false;
    timer_reset();
    timer_mark();
    for (size_t i = 0; i < burst->order_count; i++) {
        if (!call_on_next_windows(subject, runners[burst->order[i]], error))
            return false;
        timer_mark();
    }
    return true;
}

bool burst_run(Arena *arena, const Request *burst, int64_t *times_ns, Error *error) {
    Runner *runners[MAX_LANES];
    for (size_t i = 0; i < burst->lane_count; i++) {
        if (!runner_make(arena, &burst->subject, &burst->lanes[i], &runners[i], error) ||
            !buffer_reserve(&workspace, runner_workspace_size(runners[i]), error))
            return false;
    }
    if (!grow_rings(&burst->subject, error))
        return false;
    driver.cuCtxResetPersistingL2Cache(); // not every device has such lines, so it may fail
    if (!harness_close_gate(error))
        return false;
    bool queued = queue_calls(burst, runners, error);
    harness_open_gate();
    return queued && driver_finish(error) && timer_read(times_ns, error);
}
