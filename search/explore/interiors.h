// Proposes the tiles that fit the sizes inside each band.
//
// An anchor's own search has no reason to compile a tile that wastes a wave there, though that tile
// may be the best a few percent below it. So a kernel's estimate is ranked on sizes all through the
// band, and what leads somewhere gets a trial on the anchor. The band's table (search/table/) then
// finds it among the runners-up. No heat will bring in its dependent forms, so it is tried as one.
#pragma once

#include "search/run/state.h"

typedef struct Interiors Interiors;

Interiors *interiors_create(Arena *arena);

// The next such candidate, and the kernel search to try it in; NULL once there are no more. Every
// band's first choices come before any second choice.
KernelSearch *interiors_next(Search *search, Interiors *interiors, Candidate *candidate);
