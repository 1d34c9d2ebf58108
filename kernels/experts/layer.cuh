// The small kernels around a layer's two grouped products. Rows are multiples of 8 values.
#pragma once

#include "sort.cuh"

// Rows of bf16, and where they go in e4m3 with a scale for every 128 values.
struct Quantization {
    const uint4 *from;
    uint2 *to;
    float *scales;
    int rows, width;
};

__device__ __forceinline__ void unpack_eight(float (&values)[8], uint4 words) {
    const u32 pairs[4] = {words.x, words.y, words.z, words.w};
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const u16 bits = pairs[i / 2] >> i % 2 * 16;
        values[i] = load_element(&bits, 0, OUTPUT);
    }
}

__device__ __forceinline__ u32 pack_e4m3(float low, float high) {
#if __CUDA_ARCH__ >= 890
    u16 pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
    return pair;
#else
    return round_to_e4m3(low) | round_to_e4m3(high) << 8;
#endif
}

// Sixteen lanes take each 128 values, whose largest becomes e4m3's. `block` is one of `blocks`.
__device__ __forceinline__ void quantize(const Quantization &job, u32 block, u32 blocks) {
    const u32 depth = (job.width + 127) / 128;
    const u32 half_warp = 0xffff << (threadIdx.x & 16);
    for (u32 group = (block * blockDim.x + threadIdx.x) / 16; group < job.rows * depth;
         group += blocks * blockDim.x / 16) {
        const u32 column = group % depth * 128 + threadIdx.x % 16 * 8;
        const u64 at = ((u64)(group / depth) * job.width + column) / 8;
        float values[8];
        unpack_eight(values, column < job.width ? job.from[at] : uint4{});
        float largest = 1e-10f;
#pragma unroll
        for (float value : values)
            asm("max.NaN.f32 %0, %0, %1;" : "+f"(largest) : "f"(fabsf(value)));
#pragma unroll
        for (int distance = 1; distance < 16; distance *= 2)
            asm("max.NaN.f32 %0, %0, %1;"
                : "+f"(largest)
                : "f"(__shfl_xor_sync(half_warp, largest, distance)));
        const float factor = 448 / largest;
        auto four = [&](const float *from) {
            return pack_e4m3(from[0] * factor, from[1] * factor) |
                   pack_e4m3(from[2] * factor, from[3] * factor) << 16;
        };
        if (column < job.width)
            job.to[at] = {four(values), four(values + 4)};
        if (threadIdx.x % 16 == 0)
            job.scales[group] = largest / 448;
    }
}

// The blocks beyond those that sort quantize X.
extern "C" __global__ void __launch_bounds__(SORTERS)
    experts_sort(const Routing routing, const Quantization x) {
    AWAIT_PREDECESSOR();
    TRIGGER_IF_LATE();
    if (blockIdx.x < routing.parts)
        sort_slots(routing);
    else if (BLOCK_SCALED)
        quantize(x, blockIdx.x - routing.parts, gridDim.x - routing.parts);
}

extern "C" __global__ void __launch_bounds__(256) experts_quantize(const Quantization inner) {
    AWAIT_PREDECESSOR();
    TRIGGER_IF_LATE();
    if (BLOCK_SCALED)
        quantize(inner, blockIdx.x, gridDim.x);
}

// Adds up each token's rows with their weights, in the order of its picks. `width` is in eights.
extern "C" __global__ void __launch_bounds__(128)
    experts_sum(const uint4 *rows, const int *ids, const float *weights, uint4 *y, u32 picks,
                u32 experts, u32 width) {
    AWAIT_PREDECESSOR();
    TRIGGER_IF_LATE();
    const u32 column = blockIdx.y * blockDim.x + threadIdx.x;
    if (column >= width)
        return;
    float sums[8] = {};
    for (u32 first = 0; first < picks; first += 8) {
        uint4 words[8];
        float factors[8];
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const u64 slot = (u64)blockIdx.x * picks + first + i;
            const bool used = first + i < picks && (u32)ids[slot] < experts;
            words[i] = used ? rows[slot * width + column] : uint4{};
            factors[i] = used ? weights[slot] : 0;
        }
#pragma unroll
        for (int i = 0; i < 8; i++) {
            float values[8];
            unpack_eight(values, words[i]);
#pragma unroll
            for (int j = 0; j < 8; j++)
                sums[j] = fmaf(values[j], factors[i], sums[j]);
        }
    }
    y[(u64)blockIdx.x * width + column] = {
        pack_output(sums[0], sums[1]), pack_output(sums[2], sums[3]), pack_output(sums[4], sums[5]),
        pack_output(sums[6], sums[7])};
}
