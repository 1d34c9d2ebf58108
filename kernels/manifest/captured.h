// The Kernel of a captured launch, which has no manifest.
//
// Its candidates are the launch's configurations, and its parameters are the settings in which
// those differ. Every value in its plans is a constant, so no pass needs a guard or a twin.
#pragma once

#include "kernels/capture.h"
#include "kernels/manifest/kernel.h"

// The values of `dependent_launch`, for which compile/passes/dependent.c rewrites the PTX.
#define TRIGGER_EARLY "early"
#define TRIGGER_EXIT "exit"

// What the objective says of all its kernels.
typedef struct {
    const Node *root;    // for its `passes`; must outlive the kernel
    bool configurations; // other than the captured one are searched
    bool dependent;      // dependent forms are searched
    bool relaxed;        // flags may change the results of the captured one too
    double tolerance;    // negative for the snapshot's own
} CapturedOptions;

// The launch must be one of the operation's, and have a snapshot. Errors are STATUS_BAD_INPUT.
bool captured_kernel(Arena *arena, const Operation *op, const CapturedLaunch *launch,
                     const CapturedOptions *options, Kernel **kernel, Error *error);
