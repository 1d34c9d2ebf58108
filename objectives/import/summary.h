// An import in words, and as an objective.
#pragma once

#include "objectives/import/import.h"

// "a.log: cuBLASLt log, 10 calls"
const char *summary_file(Arena *arena, const ImportedFile *file);

// "a.log:7: skipped 2 calls: the type R_8I is not supported"
const char *summary_remark(Arena *arena, const ImportedFile *file, const Remark *remark);

// "64 of 85 gemm shapes on the grid, with 99.8% of the imported work", or after skipped calls,
// "3 of 3 gemm shapes, with 75% of the work; skipped calls have 25%".
const char *summary_coverage(Arena *arena, const Import *import);

// Whether a line of an objective's heading is the one that gives the coverage.
bool summary_is_coverage(const char *line);

// The first and last of the comments that head an objective. An earlier import is recognised by
// them, so they are part of a released format.
#define SUMMARY_FIRST_LINE "# Made by tunectl import from:"
#define SUMMARY_LAST_LINE "# A weight counts calls. A percentage is the shape's share of that work."

// The text of an objective, with all of the above as comments. The lines of `additions` follow
// them.
const char *summary_objective(Arena *arena, const Import *import, const char *additions);
