// The fine scales of e4m3: how they come into a stage, and how a consumer applies them.
#pragma once

#include "hopper_tile.cuh"

// So many of a tile's rows of B always lie in one block of scales.
#define ROWS_PER_SCALE (SWAP ? 16 : BN % 128 == 0 ? 128 : BN & -BN)
static_assert(!BLOCK_SCALED || ROWS_PER_SCALE >= 16, "there is room for a scale for each strip");

// The row of B for one of the tile's, or for one past the edge a row that exists.
__device__ __forceinline__ int weight_row(const Problem &problem, const Corner &corner, int row) {
    const int first = SWAP ? corner.row : corner.column;
    if (!is_gated(problem))
        return min(first + row, problem.n - 1);
    return row / 64 % 2 * problem.n + min(first + row / 128 * 64 + row % 64, problem.n - 1);
}

// A lane copies each of the tile's block scales of B. `depth` counts the slabs in k.
struct WeightScales {
    const float *own;

    __device__ WeightScales(const Problem &problem, const Corner &corner, int depth) {
        const int blocks = ((is_gated(problem) ? 2 : 1) * problem.n + 127) / 128;
        const int block = weight_row(problem, corner, ROWS_PER_SCALE * lane_id()) / 128;
        own = problem.scale_b + ((u64)corner.batch * blocks + block) * depth;
    }

    __device__ void copy(u32 scales, int step) const {
        if (lane_id() < WEIGHT_ROWS / ROWS_PER_SCALE)
            copy_float_async(scales + 4 * (TOKEN_ROWS + lane_id()), own + step);
    }
};

// The block scales of a strip in one slab. A load from shared memory that follows a wgmma waits
// behind it, so they are read before, if the registers allow.
struct StripScales {
    // NVRTC would emit static members, which would change the code of the GEMMs without scales.
    enum {
        TOKENS = SWAP ? BN / 4 : 2,
        WEIGHTS = SWAP ? 1 : BN / ROWS_PER_SCALE,
        EARLY = TOKENS <= 16 || HELD_REGISTERS + TOKENS <= 176,
    };

    float tokens[TOKENS], weights[WEIGHTS];

    __device__ void read(u32 scales, int strip) {
        const float *all = (const float *)__cvta_shared_to_generic(scales);
        const int row = 16 * strip + lane_id() / 4;
#pragma unroll
        for (int i = 0; i < WEIGHTS; i++)
            weights[i] = all[TOKEN_ROWS + (SWAP ? strip : i)];
#pragma unroll
        for (int i = 0; i < TOKENS; i += 2) {
            const float2 pair = SWAP ? ((const float2 *)all)[2 * i + lane_id() % 4]
                                     : float2{all[row], all[row + 8]};
            tokens[i] = pair.x;
            tokens[i + 1] = pair.y;
        }
    }

    __device__ void add(Strip &sums, const Strip &part) const {
#pragma unroll
        for (int i = 0; i < BN / 2; i++) {
            const float factor = SWAP ? tokens[i / 4 * 2 + i % 2] * weights[0]
                                      : tokens[i / 2 % 2] * weights[2 * i / ROWS_PER_SCALE];
            sums[i] = fmaf(part[i], factor, sums[i]);
        }
    }
};

// With a scale for every row of A and of B.
__device__ __forceinline__ void scale_strip(Strip &sums, u32 scales, int strip) {
    const float *tokens = (const float *)__cvta_shared_to_generic(scales);
    const float *x = tokens + (SWAP ? TOKEN_ROWS : 0) + 16 * strip + lane_id() / 4;
    const float *y = tokens + (SWAP ? 0 : TOKEN_ROWS) + lane_id() % 4 * 2;
#pragma unroll
    for (int i = 0; i < BN / 2; i++)
        sums[i] *= x[i / 2 % 2 * 8] * y[i / 4 * 8 + i % 2];
}
