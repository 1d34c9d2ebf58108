#include "kernels/dtype.h"

// A row has the type, its name, its other spellings, its size and its rounding. It fills two
// arrays, because a field needs its choices side by side.
#define DTYPE_ROWS(ROW)                                                                            \
    ROW(DTYPE_BF16, "bf16", "bfloat16 __nv_bfloat16 nv_bfloat16", 2, 0x1p-8)                       \
    ROW(DTYPE_F16, "f16", "fp16 float16 half __half", 2, 0x1p-11)                                  \
    ROW(DTYPE_F32, "f32", "fp32 float32 float single", 4, 0x1p-24)                                 \
    ROW(DTYPE_E4M3, "e4m3", E4M3_SPELLINGS, 1, 0x1p-4)

#define AS_CHOICE(dtype, name, spellings, size, rounding) [dtype] = {name, spellings},
#define AS_NUMBERS(dtype, name, spellings, size, rounding) [dtype] = {size, rounding},

const Choice DTYPE_CHOICES[DTYPE_CHOICE_COUNT] = {
    [PAIR_BF16_F32] = {"bf16_f32", "bf16_fp32"},
    [PAIR_F16_F32] = {"f16_f32", "fp16_fp32"},
    [SCALED_BLOCK] = {"e4m3_block", "fp8_block"},
    [SCALED_BLOCK_T] = {"e4m3_block_t", "fp8_block_t"},
    [SCALED_CHANNEL] = {"e4m3_channel", "fp8_channel"},
    DTYPE_ROWS(AS_CHOICE)};

static const struct {
    size_t size;
    double rounding;
} DTYPES[] = {[DTYPE_I32] = {4, 0}, DTYPE_ROWS(AS_NUMBERS)};

bool dtype_has_fine_scales(int64_t choice) {
    return choice >= SCALED_BLOCK && choice <= SCALED_CHANNEL;
}

int64_t dtype_scale_blocks(int64_t size) {
    return (size + SCALE_BLOCK - 1) / SCALE_BLOCK;
}

Dtype dtype_input(int64_t choice) {
    if (dtype_has_fine_scales(choice))
        return DTYPE_E4M3;
    if (choice < DTYPE_COUNT)
        return (Dtype)choice;
    return choice == PAIR_BF16_F32 ? DTYPE_BF16 : DTYPE_F16;
}

Dtype dtype_result(int64_t choice) {
    if (dtype_input(choice) == DTYPE_E4M3)
        return DTYPE_BF16;
    return choice < DTYPE_COUNT ? (Dtype)choice : DTYPE_F32;
}

size_t dtype_size(Dtype dtype) {
    return DTYPES[dtype].size;
}

double dtype_rounding(Dtype dtype) {
    return DTYPES[dtype].rounding;
}
