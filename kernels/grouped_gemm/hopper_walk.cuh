// The schedule of the grouped GEMM on Hopper. Persistent blocks take tiles in turn, first along an
// expert's weights and then down the sorted rows. So tiles that share operands run together.
#pragma once

#include "hopper_tile.cuh"

struct Schedule {
    const int *experts; // of the tiles of sorted rows
    u32 capacity;       // of that list
    u32 across;         // the tiles of an expert's weights
    int tile_rows, depth;

    struct Cursor {
        u32 tile;
    };

    __device__ static int share_of(int consumer) {
        return consumer;
    }
    __device__ static u32 rank_k() {
        return 0;
    }

    __device__ static Cursor start() {
        return {blockIdx.x};
    }
    __device__ bool has_more(const Cursor &cursor) const {
        const u32 down = cursor.tile / across;
        return (int)uniform(down < capacity ? experts[down] : -1) >= 0;
    }
    __device__ Piece next(Cursor &cursor) const {
        cursor.tile += gridDim.x;
        return {cursor.tile - gridDim.x, 0, depth};
    }

    // Its column is a sorted row, and its batch the expert.
    __device__ Corner locate(const Piece &piece) const {
        const u32 down = piece.tile / across;
        return {(int)(piece.tile - down * across) * tile_rows, (int)down * BN,
                (int)uniform(experts[down])};
    }
};
