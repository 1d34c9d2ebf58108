// Times a sequence of calls that run back to back.
#pragma once

#include "gpu/driver.h"

// Runs a REQUEST_BURST, and gives the time of each call in its order.
bool burst_run(Arena *arena, const Request *burst, int64_t *times_ns, Error *error);

// The device memory that timing the subject needs, and freeing what is held.
size_t burst_room(const Subject *subject);
void burst_release(void);
