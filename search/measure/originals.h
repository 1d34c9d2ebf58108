// The original code of captured launches, which takes the place of a reference, and the tolerances
// that other code gets against it.
#pragma once

#include "gpu/supervisor.h"
#include "search/measure/source.h"

typedef struct Originals Originals;

// Compiles the original of each of the workload's launches.
bool originals_create(Arena *arena, const Workload *workload, const Device *device,
                      Originals **originals, Error *error);

// Has the worker prepare the problem, whose snapshot this sets. The first time, it also checks the
// snapshot's files and measures the launch's `variation`. A launch that cannot be run or checked
// gets its `left_out`, and fails as STATUS_FAILED.
bool originals_prepare(Originals *originals, Worker *worker, Problem *problem, Error *error);

// Verifies a captured kernel's entrant on the problem that was prepared last. If that is the
// original and it differs from itself by more than was known, its `variation` rises.
bool originals_verify(Worker *worker, const Entrant *entrant, size_t repeats, Verdict *verdict,
                      Error *error);
