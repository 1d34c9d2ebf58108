// Assembles other PTX in place of a job's own, as the job would. Only ptxas runs.
#pragma once

#include "compile/job/translation.h"

// Runs the job's assembler, which it must have, in a child. The build lists no sources. Code that
// does not assemble is its outcome; STATUS_FAILED if the child gives no answer in time.
bool reassemble(Arena *arena, const CompileJob *job, const Translation *input, Build *build,
                Error *error);
