// Lists the work of a call from the lengths on the GPU, with one block for each sequence.
//
// An item is a tile of rows with a run of its keys. The tiles of a sequence are cut into pieces if
// they are too long for the SMs to share the work evenly. Sequences go by their shortest item,
// the longest first, and within one the last tiles come first, with their KV heads side by side. So
// neighbours in the list read the same keys at about the same time, and short items fill the end.
#pragma once

#include "call.cuh"

constexpr int ITEM_ROWS = 64 * CONSUMERS;
constexpr int PLANNERS = 256; // threads
constexpr int MOST_PIECES = 32;
constexpr int LEAST_PIECE = 2; // blocks of keys

struct alignas(16) Item {
    int blocks; // of keys; 0 ends the list
    KeyRange keys;
    int place, token, diagonal; // of its sequence
    int kv_head, first_row, rows;
    int piece, pieces;
    int first_part; // the pieces of a tile leave their results in the parts from this one on
    Scales scales;
};

// The workspace.
struct Work {
    u32 *claimed;  // counts the items that were taken after each block's first
    Item *items;   // followed by one that ends the list for each block
    u32 *arrivals; // for each part and warp
    float4 *parts;
    int part_warps; // that a part has room for
};

struct Tiling {
    Sequence sequence;
    int rows, tiles;
    int shortest, longest; // of its tiles, in blocks
    u64 cost;              // of one KV head, in blocks

    __device__ Tiling(const Call &call, int index) : sequence(call, index) {
        rows = sequence.queries * call.group;
        tiles = (rows + ITEM_ROWS - 1) / ITEM_ROWS;
        const int first = count_blocks(keys_of(call, 0));
        const int last = count_blocks(keys_of(call, max(tiles - 1, 0)));
        shortest = min(first, last);
        longest = max(first, last);
        cost = (u64)tiles * (first + last + 1) / 2;
    }

    __device__ KeyRange keys_of(const Call &call, int tile) const {
        const int last_row = max(min((tile + 1) * ITEM_ROWS, rows) - 1, 0);
        return visible_keys(call, sequence.keys - sequence.queries, tile * ITEM_ROWS, last_row,
                            {0, sequence.keys});
    }

    // Rows that see no key still take one block, all masked, and so write their zeros.
    __device__ static int count_blocks(KeyRange keys) {
        return max((keys.end + BN - 1) / BN - keys.first / BN, 1);
    }

    __device__ int pieces(u32 limit, int part_warps) const {
        if (min(rows, ITEM_ROWS) > 16 * part_warps)
            return 1;
        return min((longest - 1) / limit + 1, (u32)MOST_PIECES);
    }
};

// Of all the threads of the block.
__device__ __forceinline__ u64 block_sum(u64 value) {
    __shared__ u64 sums[PLANNERS / 32];
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0;
    for (u64 sum : sums)
        value += sum;
    return value;
}

// Counts of items in the low half and of parts in the high one.
struct Counts {
    u64 all, before; // of all sequences, and of those that come before this block's
};

__device__ __forceinline__ Counts count_items(const Call &call, const Work &work, const Tiling &own,
                                              u32 limit) {
    const int own_length = (own.shortest - 1) / own.pieces(limit, work.part_warps);
    Counts counts = {};
    for (int i = threadIdx.x; i < call.batch; i += PLANNERS) {
        const Tiling other(call, i);
        const int pieces = other.pieces(limit, work.part_warps);
        const int length = (other.shortest - 1) / pieces;
        const u64 items = (u64)other.tiles * call.kv_heads * pieces;
        const u64 both = items | (pieces > 1 ? items << 32 : 0);
        counts.all += both;
        if (length > own_length || (length == own_length && i < blockIdx.x))
            counts.before += both;
    }
    return {block_sum(counts.all), block_sum(counts.before)};
}

__device__ __forceinline__ Item make_item(const Call &call, const Tiling &own, u32 index,
                                          int pieces, int first_part) {
    const int piece = index % pieces;
    const int kv_head = index / pieces % call.kv_heads;
    const int tile = own.tiles - 1 - index / pieces / call.kv_heads;
    const KeyRange all = own.keys_of(call, tile);
    const int blocks = Tiling::count_blocks(all);
    const int first = max((all.first / BN + blocks * piece / pieces) * BN, all.first);
    const int end = min((all.first / BN + blocks * (piece + 1) / pieces) * BN, all.end);
    const KeyRange keys = {first, max(end, first)};
    const Sequence &sequence = own.sequence;
    return {Tiling::count_blocks(keys),
            keys,
            sequence.place,
            sequence.token,
            sequence.keys - sequence.queries,
            kv_head,
            tile * ITEM_ROWS,
            min(own.rows - tile * ITEM_ROWS, ITEM_ROWS),
            piece,
            pieces,
            first_part + (int)index - piece,
            Scales::of(call, kv_head)};
}

// `takers` blocks will take the items. No piece is longer than the work over `shares`, unless that
// is 0 or needs more than `most_parts`.
extern "C" __global__ void __launch_bounds__(PLANNERS)
    varlen_attention_plan(const Call call, const Work work, u32 takers, u32 shares,
                          u32 most_parts) {
    AWAIT_PREDECESSOR();
    TRIGGER_IF_LATE();
    const Tiling own(call, blockIdx.x);
    u32 limit = 1 << 30;
    if (shares > 0) {
        u64 cost = 0;
        for (int i = threadIdx.x; i < call.batch; i += PLANNERS)
            cost += Tiling(call, i).cost;
        const float share = __fdividef(block_sum(cost) * call.kv_heads, shares);
        limit = min((u32)share, limit) + 1;
        limit = max(limit, (u32)LEAST_PIECE);
    }
    Counts counts = count_items(call, work, own, limit);
    while (counts.all >> 32 > most_parts) {
        limit += limit / 4 + 1;
        counts = count_items(call, work, own, limit);
    }

    const int pieces = own.pieces(limit, work.part_warps);
    const int first_part = counts.before >> 32;
    const u32 count = own.tiles * call.kv_heads * pieces;
    for (u32 i = threadIdx.x; i < count; i += PLANNERS)
        work.items[(u32)counts.before + i] = make_item(call, own, i, pieces, first_part);
    for (u32 i = threadIdx.x; pieces > 1 && i < count * work.part_warps; i += PLANNERS)
        work.arrivals[first_part * work.part_warps + i] = 0;
    if (blockIdx.x > 0)
        return;
    for (u32 i = threadIdx.x; i < takers; i += PLANNERS)
        work.items[(u32)counts.all + i] = {};
    if (threadIdx.x == 0)
        *work.claimed = 0;
}
