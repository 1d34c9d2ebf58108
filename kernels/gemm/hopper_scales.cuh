// The fine scales of e4m3: how they come into a stage, and how a consumer applies them.
#pragma once

#include "hopper_tile.cuh"

static_assert(!BLOCK_SCALED || SWAP || 128 % BN == 0, "a tile lies in one block of B");

// The row of B for one of the tile's, or for one past the edge a row that exists.
__device__ __forceinline__ int weight_row(const Problem &problem, const Corner &corner, int row) {
    const int first = SWAP ? corner.row : corner.column;
    if (!is_gated(problem))
        return min(first + row, problem.n - 1);
    return row / 64 % 2 * problem.n + min(first + row / 128 * 64 + row % 64, problem.n - 1);
}

// A lane for each strip of B copies its block scale. `depth` counts the slabs in k.
struct WeightScales {
    const float *own;

    __device__ WeightScales(const Problem &problem, const Corner &corner, int depth) {
        const int blocks = ((is_gated(problem) ? 2 : 1) * problem.n + 127) / 128;
        const int block = weight_row(problem, corner, 16 * lane_id()) / 128;
        own = problem.scale_b + ((u64)corner.batch * blocks + block) * depth;
    }

    __device__ void copy(u32 scales, int step) const {
        if (lane_id() < (SWAP ? STRIPS : 1))
            copy_float_async(scales + 4 * (TOKEN_ROWS + lane_id()), own + step);
    }
};

// Waits for a slab's products, and adds them with their block scales. Calls `release` once it has
// read those. That is before the wait if the registers allow.
template <typename Release>
__device__ __forceinline__ void add_scaled(Strip &sums, Strip &part, u32 scales, int strip,
                                           Release release) {
    constexpr int COUNT = SWAP ? BN / 4 : 2;
    const float *tokens = (const float *)__cvta_shared_to_generic(scales);
    const float weight = tokens[TOKEN_ROWS + (SWAP ? strip : 0)];
    float factors[COUNT];
    auto read = [&] {
#pragma unroll
        for (int i = 0; i < COUNT; i += 2) {
            const int row = 16 * strip + lane_id() / 4;
            const float2 pair = SWAP ? ((const float2 *)tokens)[2 * i + lane_id() % 4]
                                     : float2{tokens[row], tokens[row + 8]};
            factors[i] = pair.x * weight;
            factors[i + 1] = pair.y * weight;
        }
    };
    constexpr bool EARLY = COUNT <= 16;
    if constexpr (EARLY)
        read();
    wgmma_wait<0>();
    wgmma_pin(part);
    if constexpr (EARLY)
        release();
    else
        read();
#pragma unroll
    for (int i = 0; i < BN / 2; i++)
        sums[i] = fmaf(part[i], factors[SWAP ? i / 4 * 2 + i % 2 : i / 2 % 2], sums[i]);
    if constexpr (!EARLY) {
        wgmma_pin(sums);
        release();
    }
}

// With a scale for every row of A and of B.
__device__ __forceinline__ void scale_strip(Strip &sums, u32 scales, int strip) {
    const float *tokens = (const float *)__cvta_shared_to_generic(scales);
    const float *x = tokens + (SWAP ? TOKEN_ROWS : 0) + 16 * strip + lane_id() / 4;
    const float *y = tokens + (SWAP ? 0 : TOKEN_ROWS) + lane_id() % 4 * 2;
#pragma unroll
    for (int i = 0; i < BN / 2; i++)
        sums[i] *= x[i / 2 % 2 * 8] * y[i / 4 * 8 + i % 2];
}
