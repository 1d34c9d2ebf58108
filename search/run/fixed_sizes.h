// Code for a shape's own sizes, and the general twin that ships beside it for all other sizes.
#pragma once

#include "search/run/state.h"

// Puts the manifest's `constants` first among the flags of each kernel search. Under max_variants a
// twin takes a place, so only as many shapes get them as there are places to spare: the costliest.
void fixed_sizes_offer(Search *search);

// The same candidate without its constants, if it has some and that was tried; else NULL.
Trial *fixed_sizes_sibling(const Trial *trial);

// An estimate of the seconds that constants or guards add to a winner's audits: its twin has one
// too, and its ragged relatives keep the fixed sizes, which may be large.
double fixed_sizes_audit_cost(const Trial *trial);

// The twin of a winner that needs one, fully verified: the same candidate without its guards or,
// if it has fixed sizes or that fails, its parameters with no flags. NULL for
// any other winner, and if the twin is not right on every shape that it was checked on.
bool fixed_sizes_twin(Search *search, const Trial *winner, Winner **twin, Error *error);
