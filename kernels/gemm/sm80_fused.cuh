// A tile of the portable kernels that have fine scales, SwiGLU, or rows that are gathered. It takes
// any size and alignment. Each stage is one block of scales deep.
#pragma once

#define DEPTH 128
#include "sm80_multiply.cuh"

constexpr int STAGE_BYTES = TileA::BYTES + TileB::BYTES;

// One matrix of B, with all of A.
struct Operands {
    const char *a, *b;
    const float *scale_a, *scale_b;
    i64 m, n, k;
    bool gated;

    __device__ int depth() const {
        return (k + BK - 1) / BK;
    }

    // Of D, for a line of the tile of B. With a gate, eight of each half of B take turns.
    __device__ i64 column(i64 tile, int line) const {
        return gated ? tile * (BN / 2) + line / 16 * 8 + line % 8 : tile * BN + line;
    }

    // Negative past the edge.
    __device__ i64 row_of_b(i64 tile, int line) const {
        return column(tile, line) < n ? column(tile, line) + (gated ? line / 8 % 2 * n : 0) : -1;
    }
};

// `row_of` gives the operand's row for a line of the tile, or a negative one for zeros.
template <typename T, typename RowOf>
__device__ __forceinline__ void copy_rows(char *tile, const char *operand, i64 k, int step,
                                          RowOf row_of) {
    const i64 pitch = k * INPUT_BYTES;
    const bool aligned = ((u64)operand | pitch) % 16 == 0;
    const u32 chunk = threadIdx.x % T::CHUNKS;
    const i64 start = (i64)step * DEPTH + 16 * chunk;
#pragma unroll 2
    for (int line = threadIdx.x / T::CHUNKS; line < T::LINES; line += THREADS / T::CHUNKS) {
        const i64 row = row_of(line);
        const int bytes = row < 0 ? 0 : (int)max(min(pitch - start, 16LL), 0LL);
        const char *from = operand + row * pitch + start;
        if (aligned)
            copy_chunk_async(shared_address(tile) + T::offset(line, chunk), from, bytes > 0);
        else
            *(uint4 *)(tile + T::offset(line, chunk)) = gather_chunk(from, bytes);
    }
}

// Calls `each` with the place in Sums and the two lines of each of this lane's sums.
template <typename Each>
__device__ __forceinline__ void for_each_sum(u32 row, u32 column, Each each) {
    const u32 lane = threadIdx.x % 32;
#pragma unroll
    for (int block = 0; block < WM / 16 * (WN / 16); block++) {
        const int i = block / (WN / 16), j = block % (WN / 16);
#pragma unroll
        for (int s = 0; s < 8; s++)
            each(i, j, s, row + 16 * i + lane / 4 + s / 2 % 2 * 8,
                 column + 16 * j + lane % 4 * 2 + s % 2 + s / 4 * 8);
    }
}

// `tile` counts along n. `row_of_a` is as for copy_rows, and `write` takes a line of the tile of A,
// a column of D and its element.
template <typename RowOf, typename Write>
__device__ __forceinline__ void make_tile(const Operands &in, i64 tile, RowOf row_of_a,
                                          Write write) {
    extern __shared__ __align__(128) char shared[];
    const u32 warp = threadIdx.x / 32;
    const u32 row = warp % WARPS_M * WM;
    const u32 column = warp / WARPS_M * WN;
    auto row_of_b = [&](int line) { return in.row_of_b(tile, line); };
    auto scale_at = [&](int a_line, int b_line, int step) {
        const i64 a = max(row_of_a(a_line), 0LL), b = max(row_of_b(b_line), 0LL);
        if (BLOCK_SCALED)
            return *scale_of_row(in.scale_a, a, step, in.m, in.depth()) *
                   in.scale_b[b / 128 * in.depth() + step];
        return CHANNEL_SCALED ? in.scale_a[a] * in.scale_b[b] : load_scale(in.scale_a, in.scale_b);
    };

    Sums sums = {};
#pragma unroll 1
    for (int step = 1 - STAGES; step < in.depth(); step++) {
        copy_wait<STAGES - 2>();
        __syncthreads();
        const int ahead = step + STAGES - 1;
        if (ahead < in.depth()) {
            char *stage = shared + ahead % STAGES * STAGE_BYTES;
            copy_rows<TileA>(stage, in.a, in.k, ahead, row_of_a);
            copy_rows<TileB>(stage + TileA::BYTES, in.b, in.k, ahead, row_of_b);
        }
        copy_commit();
        if (step < 0)
            continue;
        const char *stage = shared + step % STAGES * STAGE_BYTES;
        Sums part = {};
        multiply(BLOCK_SCALED ? part : sums, stage, stage + TileA::BYTES, row, column);
        for_each_sum(row, column, [&](int i, int j, int s, int a_line, int b_line) {
            if (BLOCK_SCALED)
                sums[i][j][s] += part[i][j][s] * SUM_SCALE * scale_at(a_line, b_line, step);
        });
    }

    TRIGGER_IF_LATE();
    for_each_sum(row, column, [&](int i, int j, int s, int a_line, int b_line) {
        if (!BLOCK_SCALED)
            sums[i][j][s] *= SUM_SCALE * scale_at(a_line, b_line, 0);
        // The gate's sum comes four places before the one that it multiplies.
        const float sum = sums[i][j][s];
        if (row_of_a(a_line) >= 0 && in.column(tile, b_line) < in.n && (!in.gated || s >= 4))
            write(a_line, in.column(tile, b_line), in.gated ? silu(sums[i][j][s % 4]) * sum : sum);
    });
}
