// How attention's results are checked: the members of ATTENTION that Operation describes.
#pragma once

#include "kernels/operation.h"

Filling attention_filling(const Shape *shape, size_t operand, DataKind data);
void attention_arrange(Arena *arena, const Shape *shape, DataKind data, uint64_t seed,
                       Arrangement operands[MAX_OPERANDS]);
Tolerance attention_tolerance(const Shape *shape, DataKind data);
double attention_magnitude(const Shape *shape);
size_t attention_ragged(const Shape *shape, Shape relatives[MAX_RAGGED]);

// The tolerance for rows that see at least so many keys on DATA_NORMAL.
Tolerance attention_tolerance_for(Dtype dtype, DataKind data, int64_t fewest_keys);
