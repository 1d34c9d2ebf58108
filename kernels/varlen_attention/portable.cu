// Attention over packed sequences by cp.async and mma.sync, for sm_80 and later.
//
// Its warps, teams and splits are those of attention/portable.cu. Each block finds its own tile
// from the lengths, and one that has none ends at once. An e4m3 cache stays so in shared memory.
#include "cache.cuh"

constexpr int BLOCK_BYTES = (CACHE_ROW_BYTES + 127) / 128 * BN * 128;

#include "portable_merge.cuh"

MMA_DEFINE(multiply, ELEMENT)

struct Tile {
    const Call &call;
    int token, kv_head, first_row, rows;
    float scale;

    // Rows beyond the tile repeat its last.
    __device__ u32 own_row(int row) const {
        return first_row + min(row, rows - 1);
    }

    // `item` counts the tile's output in fours.
    __device__ void write(char *, u32 item, const Part &part) const {
        if (item >= rows * QUADS)
            return;
        const RowPlace place(call, token, kv_head, first_row + item / QUADS);
        const float all = scale * place.finish(call, part.top, part.total, item % QUADS == 0);
        *(uint2 *)(place.in_o(call) +
                   item % QUADS * 8) = {pack(part.output.x * all, part.output.y * all),
                                        pack(part.output.z * all, part.output.w * all)};
    }
};

// One warp's 16 rows. A word of an e4m3 cache is widened to its bytes 0 and 2, and 1 and 3. So the
// columns of the queries are taken in that order too, and those of the output come out in it.
struct Rows {
    u32 queries[HEAD_DIM / 4];
    float output[HEAD_DIM / 2] = {};
    Softmax softmax;

    // `row` is the first of this thread's two.
    __device__ Rows(const Tile &tile, int row) {
        softmax.reset();
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const RowPlace place(tile.call, tile.token, tile.kv_head, tile.own_row(row + 8 * half));
            const u32 *from = (const u32 *)place.in_q(tile.call);
#pragma unroll
            for (int step = 0; step < HEAD_DIM / 16; step++) {
                u32 *to = &queries[4 * step + half];
                if constexpr (NARROW_CACHE) {
                    const uint2 four = LOAD_INPUT((const uint2 *)from + 4 * step + threadIdx.x % 4);
                    to[0] = __byte_perm(four.x, four.y, 0x5410);
                    to[2] = __byte_perm(four.x, four.y, 0x7632);
                } else {
                    to[0] = LOAD_INPUT(from + 8 * step + threadIdx.x % 4);
                    to[2] = LOAD_INPUT(from + 8 * step + 4 + threadIdx.x % 4);
                }
            }
        }
    }

    __device__ __forceinline__ void score(float (&scores)[BN / 2], u32 keys) const {
        const u32 lane = threadIdx.x % 32;
#pragma unroll
        for (int chunk = 0; chunk < CACHE_ROW_BYTES / 16; chunk += 2) {
#pragma unroll
            for (int key = 0; key < BN; key += 16) {
                u32 words[4]; // two chunks of eight keys, and then of the next eight
                load_matrix(words, keys + slab_offset<BN>(key + lane % 8 + lane / 16 * 8,
                                                          chunk + lane / 8 % 2));
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    float *sums = &scores[key / 2 + i / 2 * 4];
                    if constexpr (NARROW_CACHE) {
                        const u32 wide[2] = {widen_odd_bytes(words[i] << 8),
                                             widen_odd_bytes(words[i])};
                        multiply(sums, &queries[4 * (chunk + i % 2)], wide);
                    } else if (i % 2 == 0) {
                        multiply(sums, &queries[2 * chunk], &words[i]);
                    }
                }
            }
        }
    }

    __device__ __forceinline__ void add_values(const u32 (&weights)[BN / 4], u32 values) {
        const u32 lane = threadIdx.x % 32;
#pragma unroll
        for (int key = 0; key < BN; key += 16) {
#pragma unroll
            for (int chunk = 0; chunk < CACHE_ROW_BYTES / 16; chunk += 2) {
                u32 words[4]; // sixteen keys of a chunk, and then of the next
                load_matrix_transposed(
                    words, values + slab_offset<BN>(key + lane % 16, chunk + lane / 16));
#pragma unroll
                for (int i = 0; i < 2; i++) {
                    const u32 *own = &words[2 * i];
                    if constexpr (NARROW_CACHE) {
                        const u32 even[2] = {widen_odd_bytes(own[0] << 8),
                                             widen_odd_bytes(own[1] << 8)};
                        const u32 odd[2] = {widen_odd_bytes(own[0]), widen_odd_bytes(own[1])};
                        multiply(&output[8 * (chunk + i)], &weights[key / 4], even);
                        multiply(&output[8 * (chunk + i) + 4], &weights[key / 4], odd);
                    } else {
                        multiply(&output[4 * (chunk + i)], &weights[key / 4], own);
                    }
                }
            }
        }
    }

    __device__ __forceinline__ void attend(u32 stage, const Scales &scales,
                                           const KeyRange (&seen)[2], int key) {
        float scores[BN / 2] = {};
        score(scores, stage);
        weigh_visible(scores, softmax, scales, seen, key);
        softmax.rescale(output);
        u32 weights[BN / 4];
        pack_all(weights, scores);
        add_values(weights, stage + BLOCK_BYTES);
    }

    __device__ __forceinline__ void leave_results(int team, int row, int rows) const {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const float total = softmax.total(half);
            if (row + 8 * half >= rows)
                continue;
            float *to = (float *)shared + (team * BM + row + 8 * half) * RESULT_FLOATS;
#pragma unroll
            for (int i = 0; i < HEAD_DIM / 16; i++) {
                const float *sums = &output[8 * i + 2 * half];
                if constexpr (NARROW_CACHE) {
                    ((float4 *)to)[4 * i + threadIdx.x % 4] = {sums[0], sums[4], sums[1], sums[5]};
                } else {
                    ((float2 *)to)[8 * i + threadIdx.x % 4] = {sums[0], sums[1]};
                    ((float2 *)to)[8 * i + 4 + threadIdx.x % 4] = {sums[4], sums[5]};
                }
            }
            if (threadIdx.x % 4 == 0)
                ((float2 *)to)[HEAD_DIM / 2] = {softmax.top[half], total};
        }
    }
};

