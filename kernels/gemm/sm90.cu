// D = A x B^T for bf16 or f16 on Hopper. sm90.yaml lists the parameters.
//
// Persistent blocks walk over the tiles of D. One thread of warpgroup 0, the producer, fills a ring
// of stages by TMA; the other warpgroups, the consumers, multiply from it. Blocks of a cluster work
// on neighbouring tiles and each loads a part of what they share. TMA reads zeros beyond the edges
// and clips stores there, so ragged shapes need no code.
#include "wgmma.cuh"

#if TUNECTL_DTYPE_BF16
WGMMA_DEFINE(multiply, BN, "bf16")
#define pack pack_bf16
#else
WGMMA_DEFINE(multiply, BN, "f16")
#define pack pack_f16
#endif

constexpr int CLUSTER = CLUSTER_M * CLUSTER_N;
constexpr int SHARERS = PINGPONG ? 1 : CONSUMERS; // warpgroups on one tile
constexpr int ROWS = BM / SHARERS;                // of one warpgroup
constexpr int BLOCKS = (ROWS + 63) / 64;          // wgmma always takes 64 rows; extra ones are junk

// A stage holds BK / 64 slabs of A, then of B. A slab's row is 64 values: one 128-byte swizzle.
constexpr int SLABS = BK / 64;
constexpr int A_SLAB = BM * 128;
constexpr int B_SLAB = BN * 128;
constexpr int STAGE_BYTES = SLABS * (A_SLAB + B_SLAB);

// Each warp stores 16 x STORE_N values at a time, through two buffers of its own.
constexpr int STORE_N = BN % 64 == 0 ? 64 : BN % 32 == 0 ? 32 : 16;
constexpr int STORE_BYTES = 16 * STORE_N * 2;
constexpr int STORING_WARPS = BM < 64 ? BM / 16 : 4; // of each consumer

// Shared memory: barriers, store buffers, stages.
constexpr int STORES_AT = 1024;
constexpr int STAGES_AT = STORES_AT + CONSUMERS * STORING_WARPS * 2 * STORE_BYTES;

// Three warpgroups start with 168 registers each, too few for the largest tiles.
constexpr bool MOVE_REGISTERS = CONSUMERS == 2 && BLOCKS * BN / 2 >= 128;

static_assert(BN % 16 == 0 && BK % 64 == 0, "whole store blocks and slabs");
static_assert(ROWS % 64 == 0 || (SHARERS == 1 && ROWS < 64 && ROWS % 16 == 0), "whole warps");
static_assert(BM / CLUSTER_N % 8 == 0 && BN / CLUSTER_M % 8 == 0, "whole swizzle patterns");
static_assert(!PINGPONG || CONSUMERS == 2, "two take turns");

struct Ring {
    u32 base;
    int stages;
    int stage = 0;
    u32 lap = 0; // its parity is what counts

    __device__ u32 full() const {
        return base + 16 * stage;
    }
    __device__ u32 empty() const {
        return full() + 8;
    }
    __device__ u32 a() const {
        return base + STAGES_AT + stage * STAGE_BYTES;
    }
    __device__ u32 b() const {
        return a() + SLABS * A_SLAB;
    }
    __device__ void advance() {
        if (++stage == stages) {
            stage = 0;
            lap ^= 1;
        }
    }
    __device__ void skip(int count) {
        u32 total = stage + count;
        stage = total % stages;
        lap ^= total / stages & 1;
    }
};

struct Tile {
    int row, column, batch;
};

// Numbers the clusters' tiles in bands, back and forth, so that a wave reuses what is in L2.
struct Schedule {
    u32 clusters_m, clusters_n, work, group;
    bool along_n;

    __device__ static u32 first() {
        return blockIdx.x / CLUSTER;
    }
    __device__ static u32 step() {
        return gridDim.x / CLUSTER;
    }
    __device__ static u32 rank_m() {
        return blockIdx.x % CLUSTER_M;
    }
    __device__ static u32 rank_n() {
        return blockIdx.x / CLUSTER_M % CLUSTER_N;
    }

