// A whole layer of experts: Y[token] is the sum over its picks of topk_weights x W2 x SwiGLU(W1 x
// X[token]), with the matrices of the expert that topk_ids names.
//
// With e4m3_block only the weights are given in e4m3. A kernel rounds X, and may round the result
// of SwiGLU, to e4m3 with a scale for every 128 values. The built-in kernels are those of
// grouped_gemm, launched twice, and the small ones of layer.cuh.
#pragma once

#include "kernels/grouped_gemm/routing.h"

extern const Operation EXPERTS;

// Its fields are those of routing.h. This order is stored in plans and generated headers too.
enum {
    EXPERTS_X,
    EXPERTS_W1,
    EXPERTS_W2,
    EXPERTS_Y,
    EXPERTS_TOPK_WEIGHTS,
    EXPERTS_TOPK_IDS,
    EXPERTS_W1_SCALE,
    EXPERTS_W2_SCALE,
};
