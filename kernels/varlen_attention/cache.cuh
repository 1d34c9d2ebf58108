// Copies blocks of one head's keys or values to shared memory, from pages of any size or from a
// packed array. There a block is slabs of BN rows of 128 bytes, with the swizzle that wgmma reads.
#pragma once

#include "call.cuh"

constexpr int CACHE_ROW_BYTES = NARROW_CACHE ? HEAD_DIM : 2 * HEAD_DIM;

// Where a row's 16-byte chunk lies in slabs of ROWS rows.
template <int ROWS> __device__ __forceinline__ u32 slab_offset(u32 row, u32 chunk) {
    return chunk / 8 * (ROWS * 128) + row * 128 + (chunk % 8 ^ row % 8) * 16;
}

// The e4m3 values in bytes 1 and 3 as a pair of elements, exactly. NaN becomes a number.
__device__ __forceinline__ u32 widen_odd_bytes(u32 bytes) {
    const u32 signs = bytes & 0x80008000;
#if TUNECTL_DTYPE_BF16
    return multiply_bf16(signs | (bytes >> 4 & 0x07f007f0), 0x7b807b80); // by 2^120
#else
    return multiply_f16(signs | (bytes >> 1 & 0x3f803f80), 0x5c005c00); // by 2^8
#endif
}

// One KV head of K or V.
struct Cache {
    const char *start;
    u32 stride, page_stride;

    __device__ static Cache keys(const Call &call, int place, int kv_head) {
        return {call.k + kv_head * call.k_head_stride + (PAGE ? 0 : (u64)place * call.k_stride),
                call.k_stride, call.k_page_stride};
    }

    __device__ static Cache values(const Call &call, int place, int kv_head) {
        return {call.v + kv_head * call.v_head_stride + (PAGE ? 0 : (u64)place * call.v_stride),
                call.v_stride, call.v_page_stride};
    }
};

// A warp's share of one block, which WARPS warps copy together. Eight lanes take each row.
template <int WARPS> struct BlockShare {
    static constexpr int ROWS = BN / WARPS;
    static constexpr int EVEN = ROWS & -ROWS;
    static constexpr int SPAN = PAGE == 0 ? ROWS : PAGE < EVEN ? PAGE : EVEN; // rows in one page
    static constexpr int SPANS = ROWS / SPAN;
    static_assert(ROWS % 4 == 0 && SPANS <= 32, "the lanes hold the pages of a whole share");

    int key;   // its first
    int pages; // those of its spans are in the lanes from `first_lane` on
    int first_lane;

    // Rows outside `range` become zeros: they may hold NaN, which a weight of zero would let
    // through. With SPREAD 2, every chunk is followed by a free one, for `widen`.
    template <int SPREAD = 1>
    __device__ __forceinline__ void copy(u32 block, u32 warp, const Cache &cache, KeyRange range,
                                         u64 policy) const {
        constexpr int RUN = SPAN > 4 ? SPAN : 4;
        const u32 lane = threadIdx.x % 32;
#pragma unroll
        for (int run = 0; run < ROWS; run += RUN) {
            const u32 first = run + lane / 8;
            const char *from = cache.start + lane % 8 * 16;
            if constexpr (PAGE > 0) {
                const u32 page = __shfl_sync(0xffffffff, pages, first_lane + first / SPAN);
                from += (u64)page * cache.page_stride + (u64)((key + first) % PAGE) * cache.stride;
            } else {
                from += (u64)(key + first) * cache.stride;
            }
#pragma unroll
            for (int i = 0; i < RUN; i += 4, from += 4 * (u64)cache.stride) {
                const bool valid = key + first + i - range.first < (u32)(range.end - range.first);
#pragma unroll
                for (int byte = 0; byte < CACHE_ROW_BYTES; byte += 128) {
                    const u32 chunk = byte / 16 + lane % 8;
                    if (byte + 128 <= CACHE_ROW_BYTES || chunk < CACHE_ROW_BYTES / 16)
                        copy_async(block + slab_offset<BN>(warp * ROWS + first + i, SPREAD * chunk),
                                   from + byte, valid, policy);
                }
            }
        }
    }

    // Turns the e4m3 chunks that this thread has copied into elements, in place.
    __device__ __forceinline__ static void widen(u32 block, u32 warp) {
        const u32 lane = threadIdx.x % 32;
#pragma unroll 2
        for (u32 row = warp * ROWS + lane / 8; row < (warp + 1) * ROWS; row += 4) {
#pragma unroll
            for (u32 chunk = lane % 8; chunk < CACHE_ROW_BYTES / 16; chunk += 8) {
                const u32 at = block + slab_offset<BN>(row, 2 * chunk);
                const uint4 bytes = load_shared(at);
                store_shared(at, widen_eight(bytes.x, bytes.y));
                store_shared(at ^ 16, widen_eight(bytes.z, bytes.w));
            }
        }
    }

  private:
    __device__ __forceinline__ static uint4 widen_eight(u32 first, u32 second) {
        auto pair = [](u32 bytes, u32 picks) {
            return widen_odd_bytes(__byte_perm(bytes, 0, picks));
        };
        return {pair(first, 0x1404), pair(first, 0x3424), pair(second, 0x1404),
                pair(second, 0x3424)};
    }
};

// Walks a warp's shares of blocks that are `step` keys apart. Loads return in order, so a lookup
// for each block would wait behind the copy before it. So the lanes look up many blocks at once,
// and one such round ahead. That needs no length, and what it finds beyond one is never used.
template <int WARPS> struct PageWalk {
    typedef BlockShare<WARPS> Share;
    static constexpr int TURNS = 32 / Share::SPANS;

    const int *table;
    int last_entry, step;
    Share share;
    int later_pages;

    __device__ PageWalk(const Call &call, int place, u32 warp, int first_key, int step)
        : table(call.page_table + (u64)place * call.table_stride), last_entry(call.table_width - 1),
          step(step) {
        const int key = first_key + warp * Share::ROWS;
        share = {key, look_up(key), 0};
        later_pages = look_up(key + TURNS * step);
    }

    __device__ __forceinline__ void advance() {
        share.key += step;
        share.first_lane += Share::SPANS;
        if (PAGE > 0 && share.first_lane == TURNS * Share::SPANS) {
            share = {share.key, later_pages, 0};
            later_pages = look_up(share.key + TURNS * step);
        }
    }

  private:
    __device__ __forceinline__ int look_up(int first_key) const {
        const int lane = threadIdx.x % 32;
        const int key = first_key + lane / Share::SPANS * step + lane % Share::SPANS * Share::SPAN;
        if constexpr (PAGE > 0)
            return LOAD_INPUT(table + min(max(key, 0) / PAGE, last_entry));
        else
            return 0;
    }
};