// A sequence, and a tile's place among its tiles. Each sequence has room for `tiles_each` tiles, or
// if that is 0, for one more than the whole tiles that its rows add to those before them.
__device__ __forceinline__ int2 find_tile(const Call &call, u32 slot, u32 tiles_each) {
    if (tiles_each > 0)
        return {(int)(slot / tiles_each), (int)(slot % tiles_each)};
    auto first_slot = [&](int index) {
        return min((u32)LOAD_INPUT(call.cu_seqlens_q + index), (u32)call.tokens) * call.group / BM +
               index;
    };
    int low = 0;
    for (int high = call.batch; high - low > 1;) {
        const int middle = (low + high) / 2;
        (first_slot(middle) <= slot ? low : high) = middle;
    }
    return {low, (int)(slot - first_slot(low))};
}

// `splits` is a power of two.
extern "C" __global__ void __launch_bounds__(THREADS)
    varlen_attention(const __grid_constant__ Call call, u32 tiles_each, u32 splits,
                     int evict_first) {
    const u32 split = blockIdx.x & (splits - 1);
    const u32 tile_index = blockIdx.x >> (31 - __clz(splits));
    const int kv_head = tile_index % call.kv_heads;
    const int team = threadIdx.x / TEAM;
    const u32 warp = threadIdx.x % TEAM / 32;
    const int row = warp * 16 + threadIdx.x % 32 / 4;
    const u32 ring = shared_address(shared) + team * RING_BYTES;
    const int step = splits * KEY_WARPS * BN;
    const u64 policy = evict_first ? l2_policy(true) : l2_no_policy();
    int key = (split * KEY_WARPS + team) * BN;

    AWAIT_PREDECESSOR();
    const int2 found = find_tile(call, tile_index / call.kv_heads, tiles_each);
    PageWalk<ROW_WARPS> walk(call, found.x, warp, key, step);
    const Sequence sequence(call, found.x);
    const Scales scales = Scales::of(call, kv_head);
    // The last tiles come first: under a causal mask they are the longest.
    const int all_rows = sequence.queries * call.group;
    const int first_row = ((all_rows + BM - 1) / BM - 1 - found.y) * BM;
    if (first_row < 0 || found.y < 0)
        return;
    const bool clustered = MERGE == MERGE_CLUSTER && splits > 1;
    if constexpr (MERGE == MERGE_CLUSTER) {
        if (clustered)
            cluster_arrive_relaxed();
    }
    const Tile tile = {
        call, sequence.token, kv_head, first_row, min(BM, all_rows - first_row), scales.of_values};
    const int diagonal = sequence.keys - sequence.queries;
    const KeyRange keys =
        visible_keys(call, diagonal, first_row, tile.own_row(BM), {0, sequence.keys});
    if (keys.first >= BN) {
        key += keys.first / BN * BN;
        walk = PageWalk<ROW_WARPS>(call, found.x, warp, key, step);
    }

    const Cache k = Cache::keys(call, sequence.place, kv_head);
    const Cache v = Cache::values(call, sequence.place, kv_head);
    auto copy_next = [&](int stage, int first_key) {
        if (first_key < keys.end) {
            walk.share.copy(ring + stage * 2 * BLOCK_BYTES, warp, k, keys, policy);
            walk.share.copy(ring + (stage * 2 + 1) * BLOCK_BYTES, warp, v, keys, policy);
            walk.advance();
        }
        copy_commit();
    };
#pragma unroll
    for (int stage = 0; stage < STAGES - 1; stage++)
        copy_next(stage, key + stage * step);

    Rows rows(tile, row);
    const u32 own[2] = {tile.own_row(row), tile.own_row(row + 8)};
    const KeyRange seen[2] = {visible_keys(call, diagonal, own[0], own[0], keys),
                              visible_keys(call, diagonal, own[1], own[1], keys)};
#pragma unroll 1
    for (int stage = 0; key < keys.end; key += step) {
        copy_wait<STAGES - 2>();
        if constexpr (ROW_WARPS == 1)
            __syncwarp();
        else
            named_barrier_sync(1 + team, TEAM);
        copy_next(stage == 0 ? STAGES - 1 : stage - 1, key + (STAGES - 1) * step);
        rows.attend(ring + stage * 2 * BLOCK_BYTES, scales, seen, key);
        stage = stage + 1 == STAGES ? 0 : stage + 1;
    }

    TRIGGER_IF_LATE();
    copy_wait<0>();
    __syncthreads();
    rows.leave_results(team, row, tile.rows);
    __syncthreads();
    if constexpr (MERGE == MERGE_CLUSTER) {
        if (clustered)
            return merge_in_cluster(nullptr, tile, split, splits);
    }
    for (u32 item = threadIdx.x; item < tile.rows * QUADS; item += THREADS)
        tile.write(nullptr, item, merge_teams(item));
}
