// What a GEMM kernel is compiled for: the types, the layout and the epilogue.
#pragma once

#include "dependent_launch.cuh"
#include "element.cuh"
#include "ptx.cuh"

constexpr Dtype OUTPUT = INPUT == E4M3 ? BF16 : INPUT; // of D and the bias
constexpr int INPUT_BYTES = INPUT == F32 ? 4 : INPUT == E4M3 ? 1 : 2;

#if TUNECTL_LAYOUT_NT || TUNECTL_LAYOUT_NN
#define A_K_INNERMOST 1
#else
#define A_K_INNERMOST 0
#endif

#if TUNECTL_LAYOUT_NT || TUNECTL_LAYOUT_TT
#define B_K_INNERMOST 1
#else
#define B_K_INNERMOST 0
#endif

#if TUNECTL_EPILOGUE_BIAS || TUNECTL_EPILOGUE_BIAS_RELU || TUNECTL_EPILOGUE_BIAS_GELU
constexpr bool BIASED = true;
#else
constexpr bool BIASED = false;
#endif

// The kernels of grouped_gemm define GROUPED. They are told at run time whether there is a gate.
#ifndef GROUPED
#define GROUPED 0
#endif

#if TUNECTL_EPILOGUE_SWIGLU || GROUPED
#define GATED 1
#else
#define GATED 0
#endif

// What sums are multiplied by. Only plain e4m3 has such scales, and a null one is 1.
__device__ __forceinline__ float load_scale(const float *scale_a, const float *scale_b) {
    if constexpr (INPUT != E4M3 || SCALED)
        return 1;
    return (scale_a ? *scale_a : 1) * (scale_b ? *scale_b : 1);
}

__device__ __forceinline__ float load_bias(const void *bias, long long column) {
    return BIASED ? load_element(bias, column, OUTPUT) : 0;
}

// An element of D, before it is rounded. NaN stays NaN.
__device__ __forceinline__ float finish(float sum, float scale, float bias) {
    if constexpr (INPUT == E4M3)
        sum *= scale;
    if constexpr (BIASED)
        sum += bias;
#if TUNECTL_EPILOGUE_BIAS_RELU
    asm("max.NaN.f32 %0, %0, 0f00000000;" : "+f"(sum));
#elif TUNECTL_EPILOGUE_BIAS_GELU
    float tanh = sum * (0.7978845608f + 0.0356774081f * sum * sum);
    asm("tanh.approx.f32 %0, %0;" : "+f"(tanh));
    sum = 0.5f * sum * tanh + 0.5f * sum;
#endif
    return sum;
}

__device__ __forceinline__ float silu(float x) {
    return x * reciprocal_fast(1 + exp2_fast(x * -1.4426950408889634f));
}

// The block scale of a row of A, for one step of 128 along k, of which there are `depth`.
__device__ __forceinline__ const float *scale_of_row(const float *all, long long row, int step,
                                                     long long m, int depth) {
#if TUNECTL_DTYPE_E4M3_BLOCK_T
    return all + step * ((m + 3) / 4 * 4) + row;
#else
    return all + row * depth + step;
#endif
}

// Rounds two elements of a 16-bit D.
__device__ __forceinline__ u32 pack_output(float low, float high) {
    return OUTPUT == F16 ? pack_f16(low, high) : pack_bf16(low, high);
}
