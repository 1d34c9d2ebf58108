// What kernels of varlen_attention are checked on. The contracts are those of Operation's members.
#pragma once

#include "kernels/operation.h"

Filling varlen_filling(const Shape *shape, size_t operand, DataKind data);
void varlen_arrange(Arena *arena, const Shape *shape, DataKind data, uint64_t seed,
                    Arrangement operands[MAX_OPERANDS]);
Tolerance varlen_tolerance(const Shape *shape, DataKind data);
size_t varlen_ragged(const Shape *shape, Shape relatives[MAX_RAGGED]);
