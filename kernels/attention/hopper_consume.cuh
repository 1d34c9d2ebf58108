// The consumers of Hopper's attention kernels, and the shared memory that they read.
//
// Each consumer warpgroup owns 64 rows of a tile. It issues the scores of one block of keys
// together with the values of the block before, and does the softmax while the latter run. That
// pipeline goes on across tiles, so that a short tile costs no filling and draining.
#pragma once

#include "softmax.cuh"
#include "wgmma.cuh"

WGMMA_DEFINE(score_from_shared, BN, ELEMENT)
WGMMA_DEFINE_REGISTER_A(score_from_registers, BN, ELEMENT, "0")
WGMMA_DEFINE_REGISTER_A(weigh_values, HEAD_DIM, ELEMENT, "1")

constexpr int BM = 64 * CONSUMERS;
constexpr int SLABS = (HEAD_DIM + 63) / 64; // a slab's row is 64 values: one 128-byte swizzle
constexpr int Q_SLAB = BM * 128;
constexpr int KV_SLAB = BN * 128;
constexpr int STORE_BYTES = 16 * 128; // each warp stores 16 x 64 values at a time

// Shared memory: barriers, posted tiles, store buffers, and the stages of Q, K and V.
extern __shared__ __align__(1024) unsigned char shared[];
constexpr int TILES_AT = 768;
constexpr int STORES_AT = 1024;
constexpr int Q_AT = STORES_AT + 4 * CONSUMERS * STORE_BUFFERS * STORE_BYTES;
constexpr int K_AT = Q_AT + Q_STAGES * SLABS * Q_SLAB;
constexpr int V_AT = K_AT + STAGES * SLABS * KV_SLAB;

static_assert(V_AT + STAGES * SLABS * KV_SLAB == MANIFEST_SHARED_BYTES,
              "the manifest asks for another amount of shared memory");
static_assert(HEAD_DIM % 16 == 0 && BN % 16 == 0, "whole products");
static_assert(STAGES >= 2, "K is loaded one block ahead of V");

// The use with number `count` of a ring of DEPTH stages.
template <int DEPTH, int BARRIERS_AT, int DATA_AT, int BYTES> struct Slot {
    u32 base;
    u32 count;

    __device__ u32 full() const {
        return base + BARRIERS_AT + 16 * (count % DEPTH);
    }
    __device__ u32 empty() const {
        return full() + 8;
    }
    __device__ u32 data() const {
        return base + DATA_AT + count % DEPTH * BYTES;
    }
    __device__ void await_full() const {
        mbarrier_wait(full(), count / DEPTH % 2);
    }
    __device__ void await_empty() const {
        mbarrier_wait(empty(), count / DEPTH % 2 ^ 1);
    }
    __device__ void expect() const {
        mbarrier_expect(full(), BYTES);
    }
    __device__ void init(u32 readers, u32 writers = 1) const {
        if (count < DEPTH) {
            mbarrier_init(full(), writers);
            mbarrier_init(empty(), readers);
        }
    }
};

typedef Slot<Q_STAGES, 0, Q_AT, SLABS * Q_SLAB> QSlot;
typedef Slot<STAGES, 256, K_AT, SLABS * KV_SLAB> KSlot;
typedef Slot<STAGES, 512, V_AT, SLABS * KV_SLAB> VSlot;

// Puts a slab of a warp's 16 rows into its store buffer, swizzled. Each row has its own scale.
__device__ __forceinline__ void stage_slab(u32 buffer, const float (&output)[HEAD_DIM / 2],
                                           int slab, const float (&scale)[2]) {
    const u32 lane = threadIdx.x % 32;
#pragma unroll
    for (int part = 0; part < 4 && 64 * slab + 16 * part < HEAD_DIM; part++) {
        const float *sum = &output[32 * slab + 8 * part];
        const u32 chunk = (2 * part + lane / 16) ^ lane % 8;
        store_matrix(
            buffer + lane % 16 * 128 + chunk * 16, pack(sum[0] * scale[0], sum[1] * scale[0]),
            pack(sum[2] * scale[1], sum[3] * scale[1]), pack(sum[4] * scale[0], sum[5] * scale[0]),
            pack(sum[6] * scale[1], sum[7] * scale[1]));
    }
}

