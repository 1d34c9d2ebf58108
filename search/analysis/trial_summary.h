// What a search's trials show afterwards: its progress, what each parameter was worth, and what
// failed. All of it rests on screening times, which are short and not interleaved.
#pragma once

#include "search/analysis/history.h"

typedef struct {
    size_t trials; // that had finished, on all shapes
    double speed;  // the best so far, as a fraction of the best at the end
} Milestone;

typedef LIST(Milestone) Milestones;

typedef struct {
    Milestones *shapes;  // for each of the controls' shapes: its improvements
    Milestones weighted; // from when every shape that has a result had its first
} BestOverTime;

BestOverTime trial_summary_best_over_time(Arena *arena, const Controls *controls,
                                          const History *history);

typedef struct {
    const char *value;
    // How much longer the best trial with this value took than the best of all, as a fraction: the
    // geometric mean over the shapes on which it was tried.
    double loss;
    size_t shapes;
    size_t trials;
} ValueSensitivity;

typedef struct {
    const char *name;
    LIST(ValueSensitivity) values; // ascending
    double loss;                   // their mean
} ParamSensitivity;

typedef LIST(ParamSensitivity) ParamSensitivities;

// From the kernel's trials without flags, on the shapes that it won. Greatest loss first, and
// without the parameters that had only one value.
ParamSensitivities trial_summary_params(Arena *arena, const Controls *controls,
                                        const History *history, size_t kernel);

typedef struct {
    size_t count;
    const PastTrial *first;
} FailureCause;

// Returns how many trials failed. A refused pass is no failure, as in a search.
size_t trial_summary_failures(const History *history, FailureCause causes[OUTCOME_COUNT]);
