// Checks an objective and its kernels as far as that is possible without a GPU.
#pragma once

#include "compile/build_axes.h"
#include "compile/job/build.h"
#include "compile/job/job.h"
#include "compile/pass_axes.h"
#include "objectives/objective.h"

// A kernel's default candidate for some of the objective's shapes, which share a form.
typedef struct {
    Candidate candidate;
    const char *form; // "dtype=bf16 layout=nt epilogue=none"
    Build build;
    size_t shapes;     // whose default it is
    size_t launchable; // those of them that it can run
} LintedDefault;

typedef struct {
    const Kernel *kernel;
    double candidates; // settings of the parameters that meet the constraints
    bool exact;        // else that is an estimate
    BuildAxes options;
    Strings
        replaced; // "BM at k.cu:12", where a parameter takes the place of the source's own value
    LIST(LintedDefault) defaults; // none if the kernel takes none of the shapes
    Strings triggers;             // of its dependent forms on this device
    PassAxes passes;              // of its first default, on the first shape that it runs
} LintedKernel;

typedef struct {
    Compiler compiler;
    LIST(LintedKernel) kernels;
    Strings warnings;
} Lint;

// A fault of the inputs is STATUS_BAD_INPUT, with file, line and cause.
bool lint_objective(Arena *arena, const Objective *objective, const Device *device, Lint *lint,
                    Error *error);
