// Times a sequence of calls, each of them alone.
#pragma once

#include "gpu/worker/runner.h"

// Runs a REQUEST_BURST without a `chain`, and gives the time of each call in its order.
bool time_burst(Arena *arena, const Request *burst, int64_t *times_ns, Error *error);

// The parts of that, for other ways of timing. The first makes the request's data and a runner for
// each runnable; the second queues a call on the next copy of the operands.
bool burst_set_up(Arena *arena, const Request *request, Runner **runners, Error *error);
bool burst_call(const Problem *problem, Runner *runner, Error *error);

// The two halves of burst_call, for a call that is queued later than its turn in the rotation.
typedef struct {
    uint64_t addresses[MAX_OPERANDS];
} Operands;

Operands burst_next_operands(const Problem *problem);
bool burst_call_on(const Operands *operands, Runner *runner, Error *error);

// Queues whatever makes these operands and the next `count` - 1 fit for a call again (copies.h).
bool burst_restore(const Problem *problem, const Operands *first, size_t count, Error *error);

// The bytes of a ring whose windows have this size, which is not 0.
size_t burst_lap_size(const Problem *problem, size_t window);

// The second queues the eviction of L2, and needs the first. Neither does anything if it is warm.
bool burst_make_eviction(const Problem *problem, Error *error);
bool burst_evict(const Problem *problem, Error *error);

// The device memory that timing the problem needs, and freeing what is held.
size_t burst_room(const Problem *problem);
void burst_release(void);