    __device__ Tile tile(u32 index) const {
        u32 across = along_n ? clusters_n : clusters_m;
        u32 length = along_n ? clusters_m : clusters_n;
        u32 batch = index / (across * length);
        index -= batch * across * length;
        u32 band = index / (group * length);
        index -= band * group * length;
        u32 width = min(group, across - band * group);
        u32 side = band * group + index % width;
        u32 ahead = band % 2 ? length - 1 - index / width : index / width;
        u32 row = (along_n ? ahead : side) * CLUSTER_M + rank_m();
        u32 column = (along_n ? side : ahead) * CLUSTER_N + rank_n();
        return {(int)row * BM, (int)column * BN, (int)batch};
    }
};

__device__ __forceinline__ void produce(const TensorMap &a, const TensorMap &b, Ring ring,
                                        const Schedule &schedule, int k_tiles, bool stream_b) {
    const u64 a_policy = l2_policy(false);
    const u64 b_policy = l2_policy(stream_b);
    const int a_part = Schedule::rank_n() * (BM / CLUSTER_N);
    const int b_part = Schedule::rank_m() * (BN / CLUSTER_M);
    const u16 a_mask = ((1 << CLUSTER) - 1) / ((1 << CLUSTER_M) - 1) << Schedule::rank_m();
    const u16 b_mask = ((1 << CLUSTER_M) - 1) << (CLUSTER_M * Schedule::rank_n());

    for (u32 index = Schedule::first(); index < schedule.work; index += Schedule::step()) {
        Tile tile = schedule.tile(index);
#pragma unroll 1
        for (int k_tile = 0; k_tile < k_tiles; k_tile++) {
            mbarrier_wait(ring.empty(), ring.lap ^ 1);
            mbarrier_expect(ring.full(), STAGE_BYTES);
#pragma unroll
            for (int slab = 0; slab < SLABS; slab++) {
                int k = k_tile * BK + slab * 64;
                tma_load<CLUSTER_M>(ring.b() + slab * B_SLAB + b_part * 128, b, k,
                                    tile.column + b_part, tile.batch, ring.full(), b_mask,
                                    b_policy);
                tma_load<CLUSTER_N>(ring.a() + slab * A_SLAB + a_part * 128, a, k,
                                    tile.row + a_part, tile.batch, ring.full(), a_mask, a_policy);
            }
            ring.advance();
        }
    }

    // Other blocks arrive at this one's barriers, so it must outlive their last arrival.
    if constexpr (CLUSTER > 1) {
        for (int i = 0; i < ring.stages; i++) {
            mbarrier_wait(ring.empty(), ring.lap ^ 1);
            ring.advance();
        }
    }
}

typedef float Sums[BLOCKS][BN / 2];

__device__ __forceinline__ void multiply_stage(Sums &sums, u32 a, u32 b, bool accumulate) {
    const u64 a_tile = wgmma_descriptor(a);
    const u64 b_tile = wgmma_descriptor(b);
    wgmma_fence();
#pragma unroll
    for (int step = 0; step < BK / 16; step++) {
        int slab = step / 4;
        int within = step % 4 * 32;
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            multiply(sums[block], a_tile + (slab * A_SLAB + block * 64 * 128 + within) / 16,
                     b_tile + (slab * B_SLAB + within) / 16, accumulate || step > 0);
        }
    }
    wgmma_commit();
}

// Writes this warp's rows. `turn` says which of its two buffers is next.
__device__ __forceinline__ void store_rows(const TensorMap &d, const Sums &sums, Tile corner,
                                           u32 buffers, u32 &turn) {
    const u32 lane = threadIdx.x % 32;
#pragma unroll
    for (int block = 0; block < BLOCKS; block++) {
#pragma unroll
        for (int column = 0; column < BN; column += STORE_N) {
            u32 buffer = buffers + turn * STORE_BYTES;
            turn ^= 1;
            if (lane == 0)
                tma_store_wait<1>();
            __syncwarp();
#pragma unroll
            for (int part = 0; part < STORE_N; part += 16) {
                const float *sum = &sums[block][(column + part) / 2];
                u32 offset = lane % 16 * STORE_N * 2 + part * 2 + lane / 16 * 16;
                u32 swizzled = offset ^ (offset / 128 % (STORE_N / 8) * 16);
                store_matrix(buffer + swizzled, pack(sum[0], sum[1]), pack(sum[2], sum[3]),
                             pack(sum[4], sum[5]), pack(sum[6], sum[7]));
            }
            fence_async_proxy();
            __syncwarp();
            if (lane == 0)
                tma_store(d, buffer, corner.column + column, corner.row + block * 64, corner.batch);
        }
    }
}

