// Carries out one job, in a child of the pool.
//
// The pipeline enters the job's folder and prepares the source, adapting it if it is a user's
// (compile/cxx/). The stages then fill one Artifact in turn, and stop at the first failure.
//
// First the source is translated, by NVRTC or by nvcc (nvcc.h). Either makes the cubin too, unless
// the job has chosen an assembler: then ptxas.h makes it from the PTX. A PTX source goes straight
// to ptxas, and Tile C++ goes through NVRTC and tileiras (tileiras.h). assemble.h holds what the
// two assemblers share. If the manifest has a hook, hook.h compiles it with g++ and appends it to
// the cubin.
//
// A job with passes always has a ptxas, and rewrite.h changes the PTX before that runs. A job that
// brings a translation (compile/job/translation.h) starts there.
//
// Last, the artifact becomes a Build. The pipeline records the digest of each file that was read,
// inspect.h reads the entries and the code hash from the cubin, and the build is marked as lasting
// if the same job would end the same way again. A failure of the machine never is: tool.h notices
// those of the compilers that are programs, and the log tells the rest.
#pragma once

#include "compile/job/translation.h"

// For a fresh child: it changes the current folder and the environment.
Build pipeline_run(Arena *arena, const CompileJob *job);

// Runs only the job's passes and its ptxas. The build lists no sources.
Build pipeline_assemble(Arena *arena, const CompileJob *job, const Translation *translation);
