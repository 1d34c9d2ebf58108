// Compiling small kernels with the real compiler.
#pragma once

#include "compile/pool.h"

// A job for FOLDER/k.cu, for sm_90a.
CompileJob job_in(const char *folder, const char *entry);

// The job with one more option.
CompileJob job_with(CompileJob job, const char *option);

Build build_of(CompileJob job);

// Fails the test, with the log, unless the job compiles.
Build good_build_of(CompileJob job);

// Writes k.cu in the current folder, and compiles it like good_build_of.
Build good_build_of_text(const char *text, const char *entry);
