// The parts of staleness_judge. Each adds its reasons and notes to the result.
#pragma once

#include "controls/staleness/staleness.h"

void staleness_add(Arena *arena, Staleness *staleness, Change change, const char *format, ...)
    PRINTF_LIKE(4);
void staleness_note(Arena *arena, Staleness *staleness, const char *format, ...) PRINTF_LIKE(3);

// Makes the controls fresh, and the reasons notes.
void staleness_forgive(Arena *arena, Staleness *staleness);

// The objective's kernel that the record stands for; NULL if it has left.
const Kernel *staleness_kernel(const Controls *controls, const KernelRecord *record,
                               const Objective *objective);

void judge_seals(Arena *arena, const Controls *controls, const Objective *objective,
                 Staleness *staleness);

void judge_workload(Arena *arena, const Workload *tuned, const Workload *wanted,
                    Staleness *staleness);

// The part of that for shapes, ranges and weights. The workloads must be of one operation.
void judge_shapes(Arena *arena, const Workload *tuned, const Workload *wanted,
                  Staleness *staleness);

// The same part for two captures.
void judge_launches(Arena *arena, const Controls *controls, const Objective *objective,
                    Staleness *staleness);

// If nothing but shapes or weights has changed so far, estimates the drift; where the objective
// tolerates it, the reasons become notes.
void judge_drift(Arena *arena, const Controls *controls, const Objective *objective,
                 Staleness *staleness);

// Comes last: controls that are stale already can do without a compiler.
bool judge_code(Arena *arena, const Controls *controls, const Objective *objective, Rebuild rebuild,
                SavedBuilds *saved, Staleness *staleness, Error *error);

// Makes the recorded NVRTC the default one, with a note, if it is not and is installed. Gives the
// command that installs it if it is missing, and otherwise NULL.
const char *use_recorded_nvrtc(Arena *arena, const Controls *controls, Staleness *staleness);
