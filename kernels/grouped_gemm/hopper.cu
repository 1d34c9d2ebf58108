// The grouped GEMM for Hopper. hopper_base.yaml lists the parameters.
//
// The consumers are the dense GEMM's, with the weights as X, so that a tile may have as few as 8
// tokens. TMA cannot gather rows, so the first warpgroup divides the loading:
//
//   warp 0       loads the weights by TMA
//   warps 1, 2   gather the tokens' rows and the scales by cp.async
//   warp 3       waits for those, and fences them for wgmma, which reads through another proxy
#define ROWS_IN_TILE BN
#include "sort.cuh"

#include "hopper_walk.cuh"

#include "hopper_consume.cuh"
#include "hopper_slabs.cuh"
#include "hopper_start.cuh"

constexpr int GATHERED_AT = 16 * STAGE_LIMIT; // a barrier for each stage
static_assert(GATHERED_AT + 8 * STAGE_LIMIT <= STORES_AT, "the barriers fit");

__device__ __forceinline__ u32 gathered(const Ring &ring) {
    return ring.base + GATHERED_AT + 8 * ring.stage;
}

__device__ __forceinline__ void load_weights(const TensorMap &map, const Problem &problem,
                                             const Schedule &schedule, Ring ring) {
    const Slabs<BM, true, 1> x(map, BM, 0, 1, problem.stream_b);
    for (Schedule::Cursor cursor = schedule.start(); schedule.has_more(cursor);) {
        const Corner corner = schedule.locate(schedule.next(cursor));
#pragma unroll 1
        for (int stage = 0; stage < schedule.depth; stage++, ring.advance()) {
            mbarrier_wait(ring.empty(), ring.lap ^ 1);
            if (!elect_one())
                continue;
            mbarrier_expect(ring.full(), SLABS * X_SLAB);
#pragma unroll
            for (int i = 0; i < SLABS; i++)
                x.load_blocks(ring.x() + i * X_SLAB, corner.row, stage * SLABS + i, corner.batch,
                              ring.full(), problem.gated);
        }
    }
    TRIGGER_IF_LATE();
}

// Half of a tile's tokens. Padding is not copied: what it leaves reaches only sums that are not
// stored.
struct Gatherer {
    static constexpr int ROWS = BN / 2;
    static constexpr int HELD = (ROWS + 31) / 32; // rows for each lane

    const Product &product;
    const int first;      // of its rows in a tile
    int rows[HELD];       // of A; negative for padding
    int copied[ROWS / 4]; // the same, for those that this lane copies a part of
    int coming[HELD];

    // A tile that does not exist gives slots that are never used.
    __device__ void ask_for_slots(const Schedule &schedule, const Schedule::Cursor &cursor) {
        const u32 down = min(cursor.tile / schedule.across, schedule.capacity - 1);
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            const int own = 32 * i + lane_id();
            coming[i] = own < ROWS ? slot_of(product.slots, down * BN + first + own) : -1;
        }
    }

    // Of the four from `line` on. A shuffle takes a turn at shared memory from wgmma, so the
    // answers are kept if there is room.
    __device__ int row_to_copy(int line) const {
        return __shfl_sync(0xffffffff, rows[line / 32], line % 32 + lane_id() / 8);
    }

    __device__ void take_slots() {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            rows[i] = coming[i] < 0 ? -1 : coming[i] / product.slots_per_row;
#pragma unroll
        for (int i = 0; i < ROWS; i += 4)
            copied[i / 4] = ROOM_TO_GATHER ? row_to_copy(i) : 0;
    }

    // Eight lanes take each row.
    __device__ void copy_slab(u32 to, int slab) const {
        const u32 pitch = product.k * INPUT_BYTES;
        const u32 chunk = lane_id() % 8;
        const u32 start = 128 * slab + 16 * chunk;
        const char *from = product.a + start;
        asm("" : "+l"(from)); // or it is worked out again for each row
        // Rows that are 8 apart have the same swizzle.
        const u32 line = first + lane_id() / 8;
        const u32 places[2] = {to + line * 128 + (chunk ^ line % 8) * 16,
                               to + line * 128 + (chunk ^ (line + 4) % 8) * 16};
#pragma unroll
        for (int i = 0; i < ROWS; i += 4) {
            int row = ROOM_TO_GATHER ? copied[i / 4] : row_to_copy(i);
            asm volatile("" : "+r"(row)); // or its address would take two registers
            if (row >= 0)
                copy_chunk_async(places[i / 4 % 2] + i * 128, from + (u64)(u32)row * pitch,
                                 start < pitch);
        }
    }

    __device__ void copy_scales(u32 to, int step, int depth) const {
#pragma unroll
        for (int i = 0; i < HELD; i++) {
            if (rows[i] >= 0)
                copy_float_async(to + 4 * (first + 32 * i + lane_id()),
                                 scale_of_row(product.scale_a, rows[i], step, 0, depth));
        }
    }

    __device__ void run(const Problem &problem, const Schedule &schedule, Ring ring) {
        const int depth = (product.k + 127) / 128;
        Schedule::Cursor cursor = schedule.start();
        for (ask_for_slots(schedule, cursor); schedule.has_more(cursor);) {
            const WeightScales weights(problem, schedule.locate(schedule.next(cursor)), depth);
            take_slots();
            ask_for_slots(schedule, cursor);
#pragma unroll 1
            for (int stage = 0; stage < schedule.depth; stage++, ring.advance()) {
                mbarrier_wait(ring.empty(), ring.lap ^ 1);
#pragma unroll 1
                for (int i = 0; i < SLABS; i++) {
                    const int step = min(stage * SLABS + i, depth - 1);
                    copy_slab(ring.y() + i * Y_SLAB, stage * SLABS + i);
                    if (SCALED)
                        copy_scales(ring.scales(i), step, depth);
                    if (SCALED && first == 0)
                        weights.copy(ring.scales(i), step);
                }
                copy_arrive(gathered(ring));
            }
        }
        copy_commit();
        copy_wait<0>();
    }
};

