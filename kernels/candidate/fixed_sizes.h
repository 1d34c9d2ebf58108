// Sizes of the shape as compile-time constants. A candidate that has some carries them among its
// flags, as "constants=n:4096,k:4096", and runs only shapes with those sizes.
#pragma once

#include "kernels/candidate/settings.h"

// The flag's value that fixes the manifest's `constants` at this shape's sizes; NULL if it has
// none.
const char *fixed_sizes_text(Arena *arena, const Kernel *kernel, const Shape *shape);

// Reads a value of the flag. The sizes that it does not name are zero. STATUS_BAD_INPUT, without a
// place.
bool fixed_sizes_parse(const Operation *op, const char *text, Shape *sizes, Error *error);

// Whether the candidate is compiled for fixed sizes. `sizes` may be NULL; it is zero where free.
bool candidate_fixed_sizes(const Candidate *candidate, Shape *sizes);

// Whether it runs fewer shapes than its kernel does, because of fixed sizes or the guards of its
// passes. As a winner it then ships with a general twin.
bool candidate_needs_twin(const Candidate *candidate);

// Whether the shape has the sizes that the candidate is compiled for, if any.
bool fixed_sizes_match(const Candidate *candidate, const Shape *shape);

// The operation's ragged relatives of the shape, with the candidate's fixed sizes put back, and
// likewise those that its guards read. Returns how many.
size_t fixed_sizes_ragged(const Candidate *candidate, const Shape *shape,
                          Shape relatives[MAX_RAGGED]);

// Roughly how many calls on the shape take as long as one on each of those relatives.
double fixed_sizes_ragged_calls(const Candidate *candidate, const Shape *shape);
