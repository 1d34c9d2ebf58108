// Checks an operation's built-in kernels on a GPU, on candidates drawn from their whole spaces.
// $TUNECTL_TEST_KERNEL narrows that to the built-in of that name.
#pragma once

#include "kernels/operation.h"

// A shape is a form and a size together. A candidate gets the sizes that its plan admits, and every
// kernel must admit the first. Every other candidate is a dependent launch with all its switches.
typedef struct {
    const Operation *op;
    const char *const *forms;
    size_t form_count;
    const char *const *sizes;
    size_t size_count;
    size_t candidates; // of each kernel in each form, the default among them
} SurveyPlan;

void survey_builtins(const SurveyPlan *plan);
