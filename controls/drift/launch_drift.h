// How a new capture differs from the one that controls were tuned on, as their overlay would see
// it.
//
// Only counts are compared. A launch that both captures have takes its old time in both, so the
// noise of timing moves nothing. An autotuner's other choice is no difference either, since the
// overlay pins the old one.
#pragma once

#include "controls/controls.h"

// The time that has moved to the untuned launches of the kernels with one name.
typedef struct {
    const char *name;
    size_t launches; // distinct ones that the old capture lacks
    double share;
} KernelDrift;

typedef struct {
    Strings changed;           // the names of kernels that now compile to other code
    LIST(KernelDrift) kernels; // by falling share

    // Shares of the time that the new capture spends in Triton's kernels.
    double untuned; // in launches that were not searched
    double moved; // in those that are new, and what the others have gained if they have a snapshot

    double tolerance; // the objective's; negative if it has none
    bool tolerated;
} LaunchDrift;

// Both must be of captures. Needs no GPU, compiler or snapshot.
LaunchDrift launch_drift_find(Arena *arena, const Controls *controls, const Objective *objective);
