// Sorting numbers.
#pragma once

#include <stddef.h>

// Ascending. None of the values may be NaN.
void sort_doubles(double *values, size_t count);
