// Loads an operand's slabs by TMA, which reads zeros beyond the edges. So ragged shapes need no
// code.
#pragma once

#include "hopper_tile.cuh"

// One operand's slabs, of ROWS rows, which SHARING blocks load together. Each loads a part of every
// slab, or with TURNS the whole of some.
template <int ROWS, bool K_INNERMOST, int SHARING> struct Slabs {
    static constexpr int PARTS = TURNS ? 1 : SHARING;

    const TensorMap &map;
    u32 rank;
    u32 skipped; // rows of 128 bytes before this block's part
    u16 receivers;
    u64 policy;

    // The last part overlaps the one before, if they do not come out even. A part may begin in any
    // row, because the swizzle follows the address.
    __device__ Slabs(const TensorMap &map, int all_rows, u32 rank, u16 receivers, bool streaming)
        : map(map), rank(rank), receivers(receivers),
          policy(streaming ? l2_policy(true) : l2_no_policy()) {
        const u32 rows = K_INNERMOST ? min(ROWS, all_rows) : 64;
        const u32 part = (rows + PARTS - 1) / PARTS;
        skipped = PARTS == 1 ? 0 : uniform(min(rank * part, rows - part));
    }

    __device__ bool has_part(u32 slab) const {
        return !TURNS || slab % SHARING == rank;
    }

    __device__ void load(u32 to, int row, u32 slab, int batch, u32 barrier) const {
        const int k = slab * SLAB_K;
        if (!has_part(slab))
            return;
        if constexpr (K_INNERMOST) {
            tma_load<SHARING>(to + skipped * 128, map, k, row + skipped, batch, barrier, receivers,
                              policy);
        } else {
#pragma unroll
            for (int box = 0; box < ROWS; box += 64)
                tma_load<SHARING>(to + (box + skipped) * 128, map, row + box, k + skipped, batch,
                                  barrier, receivers, policy);
        }
    }

    // In boxes of 64 rows. If `gated`, they come in turn from two matrices that follow each other.
    __device__ void load_blocks(u32 to, int row, u32 slab, int batch, u32 barrier,
                                bool gated) const {
        if (!has_part(slab))
            return;
#pragma unroll
        for (int block = 0; block < ROWS / 64; block++)
            tma_load<SHARING>(to + block * 64 * 128, map, slab * SLAB_K,
                              row + 64 * (gated ? block / 2 : block),
                              gated ? 2 * batch + block % 2 : batch, barrier, receivers, policy);
    }

    // Brings the same part only as far as L2.
    __device__ void prefetch(int row, u32 slab, int batch) const {
        const int k = slab * SLAB_K;
        if (!has_part(slab))
            return;
        if constexpr (K_INNERMOST) {
            tma_prefetch(map, k, row + skipped, batch, policy);
        } else {
#pragma unroll
            for (int box = 0; box < ROWS; box += 64)
                tma_prefetch(map, row + box, k + skipped, batch, policy);
        }
    }
};
