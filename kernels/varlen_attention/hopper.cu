// Attention over any mix of sequences on Hopper. hopper.yaml lists the parameters.
//
// Persistent blocks take the items that hopper_plan.cuh lists. The producers of hopper_produce.cuh
// load Q, K and V for the consumers of dense attention. Where a tile is cut into pieces, the warp
// that finishes last merges their results in a fixed order.
#define TUNECTL_SWITCH_INTEGER_MAX 1
#include "hopper_produce.cuh"

// A warp's 16 rows as far as they are known. A thread has two of them.
struct RowTotals {
    float top[2], total[2];
};

// A warp's share of a part: each thread's output in fours, and then its totals.
__device__ __forceinline__ float4 *part_of(const Work &work, int part, int warp) {
    return work.parts + ((u64)part * work.part_warps + warp) * (HEAD_DIM / 8 + 1) * 32 +
           threadIdx.x % 32;
}

// Leaves the results of a piece. True if it is the tile's last to do so.
__device__ __forceinline__ bool leave_piece(const Work &work, const Item &item, int warp,
                                            bool active, const float (&output)[HEAD_DIM / 2],
                                            const RowTotals &rows) {
    float4 *to = part_of(work, item.first_part + item.piece, warp);
    if (active) {
#pragma unroll
        for (int i = 0; i < HEAD_DIM / 2; i += 4)
            __stcg(to + i * 8, {output[i], output[i + 1], output[i + 2], output[i + 3]});
        __stcg(to + HEAD_DIM * 4, {rows.top[0], rows.top[1], rows.total[0], rows.total[1]});
    }
    __threadfence();
    __syncwarp();
    u32 earlier = 0;
    if (threadIdx.x % 32 == 0)
        earlier = atomicAdd(work.arrivals + item.first_part * work.part_warps + warp, 1);
    return uniform(earlier) == item.pieces - 1;
}

__device__ __forceinline__ void merge_pieces(const Work &work, const Item &item, int warp,
                                             float (&output)[HEAD_DIM / 2], RowTotals &rows) {
    __threadfence();
    rows = {{MINUS_INFINITY, MINUS_INFINITY}, {0, 0}};
#pragma unroll 1
    for (int piece = 0; piece < item.pieces; piece++) {
        const float4 *from = part_of(work, item.first_part + piece, warp);
        const float4 totals = __ldcg(from + HEAD_DIM * 4);
        const RowTotals other = {{totals.x, totals.y}, {totals.z, totals.w}};
        float own[2], theirs[2];
#pragma unroll
        for (int row = 0; row < 2; row++) {
            const float raised = fmaxf(rows.top[row], other.top[row]);
            own[row] = exp2_fast(rows.top[row] - finite_top(raised));
            theirs[row] = exp2_fast(other.top[row] - finite_top(raised));
            rows.total[row] = rows.total[row] * own[row] + other.total[row] * theirs[row];
            rows.top[row] = raised;
        }
#pragma unroll
        for (int i = 0; i < HEAD_DIM / 2; i += 4) {
            const float4 four = __ldcg(from + i * 8);
            output[i] = output[i] * own[0] + four.x * theirs[0];
            output[i + 1] = output[i + 1] * own[0] + four.y * theirs[0];
            output[i + 2] = output[i + 2] * own[1] + four.z * theirs[1];
            output[i + 3] = output[i + 3] * own[1] + four.w * theirs[1];
        }
    }
}

struct ListedTiles {
    struct Tile {
        int blocks, first_key;
        u32 wave;
        KeyRange seen[2];
        Scales scales;
    };
    static constexpr bool RAGGED = true;

    const Call &call;
    const Work &work;

    // Rows beyond the item repeat its last.
    __device__ static u32 own_row(const Item &item, int row) {
        return item.first_row + min(row, item.rows - 1);
    }

