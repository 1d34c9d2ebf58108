// Row-major GEMM: D[batch, m, n] = epilogue(scale_a * scale_b * A x B). Only e4m3 has scales.
// The field `dtype` gives the type of A and B, and that of D and the bias: see dtype_result.
//
// gemm.c is the operation: its fields, operands, cost, tolerance and test data. reference.cu is the
// plain kernel that all others are checked against, and launcher.py.in is the GEMM's part of the
// generated Python module. The other files are the built-in kernels, each a source and a manifest:
//
//   hopper.cu  TMA and wgmma, in the hopper_*.cuh parts. hopper.yaml launches it with persistent
//              blocks, and hopper_split.yaml with k split. Both extend hopper_base.yaml.
//              The manifests *_scaled and *_swiglu extend those two, for fine scales and SwiGLU.
//   skinny.cu  For a few rows of A, where only the reading of B counts.
//   sm80.cu    mma.sync, for sm_80 and later and for any shape that the others do not take.
//   sm80_fused.cu  The same, for fine scales and SwiGLU.
#pragma once

#include "kernels/operation.h"

extern const Operation GEMM;

// These orders are stored in plans and generated headers: append only.
enum {
    GEMM_M,
    GEMM_N,
    GEMM_K,
    GEMM_BATCH,
    GEMM_DTYPE,
    GEMM_LAYOUT,
    GEMM_EPILOGUE,
};

enum {
    GEMM_A,
    GEMM_B,
    GEMM_D,
    GEMM_BIAS,
    GEMM_SCALE_A,
    GEMM_SCALE_B,
};

// The first letter is A's: n for [m, k], t for [k, m]. The second is B's: n for [k, n], t for [n,
// k].
typedef enum {
    LAYOUT_NT,
    LAYOUT_NN,
    LAYOUT_TN,
    LAYOUT_TT,
} GemmLayout;

typedef enum {
    EPILOGUE_NONE,
    EPILOGUE_BIAS,
    EPILOGUE_BIAS_RELU,
    EPILOGUE_BIAS_GELU,
    EPILOGUE_SWIGLU, // B has n rows for the gate, and then n that it multiplies
} GemmEpilogue;

// Whether it has SwiGLU or fine scales. Those need layout nt and a batch of 1, and have no vendor.
bool gemm_is_fused(const Shape *shape);