__device__ __forceinline__ void fence_gathered(const Schedule &schedule, Ring ring) {
    for (Schedule::Cursor cursor = schedule.start(); schedule.has_more(cursor);
         schedule.next(cursor)) {
#pragma unroll 1
        for (int stage = 0; stage < schedule.depth; stage++, ring.advance()) {
            mbarrier_wait(gathered(ring), ring.lap);
            fence_async_proxy();
            __syncwarp();
            mbarrier_release<1>(ring.full());
        }
    }
}

extern "C" __global__ void __launch_bounds__(128 * (CONSUMERS + 1), 1)
    grouped_gemm_sm90(const __grid_constant__ TensorMap b, const __grid_constant__ Product product,
                      int stages, int stream_b) {
    extern __shared__ __align__(1024) unsigned char shared[];
    const Ring ring = {uniform(shared_address(shared)), stages};
    const int warp = uniform(threadIdx.x / 32);
    Problem problem = {product.d};
    problem.scale_b = product.scale_b;
    problem.n = product.n;
    problem.stream_b = stream_b;
    problem.slots = product.slots;
    problem.weights = product.weights;
    problem.gated = product.gated;
    const int tile_rows = product.gated ? BM / 2 : BM;
    const Schedule schedule = {product.tiles, (u32)product.tile_capacity,
                               (u32)(product.n + tile_rows - 1) / tile_rows, tile_rows,
                               (product.k + SLABS * SLAB_K - 1) / (SLABS * SLAB_K)};

    if (warp == 0 && elect_one())
        tma_prefetch_map(b);
    if (warp == 1 && elect_one())
        make_barriers<MOST_STAGES>(ring.full(), 16, 2);
    if (warp == 2 && elect_one())
        make_barriers<MOST_STAGES>(ring.empty(), 16, RELEASES);
    if (warp == 3 && elect_one())
        make_barriers<MOST_STAGES>(gathered(ring), 8, 64);
    __syncthreads();

    if (warp < 4) {
        if constexpr (MOVE_REGISTERS)
            registers_release<PRODUCER_REGISTERS>();
        AWAIT_PREDECESSOR();
        if (warp == 0)
            load_weights(b, problem, schedule, ring);
        else if (warp < 3)
            Gatherer{product, (warp - 1) * Gatherer::ROWS}.run(problem, schedule, ring);
        else
            fence_gathered(schedule, ring);
    } else {
        if constexpr (MOVE_REGISTERS)
            registers_acquire<CONSUMER_REGISTERS>();
        Consumer(b, problem, schedule, ring, warp - 4).run(); // it stores without a map
    }
}
