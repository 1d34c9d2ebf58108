// One product for each of a token's picks, with the weights of the expert that it picked:
// D[token, pick] = epilogue(A[token] x B[topk_ids[token, pick]]^T). The ids are only on the GPU.
//
// routing.c draws the ids that a shape is checked and timed with. Both built-in kernels first sort
// the picks by expert, in sort.cuh. Then hopper.cu has the consumers of the Hopper GEMM, and
// sm80.cu the tiles of the portable one. The operation `experts` launches the same kernels.
#pragma once

#include "kernels/grouped_gemm/routing.h"

extern const Operation GROUPED_GEMM;

// These orders are stored in plans and generated headers: append only.
enum {
    GROUPED_EPILOGUE = ROUTED_FIELD_COUNT,
    GROUPED_A_ROWS,
};

enum {
    GROUPED_A,
    GROUPED_B,
    GROUPED_D,
    GROUPED_TOPK_IDS,
    GROUPED_TOPK_WEIGHTS,
    GROUPED_SCALE_A,
    GROUPED_SCALE_B,
};

typedef enum {
    GROUPED_PLAIN,
    GROUPED_SWIGLU,
    GROUPED_WEIGHTED,
} GroupedEpilogue;

// What A has a row for.
typedef enum {
    ROW_FOR_TOKEN,
    ROW_FOR_PICK,
} GroupedRows;
