// The types of the elements of operands.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The values are stored in plans and generated headers: append only.
typedef enum {
    DTYPE_BF16,
    DTYPE_F16,
    DTYPE_F32,
    DTYPE_E4M3,
    DTYPE_COUNT,
    DTYPE_I32 = DTYPE_COUNT, // only of operands that hold indices: no shape or plan has it
} Dtype;

// One of the values that a field of a shape may have, such as a type.
typedef struct {
    const char *name;
    const char *spellings; // other accepted names, separated by spaces; may be NULL
} Choice;

#define E4M3_SPELLINGS "fp8 f8 e4m3fn fp8_e4m3 fp8e4m3 float8_e4m3 float8_e4m3fn"

// The values of a shape's `dtype` are the first DTYPE_COUNT types, and then these pairs of the
// inputs' type and the result's. Only GEMM has the pairs. Append only.
enum {
    PAIR_BF16_F32 = DTYPE_COUNT,
    PAIR_F16_F32,
    DTYPE_CHOICE_COUNT,
};

extern const Choice DTYPE_CHOICES[DTYPE_CHOICE_COUNT];

// The type of the inputs, and that of the result, for a value of `dtype`.
Dtype dtype_input(int64_t choice);
Dtype dtype_result(int64_t choice);

// In bytes.
size_t dtype_size(Dtype dtype);

// The largest relative error of rounding to the type.
double dtype_rounding(Dtype dtype);
