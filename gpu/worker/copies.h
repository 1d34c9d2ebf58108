// The copies of a snapshot that captured launches are timed on. They take the place of the rings of
// random data in time_burst.c, and only one problem has them at a time.
//
// A kernel that works in place would find its own results in a copy that it has used before, and a
// counter that it has run down would leave it nothing to do. So what such a kernel writes is put
// back before the copy is used again, outside the timed span.
#pragma once

#include "gpu/worker/oracle.h"

// The most memory that the copies of an image of this size take.
size_t copies_room(const Problem *problem, size_t image);
bool copies_reserve(const Problem *problem, const Oracle *oracle, Error *error);
void copies_release(void);

// Makes the problem's copies, unless they are there. The oracle must last while they are used.
bool copies_set_up(const Problem *problem, const Oracle *oracle, Error *error);

// Shortens a chain until each of its calls, and its lead-in, has a copy of its own if it needs one.
size_t copies_fit_chain(const Problem *problem, size_t calls);

// The address of the next copy in the rotation.
CUdeviceptr copies_next(void);

// Queues the restoring of `count` copies in the rotation, from the one at `first` on.
bool copies_restore(CUdeviceptr first, size_t count, Error *error);
