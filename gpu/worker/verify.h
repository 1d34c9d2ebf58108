// Checks a runnable's results against the reference, and that it touches nothing else.
#pragma once

#include "gpu/worker/fixture.h"

// Runs the runnable `repeats` times on each kind of data, and a dependent launch once more behind
// a hostile kernel (harness_write_late). Unless `parent` is NULL, each run must also give the
// parent's bits, on the data where the parent repeats its own. False if a CUDA call failed.
bool verify_runnable(Arena *arena, const Fixture *fixture, const Runnable *runnable,
                     const Runnable *parent, size_t repeats, Verdict *verdict, Error *error);

// Frees the scratch memory.
void verify_release(void);
