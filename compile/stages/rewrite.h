// Applies a job's passes to its PTX.
#pragma once

#include "compile/job/job.h"
#include "compile/toolchain/artifact.h"

// Changes the output's PTX and symbols. If a pass is refused, makes the output a failure with
// OUTCOME_PASS_REFUSED, whose log is the reason.
void rewrite_ptx(Arena *arena, const CompileJob *job, Artifact *output);

// The job's entry as its passes see it. `facts` has what only the caller knows. STATUS_BAD_INPUT
// if the PTX cannot be read, or another launch has the same entry.
bool rewrite_kernel(Arena *arena, const CompileJob *job, const char *ptx, const Strings *symbols,
                    PassFacts facts, PassKernel *kernel, Error *error);
