// Built-in candidates whose dependent forms the tests look at.
#pragma once

#include "kernels/candidate/candidate.h"

typedef struct {
    const Operation *op;
    const char *kernel;
    const char *params; // those that differ from the default
    const char *shape;  // on which the output can be the first input of another call
} DependentCase;

// One for each built-in, with a bias, lengths, pages, clusters or a workspace where it takes them.
extern const DependentCase DEPENDENT_CASES[];
enum {
    DEPENDENT_CASE_COUNT = 11
};

// The candidate without flags, and its shape. Fails the test unless an H100 can launch it there.
Candidate dependent_case_base(const DependentCase *row, Shape *shape);
