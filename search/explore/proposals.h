// Which setting of its parameters a kernel search tries next.
#pragma once

#include "search/run/state.h"

// Issues the next point of its shortlist, of the code that is at hand, or of its strategy. Sets
// `exhausted` if there is none.
bool proposals_next(Search *search, KernelSearch *kernel_search, Error *error);

// Issues the most promising of some points that need no compiling, if the strategy thinks it worth
// a trial. With `untried_code`, they are of code that is new to the kernel search, and one is
// always taken.
bool proposals_offer(Search *search, KernelSearch *kernel_search, bool untried_code, bool *issued,
                     Error *error);

// The shortlist's next untried point. False if there is none, or it is not the shortlist's turn.
bool proposals_shortlisted(KernelSearch *kernel_search, Point *point);
