// Brings the leaders' dependent forms (kernels/candidate/source_flags.h) into the races.
//
// A dependent launch gains only between calls, so a trial merely verifies such a form, and
// exploring ignores it. The forms are compiled while earlier shapes are raced, when the compilers
// have nothing else to do. Shapes whose calls are long get none.
#pragma once

#include "search/run/state.h"

// The candidate's first form, or itself if it has none, if no race could show a gain, or if only
// precompiled code may run.
Candidate dependent_first_form(Search *search, const Candidate *candidate);

// Whether the candidate has no flags, or only that of the first form and a race could show its
// gain.
bool dependent_is_plain_or_first(const Search *search, const Candidate *candidate);

// An estimate of the seconds that the trials of the shape's forms will take.
double dependent_trials_cost(const Search *search, const ShapeSearch *shape_search);

// Seconds of the budget to keep for the forms, beside the `racing` seconds of the finals.
double dependent_reserve(const Search *search, double budget, double racing);

// Without a cap, before the races of the shape at `index`: starts on its forms and on those of the
// next shapes, and tries its own. It waits for the compilers until `deadline`.
bool dependent_try(Search *search, size_t index, double deadline, Error *error);

// Under max_variants, where a variant and its form would take two places: races each chosen variant
// against its forms on one shape, and puts a form that wins in its place on all of them.
bool dependent_replace_variants(Search *search, double deadline, Error *error);
