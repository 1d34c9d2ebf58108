// Chooses the centre around which a kernel search tries passes, flags and compilers.
//
// That is the parameters of its best trial. What gains there is also put on the runners-up among
// the parameters, and if one of them then leads, it becomes the centre.
#pragma once

#include "search/run/state.h"

// Issues a trial, or else sets `refined_at`. The kernel search has a best trial. Without `passes`,
// only flags and compilers are tried.
bool refine_next(Search *search, KernelSearch *kernel_search, bool passes, Error *error);
