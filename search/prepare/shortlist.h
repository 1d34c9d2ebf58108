// Narrows a kernel's space to the settings that its `estimate` favours, and offers them in
// order. Speed jumps with the number of waves, so the good tiles are scattered, and a model cannot
// find them.
#pragma once

#include "search/prepare/kernel_space.h"

typedef struct Shortlist Shortlist;

// NULL, with the space unchanged, if the kernel has no estimate. The space must have a shape.
Shortlist *shortlist_narrow(Arena *arena, KernelSpace *kernel_space);

// The next setting, with the other parameters as the manifest prefers them, or else as in `leader`
// if they may be. False after the last.
bool shortlist_next(Shortlist *shortlist, const Candidate *leader, Point *point);
