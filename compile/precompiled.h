// Builds from another machine, in place of this one's compilers.
#pragma once

#include "compile/job/build.h"
#include "compile/job/job.h"
#include "compile/toolchain/catalog.h"

typedef struct {
    const char *origin;        // for messages
    CompilerAnswers compilers; // as they were found there
    bool (*find)(void *context, Arena *arena, const Digest *key, const CompileJob *job,
                 Build *build, bool *found, Error *error);
    void *context;
} Precompiled;

// From now on no compiler is run or looked for, except that passes use this machine's ptxas if it
// is the recorded one. NULL ends that.
void precompiled_use(const Precompiled *precompiled);
bool precompiled_in_use(void);

// A job with passes may be assembled from precompiled PTX. Any other that was not precompiled gets
// a failed build that says so.
bool precompiled_builds(Arena *arena, const CompileJob *jobs, size_t count, Build *builds,
                        Error *error);
