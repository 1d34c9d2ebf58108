// Turns a warp's sums into elements of D. They pass through the warp's own buffers in shared
// memory, in chunks of 16 x STORE_N, so that warps never wait for each other. With SWAP that leaves
// only 32 bytes in each row of D, so for large tiles a warpgroup can store its chunks together.
#pragma once

#include "hopper_tile.cuh"

enum {
    BY_TMA,
    BY_VECTORS,
    BY_ELEMENTS, // for rows of D that are not aligned
    BY_WARPGROUP // by TMA, in rows of 128 bytes
};

// Named barriers, one of each kind for each consumer.
enum {
    MAY_GO_ON = 1,    // the one before has finished its piece, or with a lead the last stages
    MAY_MULTIPLY = 4, // the one before has started its products of a slab
    MAY_STORE = 7     // its own warps have all come to the same step of a store
};

constexpr int CHUNKS = (BN + STORE_N - 1) / STORE_N;
constexpr int PITCH = SWAP ? 32 : 2 * STORE_N; // bytes in a row of a buffer, which is a row of D
typedef u32 Chunk[STORE_N / 4];

// The last chunk overlaps the one before, if it would not be full.
__device__ __forceinline__ int chunk_column(int chunk) {
    return min(chunk * STORE_N, max(BN - STORE_N, 0));
}

// The bias of a tile and the scale. They are loaded while products run, which hides the wait.
struct Finisher {
    static constexpr int WORDS = SWAP ? BLOCKS : (BN + 63) / 64;
    u32 pairs[WORDS]; // with SWAP, of this lane's two rows; else of columns, spread over the warp
    float scale;

    __device__ Finisher(const Problem &problem, const Corner &corner, int first_strip) {
        scale = load_scale(problem.scale_a, problem.scale_b);
#pragma unroll
        for (int i = 0; BIASED && i < WORDS; i++) {
            const u16 *bias = (const u16 *)problem.bias;
            int low = SWAP ? corner.row + 16 * (first_strip + 4 * i) + lane_id() / 4
                           : corner.column + 64 * i + 2 * lane_id();
            int high = low + (SWAP ? 8 : 1);
            pairs[i] = bias[min(low, problem.n - 1)] | bias[min(high, problem.n - 1)] << 16;
        }
    }

    __device__ static float half_of(u32 pair, int half) {
        u16 bits = half ? pair >> 16 : pair;
        return load_bias(&bits, 0);
    }

    __device__ void pack(Chunk &packed, const Strip &sums, int block, int chunk) const {
#pragma unroll
        for (int i = 0; i < STORE_N / 4; i++) {
            int group = min(chunk_column(chunk) / 8 + i / 2, BN / 8 - 1); // of 8 columns
            int lower = i % 2;                                            // rows 8 to 15
            u32 pair = 0;
            if constexpr (BIASED && SWAP)
                pair = pairs[block];
            else if constexpr (BIASED)
                pair = __shfl_sync(~0u, pairs[group / 8], group % 8 * 4 + lane_id() % 4);
            const float *sum = &sums[4 * group + 2 * lower];
            packed[i] = pack_output(finish(sum[0], scale, half_of(pair, SWAP ? lower : 0)),
                                    finish(sum[1], scale, half_of(pair, SWAP ? lower : 1)));
        }
    }
};

#if GROUPED
// Multiplies each token's sums by the router's weight.
__device__ __forceinline__ void weigh_columns(Strip (&sums)[BLOCKS], const Problem &problem,
                                              const Corner &corner) {
#pragma unroll
    for (int i = 0; i < BN / 4; i++) {
        const int slot =
            slot_of(problem.slots, corner.column + i / 2 * 8 + lane_id() % 4 * 2 + i % 2);
        const float weight = problem.weights[max(slot, 0)];
#pragma unroll
        for (int j = 0; j < 2 * BLOCKS; j++)
            sums[j / 2][i / 2 * 4 + j % 2 * 2 + i % 2] *= weight;
    }
}