    __device__ __forceinline__ Tile take(u32 wave, int warp) const {
        const Item &item = posted_item(wave);
        Tile tile = {item.blocks, item.keys.first / BN * BN, wave};
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const u32 row = own_row(item, 16 * warp + threadIdx.x % 32 / 4 + 8 * half);
            tile.seen[half] = visible_keys(call, item.diagonal, row, row, item.keys);
        }
        tile.scales = item.scales;
        if constexpr (TMA)
            fence_async_proxy(); // for Q
        return tile;
    }

    __device__ __forceinline__ bool has_rows(const Tile &tile, int consumer) const {
        return CONSUMERS == 1 || (int)uniform(posted_item(tile.wave).rows) > 64 * consumer;
    }

    // cp.async writes through another proxy than wgmma reads through.
    template <typename Slot, typename... More>
    __device__ __forceinline__ void await_keys(Slot slot, More... more) const {
        slot.await_full();
        if constexpr (!TMA) {
            (more.await_full(), ...);
            fence_async_proxy();
        }
    }

    __device__ __forceinline__ void await_values(VSlot slot) const {
        await_keys(slot);
    }

    __device__ __forceinline__ void weigh(float (&scores)[BN / 2], Softmax &softmax,
                                          const Tile &tile, int block, int) const {
        weigh_visible(scores, softmax, tile.scales, tile.seen, tile.first_key + block * BN);
    }

    __device__ __forceinline__ void store(float (&output)[HEAD_DIM / 2], const Softmax &finished,
                                          const Tile &tile, u32 base, int warp) const {
        const Item &item = posted_item(tile.wave);
        const int left = (int)uniform(item.rows) - 16 * warp; // of its rows, from this warp's on
        if (left <= 0)
            return;
        const int lane = threadIdx.x % 32;
        RowTotals rows = {{finished.top[0], finished.top[1]},
                          {finished.total(0), finished.total(1)}};
        if (uniform(item.pieces) > 1) {
            if (!leave_piece(work, item, warp, lane / 4 < left, output, rows))
                return;
            if (lane / 4 < left)
                merge_pieces(work, item, warp, output, rows);
            __syncwarp();
        }
        float scale[2];
        u64 starts[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const int row = lane / 4 + 8 * half;
            const RowPlace place(call, item.token, item.kv_head, own_row(item, 16 * warp + row));
            scale[half] =
                item.scales.of_values *
                place.finish(call, rows.top[half], rows.total[half], lane % 4 == 0 && row < left);
            starts[half] = (u64)place.in_o(call);
        }
        char *to[4]; // rows lane / 8 + 4 i
#pragma unroll
        for (int i = 0; i < 4; i++)
            to[i] = (char *)__shfl_sync(0xffffffff, starts[i / 2], 4 * (lane / 8 + i % 2 * 4));
        const u32 buffer = base + STORES_AT + warp * STORE_BYTES;
#pragma unroll
        for (int slab = 0; slab < SLABS; slab++) {
            stage_slab(buffer, output, slab, scale);
            __syncwarp();
            const u32 chunk = 8 * slab + lane % 8;
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int row = lane / 8 + 4 * i;
                if (row < left && chunk < HEAD_DIM / 8)
                    store_global(to[i] + 16 * chunk,
                                 load_shared(buffer + slab_offset<16>(row, lane % 8)));
            }
            __syncwarp();
        }
    }
};

constexpr int PRODUCER_REGISTERS = TMA ? 56 : 64;
constexpr int CONSUMER_REGISTERS = CONSUMERS == 3 ? 152 : TMA ? 224 : 216;

extern "C" __global__ void __launch_bounds__(128 * (CONSUMERS + 1), 1)
    varlen_attention(const __grid_constant__ TensorMap k, const __grid_constant__ TensorMap v,
                     const __grid_constant__ Call call, const __grid_constant__ Work work,
                     int evict_first) {
    const u32 base = shared_address(shared);
    const u32 warp = uniform(threadIdx.x / 32);
    if (warp == 0) {
        QSlot{base, threadIdx.x}.init((LANES_FREE_Q ? 128 : 4) * CONSUMERS, 129);
        KSlot{base, threadIdx.x}.init(4 * CONSUMERS, Producer::ARRIVALS);
        VSlot{base, threadIdx.x}.init(4 * CONSUMERS, Producer::ARRIVALS);
        mbarrier_publish();
    }
    if (TMA && warp == 1 && elect_one()) {
        tma_prefetch_map(k);
        tma_prefetch_map(v);
    }
    __syncthreads();
    AWAIT_PREDECESSOR();

    if (warp < 4) {
        if constexpr (CONSUMERS > 1)
            registers_release<PRODUCER_REGISTERS>();
        Producer{k, v, call, work, base, warp, evict_first ? l2_policy(true) : l2_no_policy()}
            .run();
    } else {
        if constexpr (CONSUMERS > 1)
            registers_acquire<CONSUMER_REGISTERS>();
        Consumer<ListedTiles>({call, work}, base, warp - 4).run();
    }
}
