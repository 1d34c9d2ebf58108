// Runs runnables: programs through the runtime that the launcher also uses, or the vendor library.
//
// This folder is the worker process. main.c greets the supervisor, and then answers the requests of
// gpu/protocol.h one at a time. Every request that runs a candidate or a vendor's algorithm does so
// through a Runner, so that the code which is checked is launched like the code which is timed.
//
// To prepare a problem, fixture.h makes its inputs between guards and runs the reference kernel on
// them. verify.h then runs a candidate on those inputs, compares its results with the reference's,
// and checks that it wrote nowhere else. For a captured launch, oracle.h does both with a snapshot
// and the original code, and copies.h provides what it is timed on.
//
// Timing has data of its own. time_burst.h gives the time of each call alone, with a cold L2 unless
// the problem is warm. time_chain.h gives the time per call of a few that run back to back.
// time_sustained.h runs one runnable at a time without a pause, and gives its time, and perhaps its
// energy, for each call in a window. The last two launch their calls through graph.h.
#pragma once

#include "gpu/device/driver.h"

typedef struct Runner Runner;

// Loads the runnable's code, unless it is loaded, and works out its launches for the problem.
// The runner is valid until runner_trim.
bool runner_make(Arena *arena, const Problem *problem, const Runnable *runnable, Runner **runner,
                 Error *error);

size_t runner_workspace_size(const Runner *runner);

// Whether it is a program whose launches may start before the kernel ahead of them has ended.
bool runner_is_dependent(const Runner *runner);

// Queues one call. `operands` are in the operation's order, and zero where unused.
bool runner_call(Runner *runner, const uint64_t *operands, CUdeviceptr workspace, Error *error);

// Unloads all code once there is a lot of it.
void runner_trim(void);

// Whether it gets a pointer to each operand that has a bit in `operands`.
bool runner_takes(const Runner *runner, uint32_t operands);