// `Tiles` says what the consumers work on. Its Tile has the count of its `blocks` of keys, which is
// 0 after the last. With RAGGED there may be no tile at all, or one with few rows. Its functions
// are:
//   take(wave, warp)                              the tile that came with that stage of Q
//   has_rows(tile, consumer)                      only with RAGGED
//   await_keys(k_slot, v_slot)                    waits for K, and perhaps for V; and likewise
//   await_keys(k_slot), await_values(v_slot)      for the first keys and the last values
//   weigh(scores, softmax, tile, block, warp)     masks the scores and turns them into weights
//   store(output, softmax, tile, base, warp)      writes a warp's rows
template <typename Tiles> struct Consumer {
    typedef typename Tiles::Tile Tile;

    const Tiles &tiles;
    const u32 base;
    const int index; // among the consumers
    const int warp;  // among all their warps

    u32 count = 0; // of the blocks whose scores have been issued
    u32 queries[Q_REGISTERS ? HEAD_DIM / 4 : 1];
    float scores[BN / 2];
    u32 weights[BN / 4];
    float output[HEAD_DIM / 2];
    Softmax softmax;

    __device__ Consumer(const Tiles &tiles, u32 base, int warp)
        : tiles(tiles), base(base), index(warp / 4), warp(warp) {
    }

    // With PINGPONG the consumers issue in turn, so that one's softmax runs under the others'
    // products.
    __device__ __forceinline__ void await_turn() const {
        if constexpr (PINGPONG)
            named_barrier_sync(1 + index, 256);
    }

    __device__ __forceinline__ void pass_turn() const {
        if constexpr (PINGPONG)
            named_barrier_arrive(index + 1 == CONSUMERS ? 1 : 2 + index, 256);
    }

    __device__ __forceinline__ Tile take_tile(QSlot slot) {
        slot.await_full();
        Tile tile = tiles.take(slot.count, warp);
        tile.blocks = uniform(tile.blocks);
        if constexpr (Q_REGISTERS) {
            const u32 lane = threadIdx.x % 32;
            const u32 row = slot.data() + (16 * warp + lane % 16) * 128;
#pragma unroll
            for (int step = 0; step < HEAD_DIM / 16; step++) {
                u32 chunk = (step % 4 * 2 + lane / 16) ^ lane % 8;
                load_matrix(&queries[4 * step], row + step / 4 * Q_SLAB + chunk * 16);
            }
        }
        return tile;
    }

    __device__ __forceinline__ void issue_scores(QSlot slot) {
        const u64 q_tile = wgmma_descriptor(slot.data() + index * 64 * 128);
        const u64 k_tile = wgmma_descriptor(KSlot{base, count}.data());
        wgmma_fence();
#pragma unroll
        for (int step = 0; step < HEAD_DIM / 16; step++) {
            const u64 keys = k_tile + (step / 4 * KV_SLAB + step % 4 * 32) / 16;
            if constexpr (Q_REGISTERS)
                score_from_registers(scores, &queries[4 * step], keys, step > 0);
            else
                score_from_shared(scores, q_tile + (step / 4 * Q_SLAB + step % 4 * 32) / 16, keys,
                                  step > 0);
        }
        wgmma_commit();
    }

    // For the block before the one that `count` stands at.
    __device__ __forceinline__ void issue_values(bool accumulate) {
        const VSlot slot = {base, count - 1};
        const u64 v_tile = wgmma_descriptor_transposed(slot.data(), KV_SLAB);
        slot.await_full();
        wgmma_fence();
#pragma unroll
        for (int step = 0; step < BN / 16; step++)
            weigh_values(output, &weights[4 * step], v_tile + step * 16 * 128 / 16,
                         accumulate || step > 0);
        wgmma_commit();
    }

    __device__ __forceinline__ void finish_values() {
        wgmma_wait<0>();
        wgmma_pin(output);
        wgmma_pin(weights);
        mbarrier_release<CLUSTER>(VSlot{base, count - 1}.empty());
    }

    // Once the scores are there: frees their inputs, and turns them into weights.
    template <bool FIRST>
    __device__ __forceinline__ void weigh_scores(QSlot slot, const Tile &tile, int block) {
        wgmma_pin(scores);
        mbarrier_release<CLUSTER>(KSlot{base, count}.empty());
#if LANES_FREE_Q
        if (FIRST)
            mbarrier_arrive(slot.empty());
#else
        if (Q_REGISTERS ? FIRST : block == 0)
            mbarrier_release<1>(slot.empty());
#endif
        tiles.weigh(scores, softmax, tile, block, warp);
    }

    // One turn: the scores of `block`, and the values of the block before.
    template <bool FIRST>
    __device__ __forceinline__ void step(QSlot slot, const Tile &tile, int block, bool accumulate) {
        tiles.await_keys(KSlot{base, count}, VSlot{base, count - 1});
        await_turn();
        issue_scores(slot);
        issue_values(accumulate);
        pass_turn();
        wgmma_wait<OVERLAP ? 1 : 0>();
        weigh_scores<FIRST>(slot, tile, block);
        wgmma_pin(scores);
        // Left alone, ptxas moves the wait for the values above the exponentials, which undoes the
        // overlap. This wait returns at once, as no sum is negative, but it needs them all.
        VSlot{base, count - 1 + (softmax.sum[0] + softmax.sum[1] < 0 ? STAGES : 0)}.await_full();
        finish_values();
        pack_all(weights, scores);
        count++;
    }

    // The turns after a tile's first, for a consumer that has none of its rows.
    __device__ __forceinline__ void sit_out(QSlot slot, int blocks) {
#pragma unroll 1
        for (int block = blocks - 2; block >= 0; block--, count++) {
            KSlot{base, count}.await_full();
            await_turn();
            pass_turn();
            mbarrier_release<CLUSTER>(KSlot{base, count}.empty());
            if (!Q_REGISTERS && block == 0)
                mbarrier_release<1>(slot.empty());
            VSlot{base, count - 1}.await_full();
            mbarrier_release<CLUSTER>(VSlot{base, count - 1}.empty());
        }
    }

    __device__ __forceinline__ void start(const Tile &tile) {
        if (index == CONSUMERS - 1)
            pass_turn();
        const QSlot slot = {base, 0};
        tiles.await_keys(KSlot{base, 0});
        await_turn();
        issue_scores(slot);
        pass_turn();
        wgmma_wait<0>();
        softmax.reset();
        weigh_scores<true>(slot, tile, tile.blocks - 1);
        pack_all(weights, scores);
        count++;
    }

    __device__ __forceinline__ void run() {
        Tile tile = take_tile({base, 0});
        if (Tiles::RAGGED && tile.blocks == 0)
            return;
        start(tile);
        for (u32 wave = 0;; wave++) {
            if constexpr (Tiles::RAGGED) {
                if (!tiles.has_rows(tile, index)) {
                    sit_out({base, wave}, tile.blocks);
                    tile.blocks = 1;
                }
            }
#pragma unroll 1
            for (int block = tile.blocks - 2; block >= 0; block--) {
                step<false>({base, wave}, tile, block, block < tile.blocks - 2);
                softmax.rescale(output);
            }
            const Tile next = take_tile({base, wave + 1});
            if (next.blocks == 0)
                break;
            const Softmax finished = softmax;
            softmax.reset();
            step<true>({base, wave + 1}, next, next.blocks - 1, tile.blocks > 1);
            tiles.store(output, finished, tile, base, warp);
            tile = next;
        }
        tiles.await_values(VSlot{base, count - 1});
        await_turn();
        issue_values(tile.blocks > 1);
        if (index != CONSUMERS - 1)
            pass_turn();
        finish_values();
        tiles.store(output, softmax, tile, base, warp);
    }
};
