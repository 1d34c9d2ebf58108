// Attention over many queries on Hopper. hopper_prefill.yaml lists the parameters.
//
// Persistent blocks walk over tiles of queries, longest first. One producer thread loads Q, K and V
// by TMA, for the consumers of hopper_consume.cuh. The blocks of a cluster take heads that share
// their keys, and each loads a part of K and V for all.
#include "dependent_launch.cuh"
#include "hopper_consume.cuh"

struct alignas(16) Tile {
    int query, head, batch;
    int blocks; // of keys; 0 if there is no such tile
};

// The producer posts each tile with its queries, which spares the consumers the divisions.
__device__ __forceinline__ Tile &posted_tile(u32 wave) {
    return ((Tile *)(shared + TILES_AT))[wave % Q_STAGES];
}

// Heads are taken in sections whose K and V fit L2. Within one, tiles come longest first, and every
// other wave is dealt backwards, which evens out the blocks' loads without a shared counter.
struct Schedule {
    int queries, keys;
    u32 heads, group, batches;
    u32 section; // in clusters' worth of heads

    __device__ Tile tile(u32 wave) const {
        const u32 clusters = gridDim.x / CLUSTER;
        const u32 own = blockIdx.x / CLUSTER;
        const u32 tiles = (queries + BM - 1) / BM;
        const u32 columns = batches * (heads / CLUSTER);
        u32 index = wave * clusters + (wave % 2 ? clusters - 1 - own : own);
        if (index >= tiles * columns)
            return {};
        u32 first = index / (section * tiles) * section;
        u32 width = min(section, columns - first);
        index -= first * tiles;
        u32 head = (first + index % width) * CLUSTER + blockIdx.x % CLUSTER;
        int query = (tiles - 1 - index / width) * BM;
        // A tile that sees no key still takes one block, all masked, and so writes its zeros.
        int seen = max(keys_seen(query + BM - 1, queries, keys), 1);
        return {query, (int)(head % heads), (int)(head / heads), (seen + BN - 1) / BN};
    }
};

template <typename KvSlot>
__device__ __forceinline__ void load_keys(const TensorMap &map, KvSlot slot, int4 at) {
    const int part = blockIdx.x % CLUSTER * (BN / CLUSTER);
    slot.await_empty();
    slot.expect();
#pragma unroll
    for (int slab = 0; slab < SLABS; slab++) {
        tma_load<CLUSTER>(slot.data() + slab * KV_SLAB + part * 128, map,
                          {slab * 64, at.y + part, at.z, at.w}, slot.full(), l2_policy(false));
    }
}

// Keys go last block first, since that is where the mask is.
__device__ __forceinline__ void produce(const TensorMap &q, const TensorMap &k, const TensorMap &v,
                                        u32 base, const Schedule &schedule) {
    u32 count = 0;
    int4 previous = {};
    QSlot slot = {base, 0};
    for (Tile tile = schedule.tile(0); tile.blocks > 0; tile = schedule.tile(++slot.count)) {
        slot.await_empty();
        posted_tile(slot.count) = tile;
        slot.expect();
#pragma unroll
        for (int slab = 0; slab < SLABS; slab++) {
            tma_load<1>(slot.data() + slab * Q_SLAB, q,
                        {slab * 64, tile.query, tile.head, tile.batch}, slot.full(),
                        l2_policy(true));
        }
        const int kv_head = tile.head / schedule.group;
#pragma unroll 1
        for (int block = tile.blocks - 1; block >= 0; block--, count++) {
            const int4 at = {0, block * BN, kv_head, tile.batch};
            load_keys(k, KSlot{base, count}, at);
            if (count > 0)
                load_keys(v, VSlot{base, count - 1}, previous);
            previous = at;
        }
    }
    load_keys(v, VSlot{base, count - 1}, previous);
    TRIGGER_IF_LATE();
    slot.await_empty();
    posted_tile(slot.count) = {};
    mbarrier_arrive(slot.full());

    // Other blocks arrive at this one's barriers, so it must outlive their last arrival.
    if constexpr (CLUSTER > 1)
        VSlot{base, count - 1 + STAGES}.await_empty();
}

struct DenseTiles {
    typedef ::Tile Tile;
    enum {
        RAGGED = false
    };

    const TensorMap &o;
    const Schedule &schedule;

    __device__ __forceinline__ Tile take(u32 wave, int) const {
        return posted_tile(wave);
    }

    __device__ __forceinline__ void await_keys(KSlot keys, VSlot = {}) const {
        keys.await_full();
    }

    __device__ __forceinline__ void await_values(VSlot) const {
    }

    __device__ __forceinline__ void weigh(float (&scores)[BN / 2], Softmax &softmax,
                                          const Tile &tile, int block, int warp) const {
        const int query = tile.query + 16 * warp;
        const int key = block * BN;
        if (keys_seen(query, schedule.queries, schedule.keys) < key + BN) {
            const int own = query + threadIdx.x % 32 / 4;
            mask(scores, keys_seen(own, schedule.queries, schedule.keys) - key,
                 keys_seen(own + 8, schedule.queries, schedule.keys) - key);
        }
        softmax.update(scores);
    }

    __device__ __forceinline__ void store(const float (&output)[HEAD_DIM / 2],
                                          const Softmax &finished, const Tile &tile, u32 base,
                                          int warp) const {
        const u32 lane = threadIdx.x % 32;
        const float scale[2] = {normaliser(finished.total(0)), normaliser(finished.total(1))};
#pragma unroll
        for (int slab = 0; slab < SLABS; slab++) {
            const u32 buffer =
                base + STORES_AT + (warp * STORE_BUFFERS + slab % STORE_BUFFERS) * STORE_BYTES;
            if (lane == 0)
                tma_store_wait<STORE_BUFFERS - 1>();
            __syncwarp();
            stage_slab(buffer, output, slab, scale);
            fence_async_proxy();
            __syncwarp();
            if (lane == 0)
                tma_store(o, buffer, {slab * 64, tile.query + 16 * warp, tile.head, tile.batch});
        }
    }
};

extern "C" __global__ void __launch_bounds__(128 * (CONSUMERS + 1), 1)
    attention_prefill(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
                      const __grid_constant__ TensorMap v, const __grid_constant__ TensorMap o,
                      int queries, int keys, u32 heads, u32 group, u32 batches, u32 section) {
    const u32 base = shared_address(shared);
    const Schedule schedule = {queries, keys, heads, group, batches, section};
    const int warp = uniform(threadIdx.x / 32);

    if (warp == 1 && elect_one()) {
        tma_prefetch_map(q);
        tma_prefetch_map(k);
        tma_prefetch_map(v);
        tma_prefetch_map(o);
    }
    if (warp == 0) {
        QSlot{base, threadIdx.x}.init(4 * CONSUMERS);
        KSlot{base, threadIdx.x}.init(4 * CONSUMERS * CLUSTER);
        VSlot{base, threadIdx.x}.init(4 * CONSUMERS * CLUSTER);
        mbarrier_publish();
    }
    __syncthreads();
    if constexpr (CLUSTER > 1)
        cluster_sync();
    AWAIT_PREDECESSOR();

    if (warp < 4) {
        registers_release<CONSUMERS == 2 ? 40 : 32>();
        if (warp == 0 && elect_one())
            produce(q, k, v, base, schedule);
    } else {
        registers_acquire<CONSUMERS == 2 ? 232 : 160>();
        Consumer<DenseTiles>({o, schedule}, base, warp - 4).run();
        if (threadIdx.x % 32 == 0)
            tma_store_wait<0>();
    }
}
