// The fixed grid that sizes which vary from call to call are rounded onto.
#pragma once

#include "kernels/operation.h"

// The least of 1, 2, 4, ..., 256, 384, 512, 768, 1024, 1536, ... that is not below `size`, which
// must be at most 2^61.
int64_t grid_size(int64_t size);

// Rounds the sizes that follow the traffic, and leaves those that the model fixes and the field
// `spared`, which may be -1. The shape must be valid, and so is the result.
Shape grid_shape(const Operation *op, const Shape *shape, int spared);

// The next power of two, all of which are on the grid.
int64_t grid_power(int64_t size);
