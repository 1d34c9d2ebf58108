// Which pieces of which tiles a block works on. There are two schedules with the same members, and
// grouped_gemm has a third.
//
// In both, a cluster waits only for the first piece of earlier clusters, and that piece waits for
// nothing later. So if blocks start in order, as they do on Hopper though CUDA does not promise
// it, this cannot deadlock when they do not all fit at once.
#pragma once

#include "hopper_tile.cuh"

// The last tile of a row or column may be moved back, to overlap its neighbour, because TMA is slow
// to fill what lies outside with zeros.
struct Edges {
    int last_row, last_column;

    __device__ Corner corner(u32 row, u32 column, u32 batch) const {
        return {min((int)row * (GATED ? BM / 2 : BM), last_row), min((int)column * BN, last_column),
                (int)batch};
    }
};

#if SPLITTING

// Divides numbers below 2^16 by multiplying, since a division takes as long as a load from L2.
struct Divisor {
    u32 value;
    u32 inverse; // 2^31 / value, rounded up

    __device__ u32 divide(u32 number) const {
        return __umulhi(2 * number, inverse);
    }
    __device__ u32 remainder(u32 number) const {
        return number - divide(number) * value;
    }
};

// One piece for each block. The grid's z cuts k into slices: `split` within a cluster, times any
// number of clusters.
struct Schedule {
    Edges edges;
    Divisor split, slices;
    Divisor owned;    // strips of a tile that each rank along k sums up and stores
    u32 quota, extra; // stages of a slice, and the number of slices that have one more
    u32 inbox_at;     // where a block receives sums; STAGES_AT if they overwrite the stages

    struct Cursor {
        bool done;
    };

    __device__ static u32 rank_m() {
        return blockIdx.x % CLUSTER_M;
    }
    __device__ static u32 rank_n() {
        return blockIdx.y % CLUSTER_N;
    }
    __device__ u32 rank_k() const {
        return split.remainder(blockIdx.z);
    }
    __device__ bool clustered() const {
        return NEIGHBOURS > 1 || split.value > 1;
    }

    // Which rows a consumer takes. The last to finish gets those that stay in this block.
    __device__ int share_of(int consumer) const {
        return (consumer + 1 + rank_k() * owned.value / (4 * BLOCKS)) % SHARERS;
    }

    // This block's place among the partial sums, or that of its counterpart some clusters before.
    __device__ u64 slot(u32 before) const {
        return ((u64)(blockIdx.z - before * split.value) * gridDim.y + blockIdx.y) * gridDim.x +
               blockIdx.x;
    }

    __device__ u32 slice() const {
        return slices.remainder(blockIdx.z);
    }

    __device__ static Cursor start() {
        return {false};
    }
    __device__ static bool has_more(const Cursor &cursor) {
        return !cursor.done;
    }
    __device__ Piece next(Cursor &cursor) const {
        cursor.done = true;
        int first = slice() * quota + min(slice(), extra);
        return {0, first, first + (int)quota + (slice() < extra)};
    }

    __device__ Corner locate(const Piece &) const {
        return edges.corner(blockIdx.x, blockIdx.y, slices.divide(blockIdx.z));
    }

    // Whether the piece's cluster has the end of k, and so stores the tile.
    __device__ bool is_last(const Piece &) const {
        return slice() + split.value >= slices.value;
    }

    // If so, how many earlier clusters had the rest.
    __device__ int helpers(const Piece &) const {
        return split.divide(slice());
    }
};

#elif !GROUPED

// Hopper with 132 SMs deals the first 4 clusters of two blocks to spare SMs, the next 32 in turn to
// eight GPCs, and the next 28 to seven. This renumbers more than 4 clusters so that those of one
// GPC follow each other. On any other GPU it is merely another order.
__device__ __forceinline__ u32 number_by_gpc(u32 cluster, u32 clusters) {
    const u32 dealt = min(clusters, 64) - 4;
    const bool late = cluster >= 36;
    const u32 gpcs = late ? 7 : 8;
    const u32 inverse = late ? 37 : 32; // 256 / gpcs, rounded up
    const u32 index = cluster - (late ? 36 : 4);
    const u32 count = late ? dealt - 32 : min(dealt, 32);
    const u32 rounds = count * inverse / 256;
    const u32 round = index * inverse / 256;
    const u32 gpc = index - round * gpcs;
    const u32 number = (late ? 32 : 0) + gpc * rounds + min(gpc, count - rounds * gpcs) + round;
    return cluster < 4 ? dealt + cluster : cluster < 64 ? number : cluster;
}

