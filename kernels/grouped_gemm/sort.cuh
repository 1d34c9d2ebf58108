// Sorts the slots, which are the places in topk_ids, by expert. Each expert gets whole tiles of
// ROWS_IN_TILE sorted rows, and one that nobody picked gets none. The order within an expert varies
// from call to call, but no sum depends on it.
#pragma once

#define GROUPED 1
#define TUNECTL_LAYOUT_NT 1
#include "form.cuh"

constexpr int SORTERS = 1024; // threads, and so the most experts

struct Routing {
    const int *ids;
    int *slots; // of each sorted row; -1 for padding
    int *tiles; // the expert of each; -1 after the last
    int slot_count, tile_capacity, experts;
    int parts; // the blocks that sort

    __device__ bool is_expert(int id) const {
        return (u32)id < (u32)experts;
    }
};

// A grouped product, once the slots are sorted.
struct Product {
    const char *a;
    const float *scale_a, *scale_b;
    void *d;
    const float *weights; // of the slots
    const int *slots, *tiles;
    int tile_capacity;
    u32 slots_per_row; // of A
    int n, k;
    int gated;
};

// The sum of the values of the block's earlier threads, and in `all` that of all.
__device__ __forceinline__ int sum_before(int value, int &all) {
    __shared__ int warps[32];
    const u32 lane = threadIdx.x % 32;
    auto running = [&](int sum) {
        for (int distance = 1; distance < 32; distance *= 2) {
            const int other = __shfl_up_sync(0xffffffff, sum, distance);
            sum += lane >= distance ? other : 0;
        }
        return sum;
    };
    const int in_warp = running(value);
    if (lane == 31)
        warps[threadIdx.x / 32] = in_warp;
    __syncthreads();
    const int of_warps = running(warps[lane]);
    all = __shfl_sync(0xffffffff, of_warps, 31);
    return __shfl_sync(0xffffffff, of_warps - warps[lane], threadIdx.x / 32) + in_warp - value;
}

// Every block counts all the slots, which spares a second launch, and then places its own part.
__device__ __forceinline__ void sort_slots(const Routing &routing) {
    __shared__ int next[SORTERS], counts[SORTERS], first_tiles[SORTERS];
    const int own = threadIdx.x;
    const int share = (routing.slot_count + routing.parts - 1) / routing.parts;
    const int first = blockIdx.x * share;
    next[own] = counts[own] = 0;
    __syncthreads();
    for (int start = own; start < routing.slot_count; start += 8 * SORTERS) {
        int ids[8];
#pragma unroll
        for (int i = 0; i < 8; i++)
            ids[i] =
                start + i * SORTERS < routing.slot_count ? routing.ids[start + i * SORTERS] : -1;
#pragma unroll
        for (int i = 0; i < 8; i++) {
            if (routing.is_expert(ids[i]))
                atomicAdd((start + i * SORTERS < first ? next : counts) + ids[i], 1);
        }
    }
    __syncthreads();
    counts[own] += next[own];
    int tiles = 0;
    first_tiles[own] = sum_before((counts[own] + ROWS_IN_TILE - 1) / ROWS_IN_TILE, tiles);
    next[own] += first_tiles[own] * ROWS_IN_TILE;
    __syncthreads();

    for (int slot = first + own; slot < min(first + share, routing.slot_count); slot += SORTERS) {
        const int id = routing.ids[slot];
        if (routing.is_expert(id))
            routing.slots[atomicAdd(next + id, 1)] = slot;
    }
    const int thread = blockIdx.x * SORTERS + own;
    const int threads = routing.parts * SORTERS;
    for (int expert = thread / 8; expert < routing.experts; expert += threads / 8) {
        const int count = (counts[expert] + ROWS_IN_TILE - 1) / ROWS_IN_TILE;
        for (int tile = own % 8; tile < count; tile += 8)
            routing.tiles[first_tiles[expert] + tile] = expert;
        for (int row = counts[expert] + own % 8; row < count * ROWS_IN_TILE; row += 8)
            routing.slots[first_tiles[expert] * ROWS_IN_TILE + row] = -1;
    }
    for (int tile = tiles + thread; tile < routing.tile_capacity; tile += threads)
        routing.tiles[tile] = -1;
}

// The blocks beyond those that sort clear the rows of D that no product will write.
extern "C" __global__ void __launch_bounds__(SORTERS)
    grouped_gemm_sort(const Routing routing, u16 *d, int n) {
    AWAIT_PREDECESSOR();
    TRIGGER_IF_LATE();
    if (blockIdx.x < routing.parts)
        return sort_slots(routing);
    const int warps = (gridDim.x - routing.parts) * (SORTERS / 32);
    for (int slot = (blockIdx.x - routing.parts) * (SORTERS / 32) + threadIdx.x / 32;
         slot < routing.slot_count; slot += warps) {
        const int width = routing.is_expert(routing.ids[slot]) ? 0 : n;
        for (int column = threadIdx.x % 32; column < width; column += 32)
            d[(u64)slot * n + column] = 0;
    }
}