// Copies ROWS rows of BYTES bytes from a buffer to those of D that their slots name. The slots are
// asked for at once, and `ready` waits for the buffer.
template <int ROWS, int BYTES, typename Ready>
__device__ __forceinline__ void scatter(const Problem &problem, u32 buffer, int first, int m, int n,
                                        Ready ready) {
    constexpr int LANES = BYTES / 16; // of a row
    constexpr int ROUNDS = (ROWS * LANES + 31) / 32;
    const u32 unit = lane_id() % LANES;
    int slots[ROUNDS];
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        const int row = (32 * i + lane_id()) / LANES;
        slots[i] =
            row < ROWS && n + 8 * unit < problem.n ? slot_of(problem.slots, m + first + row) : -1;
    }
    ready();
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        const u32 offset = (first + (32 * i + lane_id()) / LANES) * BYTES;
        if (slots[i] >= 0)
            store_global((u16 *)problem.d + (u64)slots[i] * problem.n + n + 8 * unit,
                         load_shared(buffer + offset + (unit ^ offset / 128 % LANES) * 16));
    }
}
#endif

#if STORE == 3

// The four warps share their buffers, which hold STORE_N rows of D with 64 elements each. Every
// warp fills a quarter of each row, and sends a quarter of the rows.
struct Storer {
    static_assert(SWAP && BM == 64 * BLOCKS * SHARERS, "every warp has a part of each row");
    static_assert(BN % BOX_ROWS == 0 && STORE_N % (4 * BOX_ROWS) == 0, "whole boxes");

    const TensorMap &map;
    const Problem &problem;
    u32 buffers;
    int group, quarter;
    u32 turn = 0;

    // `own` is where the warp's buffers would be if it had them to itself.
    __device__ Storer(const TensorMap &map, const Problem &problem, u32 own, int warp)
        : map(map), problem(problem), buffers(own - warp % 4 * STORE_BUFFERS * STORE_BYTES),
          group(warp / 4), quarter(warp % 4) {
    }

    __device__ u32 take_buffer() {
        turn = (turn + 1) % STORE_BUFFERS;
        tma_store_wait<STORE_BUFFERS - 1>();
        __syncwarp();
        named_barrier_sync(MAY_STORE + group, 128);
        return buffers + turn * 4 * STORE_BYTES;
    }

    __device__ void fill(u32 buffer, const Chunk &packed) const {
        const u32 lane = lane_id();
        const u32 unit = (2 * quarter + lane / 8 % 2) ^ lane % 8; // of 16 bytes, swizzled
        const u32 address = buffer + (lane % 8 + lane / 16 * 8) * 128 + unit * 16;
#pragma unroll
        for (int part = 0; part < STORE_N; part += 16) {
            const u32 *four = &packed[part / 4];
            store_matrix_transposed(address + part * 128, four[0], four[1], four[2], four[3]);
        }
    }

    // `row` is this warp's first of X. Rows of D that the chunk before has had are left out.
    __device__ void send(u32 buffer, int row, int column, int batch, int chunk) const {
#if GROUPED
        return scatter<STORE_N / 4, 128>(problem, buffer, quarter * STORE_N / 4, column,
                                         row - 16 * quarter,
                                         [&] { named_barrier_sync(MAY_STORE + group, 128); });
#endif
        fence_async_proxy();
        named_barrier_sync(MAY_STORE + group, 128);
        const int first = chunk * STORE_N - chunk_column(chunk) + quarter * BOX_ROWS;
        if (!elect_one())
            return;
#pragma unroll
        for (int step = 0; step < STORE_N; step += 4 * BOX_ROWS) {
            const int at = first + step;
            if (at < min(STORE_N, BN))
                tma_store_uncommitted(map, buffer + at * 128, row - 16 * quarter, column + at,
                                      batch);
        }
        tma_store_commit();
    }

    __device__ static void drain() {
        tma_store_wait<0>();
    }
};

#else

struct Storer {
    const TensorMap &map;
    const Problem &problem;
    u32 buffers;
    u32 turn = 0;

    __device__ Storer(const TensorMap &map, const Problem &problem, u32 own, int)
        : map(map), problem(problem), buffers(own) {
    }

