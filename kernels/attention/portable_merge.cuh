// Merges the partial results of the teams and blocks that share out a tile's keys, as portable.cu
// describes. BLOCK_BYTES, the size of a block of keys in shared memory, must be defined first.
#pragma once

#include "portable_teams.cuh"

// Four columns of one row, over some of the keys.
struct alignas(16) Part {
    float4 output;
    float top, total;

    __device__ static Part none() {
        return {{0, 0, 0, 0}, MINUS_INFINITY, 0};
    }

    __device__ void add(const Part &other) {
        const float raised = fmaxf(top, other.top);
        const float own = exp2_fast(top - finite_top(raised));
        const float theirs = exp2_fast(other.top - finite_top(raised));
        output = {
            output.x * own + other.output.x * theirs, output.y * own + other.output.y * theirs,
            output.z * own + other.output.z * theirs, output.w * own + other.output.w * theirs};
        total = total * own + other.total * theirs;
        top = raised;
    }

    __device__ Part of_lane(int distance) const {
        auto swap = [=](float value) { return __shfl_xor_sync(0xffffffff, value, distance); };
        return {{swap(output.x), swap(output.y), swap(output.z), swap(output.w)},
                swap(top),
                swap(total)};
    }
};

// Shared memory: the rings, which later hold the warps' results; then, for MERGE_CLUSTER, the parts
// that this block is sent. A row of results ends with its top and total.
extern __shared__ __align__(128) unsigned char shared[];
constexpr int RING_BYTES = STAGES * 2 * BLOCK_BYTES;
constexpr int RESULT_FLOATS = HEAD_DIM + 8;
constexpr int RESULTS_BYTES = KEY_WARPS * BM * RESULT_FLOATS * 4;
constexpr int INBOX_AT =
    KEY_WARPS * RING_BYTES > RESULTS_BYTES ? KEY_WARPS *RING_BYTES : RESULTS_BYTES;

__device__ __forceinline__ Part merge_teams(u32 item) {
    Part merged = Part::none();
#pragma unroll
    for (int team = 0; team < KEY_WARPS; team++) {
        const float *row = (const float *)shared + (team * BM + item / QUADS) * RESULT_FLOATS;
        const Part part = {((const float4 *)row)[item % QUADS], row[HEAD_DIM], row[HEAD_DIM + 1]};
        if (team == 0)
            merged = part;
        else
            merged.add(part);
    }
    return merged;
}

// Merges one item's parts, of which `lanes` neighbouring lanes each take every lanes-th. All of the
// warp must call it. The first of those lanes has the result.
__device__ __forceinline__ Part merge_splits(const Part *parts, u32 splits, u32 lanes,
                                             bool active) {
    Part merged = Part::none();
    for (u32 split = threadIdx.x & (lanes - 1); active && split < splits; split += lanes)
        merged.add(parts[split]);
    for (u32 distance = 1; distance < lanes; distance *= 2)
        merged.add(merged.of_lane(distance));
    return merged;
}

// Item i is merged by block i % splits.
template <typename Tile>
__device__ __forceinline__ void merge_in_cluster(char *o, const Tile &tile, u32 split, u32 splits) {
    Part *inbox = (Part *)(shared + INBOX_AT);
    const u32 items = tile.rows * QUADS;
    const u32 low = splits - 1;
    cluster_wait(); // until every block has started
    for (u32 item = threadIdx.x; item < items; item += THREADS)
        cluster_peer(inbox, item & low)[(item & ~low) + split] = merge_teams(item);
    cluster_arrive();
    cluster_wait();
    for (u32 first = threadIdx.x & ~31; first < items; first += THREADS) {
        const u32 start = (first + threadIdx.x % 32) & ~low;
        const Part merged = merge_splits(inbox + start, splits, splits, start < items);
        if (start < items && (threadIdx.x & low) == 0)
            tile.write(o, start + split, merged);
    }
}
