// The warpgroup that claims items and loads their operands. Q comes by cp.async. So do K and V,
// which serves any page size and an e4m3 cache, unless they come by TMA, which is faster.
#pragma once

// Each lane that reads Q frees it for itself. racecheck watches cp.async, and does not see that
// wgmma has ordered a warp's reads before one lane's arrival.
#define LANES_FREE_Q Q_REGISTERS

#include "cache.cuh"
#include "hopper_consume.cuh"
#include "hopper_plan.cuh"

// The producers are at most four items ahead of the one that the consumers are storing.
constexpr int POSTED_ITEMS = 8;
constexpr int PRODUCERS_BARRIER = 8;

__device__ __forceinline__ Item &posted_item(u32 wave) {
    return ((Item *)(shared + V_AT + STAGES * SLABS * KV_SLAB))[wave % POSTED_ITEMS];
}

struct Producer {
    static constexpr int SHARES =
        TMA ? 1 : 4; // of a block; with TMA the warps take its spans in turn
    static constexpr int ARRIVALS = TMA ? 4 : 128; // for a block
    typedef BlockShare<SHARES> Share;

    const TensorMap &k_map, &v_map;
    const Call &call;
    const Work &work;
    const u32 base, warp;
    const u64 policy;
    u32 unwidened = 0, its_barrier = 0; // a block of e4m3 that is on its way; 0 if there is none

    // Of a block of keys or values.
    struct Source {
        Share share;
        KeyRange keys;
        int place, kv_head;

        template <bool VALUES> __device__ Cache cache(const Call &call) const {
            return VALUES ? Cache::values(call, place, kv_head) : Cache::keys(call, place, kv_head);
        }
    };

    // Waits for all but the newest RUNNING copies.
    template <int RUNNING> __device__ __forceinline__ void widen_earlier() {
        if (NARROW_CACHE && unwidened != 0) {
            copy_wait<RUNNING>();
            Share::widen(unwidened, warp);
            mbarrier_arrive(its_barrier);
            unwidened = 0;
        }
    }

    // A span with none of the item's keys is asked for outside the map, which gives zeros. One that
    // has some of them may have NaN beside them, and so goes by cp.async. The mask hides that in a
    // page of K, though.
    template <bool VALUES>
    __device__ __forceinline__ void load_spans(u32 to, u32 full, const Source &from) const {
        constexpr int SPAN = Share::SPAN;
        const Share &share = from.share;
        u32 bytes = 0;
#pragma unroll 1
        for (u32 span = warp; span < Share::SPANS; span += 4) {
            const int key = share.key + span * SPAN;
            const int used = min(key + SPAN, from.keys.end) - max(key, from.keys.first);
            if ((VALUES || PAGE == 0) && used > 0 && used < SPAN) {
                BlockShare<Share::SPANS>{key, share.pages, share.first_lane + (int)span}.copy(
                    to, span, from.template cache<VALUES>(call), from.keys, policy);
                copy_commit();
                copy_wait<0>();
                fence_async_proxy();
                __syncwarp();
                continue;
            }
            const int page = __shfl_sync(0xffffffff, share.pages, share.first_lane + span);
            int4 at = {0, PAGE ? key & (PAGE - 1) : from.place + key, from.kv_head,
                       used > 0 ? page : -1};
            if (elect_one()) {
#pragma unroll
                for (int slab = 0; slab < SLABS; slab++, at.x += 64)
                    tma_load<1>(to + slab * KV_SLAB + span * SPAN * 128, VALUES ? v_map : k_map, at,
                                full, policy);
            }
            bytes += SLABS * SPAN * 128;
        }
        if (elect_one())
            mbarrier_expect(full, bytes);
    }

