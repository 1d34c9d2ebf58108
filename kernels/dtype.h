// The types of the elements of operands.
#pragma once

#include <stdbool.h>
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

// The values of a shape's `dtype` are the first DTYPE_COUNT types, and then these: pairs of the
// inputs' type and the result's, and e4m3 with finer scales. Attention has neither. Append only.
enum {
    PAIR_BF16_F32 = DTYPE_COUNT,
    PAIR_F16_F32,
    SCALED_BLOCK,   // a scale for 1 x 128 activations, and for 128 x 128 weights
    SCALED_BLOCK_T, // the same, with the activations' scales in column-major order
    SCALED_CHANNEL, // a scale for each token, and for each channel
    DTYPE_CHOICE_COUNT,
};

enum {
    SCALE_BLOCK = 128
};

extern const Choice DTYPE_CHOICES[DTYPE_CHOICE_COUNT];

// The type of the inputs, and that of the result, for a value of `dtype`.
Dtype dtype_input(int64_t choice);
Dtype dtype_result(int64_t choice);

// Whether it is one of the SCALED values.
bool dtype_has_fine_scales(int64_t choice);

// The blocks of scales along a side of this size.
int64_t dtype_scale_blocks(int64_t size);

// In bytes.
size_t dtype_size(Dtype dtype);

// The largest relative error of rounding to the type.
double dtype_rounding(Dtype dtype);