__device__ __forceinline__ void consume(const TensorMap &d, Ring ring, const Schedule &schedule,
                                        int k_tiles, int consumer, int warp) {
    const int first_row = PINGPONG ? 0 : consumer * ROWS;
    const u32 buffers = ring.base + STORES_AT + (consumer * STORING_WARPS + warp) * 2 * STORE_BYTES;
    u32 turn = 0;
    u32 index = Schedule::first();
    if (PINGPONG && consumer == 1) {
        index += Schedule::step();
        ring.skip(k_tiles);
    }

    Sums sums;
    for (; index < schedule.work; index += Schedule::step() * (PINGPONG ? 2 : 1)) {
        Tile corner = schedule.tile(index);
        corner.row += first_row + warp * 16;

        // Taking turns hides one consumer's stores behind the other's products. It also keeps a
        // consumer from waiting for a stage two laps ahead, which parity cannot tell apart.
        if (PINGPONG && index != Schedule::first())
            named_barrier_sync(1 + consumer, 256);
        u32 previous = 0;
#pragma unroll 1
        for (int k_tile = 0; k_tile < k_tiles; k_tile++) {
            mbarrier_wait(ring.full(), ring.lap);
            multiply_stage(sums, ring.a() + first_row * 128, ring.b(), k_tile > 0);
            wgmma_wait<1>();
            if (k_tile > 0)
                mbarrier_release<CLUSTER>(previous);
            previous = ring.empty();
            ring.advance();
        }
        if (PINGPONG && index + Schedule::step() < schedule.work)
            named_barrier_arrive(2 - consumer, 256);
        wgmma_wait<0>();
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            wgmma_pin(sums[block]);
        mbarrier_release<CLUSTER>(previous);

        if (warp < STORING_WARPS)
            store_rows(d, sums, corner, buffers, turn);
        if (PINGPONG)
            ring.skip(k_tiles);
    }
    if (threadIdx.x % 32 == 0)
        tma_store_wait<0>();
}

extern "C" __global__ void __launch_bounds__(128 * (CONSUMERS + 1), 1)
    gemm_sm90(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
              const __grid_constant__ TensorMap d, u32 clusters_m, u32 clusters_n, u32 work,
              int k_tiles, int stages, u32 group, int along_n, int stream_b) {
    extern __shared__ __align__(1024) unsigned char shared[];
    const Ring ring = {shared_address(shared), stages};
    const Schedule schedule = {clusters_m, clusters_n, work, group, along_n != 0};
    const int warp = __shfl_sync(0xffffffff, threadIdx.x / 32, 0); // tells ptxas that it is uniform

    if (warp == 1 && elect_one()) {
        tma_prefetch_map(b);
        tma_prefetch_map(a);
        tma_prefetch_map(d);
    }
    if (threadIdx.x < stages) {
        const Ring own = {ring.base, stages, (int)threadIdx.x};
        mbarrier_init(own.full(), 1);
        mbarrier_init(own.empty(), 4 * SHARERS * CLUSTER);
        mbarrier_publish();
    }
    __syncthreads();
    if constexpr (CLUSTER > 1)
        cluster_sync();

    if (warp < 4) {
        if constexpr (MOVE_REGISTERS)
            registers_release<40>();
        if (warp == 0 && elect_one())
            produce(a, b, ring, schedule, k_tiles, stream_b);
    } else {
        if constexpr (MOVE_REGISTERS)
            registers_acquire<232>();
        consume(d, ring, schedule, k_tiles, warp / 4 - 1, warp % 4);
    }
}
