// The threads of the portable attention kernels, as portable.cu describes them.
#pragma once

#include "softmax.cuh"

enum {
    MERGE_NONE,
    MERGE_CLUSTER,
    MERGE_WORKSPACE
};

constexpr int BM = 16 * ROW_WARPS;
constexpr int TEAM = 32 * ROW_WARPS;
constexpr int THREADS = TEAM * KEY_WARPS;
constexpr int QUADS = HEAD_DIM / 4; // the output is merged four columns at a time