    template <bool VALUES, typename KvSlot>
    __device__ __forceinline__ void load(KvSlot slot, const Source &from) {
        slot.await_empty();
        if constexpr (TMA)
            return load_spans<VALUES>(slot.data(), slot.full(), from);
        from.share.copy<NARROW_CACHE ? 2 : 1>(slot.data(), warp, from.template cache<VALUES>(call),
                                              from.keys, policy);
        if constexpr (NARROW_CACHE) {
            copy_commit();
            widen_earlier<1>();
            unwidened = slot.data();
            its_barrier = slot.full();
        } else {
            copy_arrive(slot.full());
        }
    }

    // The one plain arrival publishes the posted item.
    __device__ __forceinline__ static void publish(QSlot slot) {
        copy_arrive(slot.full());
        if (threadIdx.x == 0)
            mbarrier_arrive(slot.full());
    }

    // Rows beyond the item become zeros.
    __device__ __forceinline__ void load_queries(QSlot slot, const Item &item) {
        constexpr int ROWS = BM / 4;
        const u32 lane = threadIdx.x % 32;
        auto start_of = [&](u32 row) {
            return (u64)RowPlace(call, item.token, item.kv_head, item.first_row + warp * ROWS + row)
                .in_q(call);
        };
        u64 own = start_of(lane);
        const int rows = item.rows;
        widen_earlier<0>(); // the consumers need it before they free the slot
        slot.await_empty();
#pragma unroll 2
        for (u32 row = lane / 8; row < ROWS; row += 4) {
            if (ROWS > 32 && row / 4 == 8)
                own = start_of(32 + lane);
            const char *from = (const char *)__shfl_sync(0xffffffff, own, row % 32);
#pragma unroll
            for (int first = 0; first < HEAD_DIM / 8; first += 8) {
                const u32 chunk = first + lane % 8;
                if (chunk < HEAD_DIM / 8)
                    copy_async(slot.data() + slab_offset<BM>(warp * ROWS + row, chunk),
                               from + 16 * chunk, warp * ROWS + row < rows, policy);
            }
        }
        publish(slot);
    }

    // The first thread gives `index`.
    __device__ __forceinline__ const Item &post(u32 wave, u32 index) const {
        if (warp == 0) {
            const uint4 *from = (const uint4 *)(work.items + uniform(index));
            if (threadIdx.x < sizeof(Item) / 16)
                ((uint4 *)&posted_item(wave))[threadIdx.x] = __ldcg(from + threadIdx.x);
        }
        named_barrier_sync(PRODUCERS_BARRIER, 128);
        return posted_item(wave);
    }

    // Keys go last block first, and values one block behind them. The next item is claimed as late
    // as its latency allows, so that it goes to the block that is free first.
    __device__ __forceinline__ void run() {
        u32 count = 0;
        Source previous = {};
        QSlot slot = {base, 0};
        for (u32 index = blockIdx.x;; slot.count++) {
            const Item &item = post(slot.count, index);
            if (item.blocks == 0)
                break;
            const KeyRange keys = item.keys;
            const int place = item.place, kv_head = item.kv_head;
            PageWalk<SHARES> walk(call, place, warp % SHARES,
                                  (keys.first / BN + item.blocks - 1) * BN, -BN);
            load_queries(slot, item);
#pragma unroll 1
            for (int block = item.blocks - 1; block >= 0; block--, count++) {
                if (block == 0 && threadIdx.x == 0)
                    index = atomicAdd(work.claimed, 1);
                const Source source = {walk.share, keys, place, kv_head};
                load<false>(KSlot{base, count}, source);
                if (count > 0)
                    load<true>(VSlot{base, count - 1}, previous);
                previous = source;
                walk.advance();
            }
            index += gridDim.x;
        }
        if (count > 0)
            load<true>(VSlot{base, count - 1}, previous);
        TRIGGER_IF_LATE();
        widen_earlier<0>();
        slot.await_empty();
        publish(slot); // the item without blocks, which ends the consumers and needs no queries
        copy_commit();
        copy_wait<0>();
    }
};