    __device__ static u32 swizzle(u32 offset) {
        return offset ^ (offset / 128 % (PITCH / 16) * 16);
    }

    __device__ static void fill(u32 buffer, const Chunk &packed) {
        const u32 lane = lane_id();
#pragma unroll
        for (int part = 0; part < STORE_N; part += 16) {
            const u32 *four = &packed[part / 4];
            if constexpr (SWAP) {
                u32 offset = swizzle((lane % 8 + lane / 16 * 8) * PITCH + lane / 8 % 2 * 16);
                store_matrix_transposed(buffer + offset + part * PITCH, four[0], four[1], four[2],
                                        four[3]);
            } else {
                u32 address = buffer + swizzle(lane % 16 * PITCH + lane / 16 * 16);
                store_matrix(address ^ part * 2, four[0], four[1], four[2], four[3]);
            }
        }
    }

    template <typename Unit> __device__ void copy(u32 buffer, int m, int n, int batch) const {
        constexpr int BYTES = 16 * (BN < STORE_N ? BN : STORE_N) * 2;
#ifdef TUNECTL_N
        constexpr int width = TUNECTL_N;
#else
        const int width = problem.n;
#endif
        u16 *corner = (u16 *)problem.d + ((u64)batch * problem.m + m) * width + n;
#pragma unroll 4
        for (u32 at = 0; at < BYTES; at += 32 * sizeof(Unit)) {
            u32 offset = at + lane_id() * sizeof(Unit);
            int row = offset / PITCH;
            int column = offset % PITCH / 2;
            Unit unit = *(const Unit *)__cvta_shared_to_generic(buffer + swizzle(offset));
            if (offset < BYTES && m + row < problem.m && n + column < width)
                *(Unit *)(corner + (u64)row * width + column) = unit;
        }
    }

    __device__ u32 take_buffer() {
        turn = (turn + 1) % STORE_BUFFERS;
        if constexpr (STORE == BY_TMA)
            tma_store_wait<STORE_BUFFERS - 1>();
        __syncwarp();
        return buffers + turn * STORE_BYTES;
    }

    // `row` and `column` are those of X and Y.
    __device__ void send(u32 buffer, int row, int column, int batch, int) const {
#if GROUPED
        return scatter < BN < STORE_N ? BN : STORE_N,
               PITCH > (
                           problem, buffer, 0, column, row, [] { __syncwarp(); });
#endif
        if constexpr (STORE == BY_TMA)
            fence_async_proxy();
        __syncwarp();
        const int m = SWAP ? column : row;
        const int n = SWAP ? row : column;
        if constexpr (STORE == BY_VECTORS)
            copy<uint4>(buffer, m, n, batch);
        else if constexpr (STORE == BY_ELEMENTS)
            copy<u16>(buffer, m, n, batch);
        else if (elect_one())
            tma_store(map, buffer, n, m, batch);
    }

    __device__ static void drain() {
        if constexpr (STORE == BY_TMA)
            tma_store_wait<0>();
    }
};

#endif

// With DEFER, a finished tile waits in registers, and leaves chunk by chunk under the next tile's
// products. Otherwise all blocks store at the same moment, and their tensor cores wait for L2.
struct Backlog {
    static constexpr int SIZE = BLOCKS * CHUNKS;
    Chunk chunks[SIZE];
    Corner corner;
    u32 next = 0; // a bit for the chunk whose turn it is, since registers cannot be indexed

    __device__ bool is_empty() const {
        return next == 0;
    }

    __device__ void store_next(Storer &storer) {
        const u32 buffer = storer.take_buffer();
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            if (next & 1 << i)
                storer.fill(buffer, chunks[i]);
        }
        const u32 stored = 31 - __clz(next);
        storer.send(buffer, corner.row + stored / CHUNKS * 64,
                    corner.column + chunk_column(stored % CHUNKS), corner.batch, stored % CHUNKS);
        next = next << 1 & (1 << SIZE) - 1;
    }

    __device__ void flush(Storer &storer) {
#pragma unroll 1
        while (!is_empty())
            store_next(storer);
    }
};