// Multiplies by `inverse`, which is (2^32 - 1) / divisor, since the first loads wait for the
// result.
__device__ __forceinline__ u32 divide(u32 number, u32 divisor, u32 inverse) {
    const u32 low = __umulhi(number, inverse);
    return low + (number - low * divisor >= divisor);
}

// Persistent clusters. They first divide the stages of the `streamed` tiles evenly (stream-K), each
// working backwards, and then take whole tiles in turn.
struct Schedule {
    Edges edges;
    u32 across, length; // of one product, in clusters: across the bands, and along them
    u32 tiles, streamed;
    u32 depth; // stages of a whole tile
    u32 band_width;
    u32 area_inverse, width_inverse, last_width_inverse; // of the bands
    int along_n, by_gpc;

    struct Cursor {
        u32 first, end; // the streamed stages that are left
        u32 tile;       // the next whole one
    };

    __device__ static u32 cluster() {
        return blockIdx.x / NEIGHBOURS;
    }
    __device__ static u32 clusters() {
        return gridDim.x / NEIGHBOURS;
    }
    __device__ static u32 rank_m() {
        return blockIdx.x % CLUSTER_M;
    }
    __device__ static u32 rank_n() {
        return blockIdx.x / CLUSTER_M % CLUSTER_N;
    }
    __device__ static u32 rank_k() {
        return 0;
    }
    __device__ static bool clustered() {
        return NEIGHBOURS > 1;
    }
    __device__ static int share_of(int consumer) {
        return consumer;
    }
    __device__ static u64 slot(u32 before) {
        return blockIdx.x - before * NEIGHBOURS;
    }

    __device__ u32 stages_in_k() const {
#ifdef TUNECTL_K
        return (TUNECTL_K + SLABS * SLAB_K - 1) / (SLABS * SLAB_K);
#else
        return depth;
#endif
    }

    __device__ Cursor start() const {
        const u32 tile = by_gpc ? number_by_gpc(cluster(), clusters()) : cluster();
        if constexpr (!STREAM_K)
            return {0, 0, tile};
        u32 total = streamed * stages_in_k();
        return {cluster() * total / clusters(), (cluster() + 1) * total / clusters(),
                streamed + tile};
    }
    __device__ bool has_more(const Cursor &cursor) const {
        return (STREAM_K && cursor.first < cursor.end) || cursor.tile < tiles;
    }
    __device__ Piece next(Cursor &cursor) const {
        if (!STREAM_K || cursor.first >= cursor.end) {
            cursor.tile += clusters();
            return {cursor.tile - clusters(), 0, (int)stages_in_k()};
        }
        u32 tile = (cursor.end - 1) / stages_in_k();
        u32 start = tile * stages_in_k();
        Piece piece = {tile, (int)(max(cursor.first, start) - start), (int)(cursor.end - start)};
        cursor.end = start;
        return piece;
    }

    // Tiles are numbered in bands, back and forth, so that a wave reuses what is in L2.
    __device__ Corner locate(const Piece &piece) const {
        u32 batch = piece.tile < across * length ? 0 : piece.tile / (across * length);
        u32 index = piece.tile - batch * across * length;
        u32 band = divide(index, band_width * length, area_inverse);
        index -= band * band_width * length;
        u32 width = min(band_width, across - band * band_width);
        u32 step = divide(index, width, width == band_width ? width_inverse : last_width_inverse);
        u32 side = band * band_width + index - step * width;
        u32 ahead = band % 2 ? length - 1 - step : step;
        return edges.corner((along_n ? ahead : side) * CLUSTER_M + rank_m(),
                            (along_n ? side : ahead) * CLUSTER_N + rank_n(), batch);
    }

    __device__ bool is_last(const Piece &piece) const {
        return piece.end == stages_in_k();
    }
    __device__ int helpers(const Piece &piece) const {
        if (piece.first == 0)
            return 0;
        u32 start = piece.tile * stages_in_k();
        return cluster() - ((start + 1) * clusters() - 1) / (streamed * stages_in_k());
    }
};

#endif

// The rank in the cluster of a block that has the same part of k as this one.
__device__ __forceinline__ u32 neighbour(const Schedule &schedule, u32 rank_m, u32 rank_n) {
    return schedule.rank_k() * NEIGHBOURS + rank_n * CLUSTER_M + rank_m;
}
