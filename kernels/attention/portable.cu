// Attention by cp.async and mma.sync, for sm_80 and later. Three manifests describe it.
//
// The query heads that share a KV head are packed as rows, 16 to a warp, so that one query of each
// reads the keys once. ROW_WARPS warps make a team, which streams blocks of keys through a ring of
// its own. The keys are dealt, block by block, to the KEY_WARPS teams of each of `splits` thread
// blocks, and their partial results are merged in a fixed order:
//   MERGE_NONE       there is one split;
//   MERGE_CLUSTER    the splits form a cluster, and send each other their parts (sm_90);
//   MERGE_WORKSPACE  they leave them in the workspace, for a second kernel.
#include "keys.cuh"
#include "portable_teams.cuh"

MMA_DEFINE(multiply, ELEMENT)

#if TUNECTL_VARLEN_TRUE
constexpr bool HAS_LENGTHS = true;
#else
constexpr bool HAS_LENGTHS = PAGE > 0;
#endif

// The order of constants is a part of the code hash.
#include "portable_merge.cuh"

// Up to BM packed rows of one KV head. Row r is position r / group of the group's head r % group.
struct Tile {
    int queries, heads, group;
    int batch, kv_head, first_row, rows;

    // The last tiles come first: under a causal mask they are the longest.
    __device__ Tile(u32 index, int queries, int kv_heads, int group)
        : queries(queries), heads(kv_heads * group), group(group) {
        const u32 tiles = (queries * group + BM - 1) / BM;
        kv_head = index % kv_heads;
        index /= kv_heads;
        batch = index / tiles;
        first_row = (tiles - 1 - index % tiles) * BM;
        rows = min(BM, queries * group - first_row);
    }

    __device__ int position(int row) const {
        return (u32)(first_row + row) / group;
    }

    // Of the row in Q or O, in bytes.
    __device__ u64 offset(int row) const {
        const int at = position(row);
        const int head = kv_head * group + first_row + row - at * group;
        return ROW_BYTES * (HEADS_INNER ? ((u64)batch * queries + at) * heads + head
                                        : ((u64)batch * heads + head) * queries + at);
    }

    // `item` counts the tile's output in fours.
    __device__ void write(char *o, u32 item, const Part &part) const {
        const float scale = normaliser(part.total);
        *(uint2 *)(o + offset(item / QUADS) +
                   item % QUADS * 8) = {pack(part.output.x * scale, part.output.y * scale),
                                        pack(part.output.z * scale, part.output.w * scale)};
    }
};

// One warp's 16 rows.
struct Rows {
    u32 queries[HEAD_DIM / 4];
    float output[HEAD_DIM / 2] = {};
    Softmax softmax;

    // `row` is the first of this thread's two. Those beyond the tile repeat its last.
    __device__ Rows(const char *q, const Tile &tile, int row) {
        softmax.reset();
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const u32 *from = (const u32 *)(q + tile.offset(min(row + 8 * half, tile.rows - 1)));
#pragma unroll
            for (int i = 0; i < HEAD_DIM / 8; i++)
                queries[2 * i + half] = LOAD_INPUT(from + 4 * i + threadIdx.x % 4);
        }
    }

    __device__ __forceinline__ void attend(u32 stage, int seen_first, int seen_second) {
        const u32 lane = threadIdx.x % 32;
        float scores[BN / 2] = {};
        u32 pair[4]; // two blocks of 16 x 8
#pragma unroll
        for (int step = 0; step < HEAD_DIM / 16; step++) {
#pragma unroll
            for (int key = 0; key < BN; key += 16) {
                load_matrix(pair, stage + chunk_offset(key + lane % 8 + lane / 16 * 8,
                                                       2 * step + lane / 8 % 2));
                multiply(&scores[key / 2], &queries[4 * step], &pair[0]);
                multiply(&scores[key / 2 + 4], &queries[4 * step], &pair[2]);
            }
        }
        if (__any_sync(0xffffffff, seen_first < BN))
            mask(scores, seen_first, seen_second);
        softmax.update(scores);
        softmax.rescale(output);
        u32 weights[BN / 4];
        pack_all(weights, scores);
#pragma unroll
        for (int key = 0; key < BN; key += 16) {
#pragma unroll
            for (int step = 0; step < HEAD_DIM / 16; step++) {
                load_matrix_transposed(pair,
                                       stage + BLOCK_BYTES +
                                           chunk_offset(key + lane % 16, 2 * step + lane / 16));
                multiply(&output[8 * step], &weights[key / 4], &pair[0]);
                multiply(&output[8 * step + 4], &weights[key / 4], &pair[2]);
            }
        }
    }

    __device__ __forceinline__ void leave_results(int team, int row, int rows) const {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const float total = softmax.total(half);
            if (row + 8 * half >= rows)
                continue;
            float2 *to = (float2 *)shared + (team * BM + row + 8 * half) * (RESULT_FLOATS / 2);
#pragma unroll
            for (int i = 0; i < HEAD_DIM / 8; i++)
                to[4 * i + threadIdx.x % 4] = {output[4 * i + 2 * half],
                                               output[4 * i + 2 * half + 1]};
            if (threadIdx.x % 4 == 0)
                to[HEAD_DIM / 2] = {softmax.top[half], total};
        }
    }
};

// `splits` is a power of two. In the workspace each tile has room for `tile_items` items.
extern "C" __global__ void __launch_bounds__(THREADS)
    attention(const char *q, const char *k, const char *v, char *o, const int *lengths,
              const int *page_table, Part *workspace, int queries, int kv_len, int kv_heads,
              int group, u32 splits, u32 tile_items, int evict_first) {
    const bool clustered = MERGE == MERGE_CLUSTER && splits > 1;
    if constexpr (MERGE == MERGE_CLUSTER) {
        if (clustered)
            cluster_arrive_relaxed();
    }
    const u32 split = blockIdx.x & (splits - 1);
    const u32 tile_index = blockIdx.x >> (31 - __clz(splits));
    const Tile tile(tile_index, queries, kv_heads, group);
    const int team = threadIdx.x / TEAM;
    const int row = threadIdx.x % TEAM / 32 * 16 + threadIdx.x % 32 / 4;
    const u32 ring = shared_address(shared) + team * RING_BYTES;
    const int stride = splits * KEY_WARPS * BN;
    const int first_key = (split * KEY_WARPS + team) * BN;

    typedef KeyLoader<TEAM> Loader;
    const Loader loader(k, v, page_table, tile.batch, tile.kv_head, kv_heads, kv_len,
                        threadIdx.x % TEAM, evict_first);
    AWAIT_PREDECESSOR();
    Loader::Pages pages = loader.look_up(first_key, stride);
    const int length = HAS_LENGTHS ? min(max(LOAD_INPUT(lengths + tile.batch), 0), kv_len) : kv_len;
    const int end = keys_seen(tile.position(tile.rows - 1), queries, length);
#pragma unroll
    for (int stage = 0; stage < STAGES - 1; stage++) {
        loader.copy(ring + stage * 2 * BLOCK_BYTES, first_key + stage * stride, end, pages, stage);
        copy_commit();
    }

    Rows rows(q, tile, row);
    const int seen[2] = {keys_seen(tile.position(row), queries, length),
                         keys_seen(tile.position(row + 8), queries, length)};
    u32 turn = STAGES - 1; // of the next copy, among those that `pages` is for
    int stage = 0;
#pragma unroll 1
    for (int key = first_key; key < end; key += stride) {
        copy_wait<STAGES - 2>();
        if constexpr (ROW_WARPS == 1)
            __syncwarp();
        else
            named_barrier_sync(1 + team, TEAM);
        const int later = key + (STAGES - 1) * stride;
        if (later < end)
            loader.copy(ring + (stage == 0 ? STAGES - 1 : stage - 1) * 2 * BLOCK_BYTES, later, end,
                        pages, turn);
        copy_commit();
        turn = (turn + 1) % 32;
        if (turn == 0)
            pages = loader.look_up(later + stride, stride);
        rows.attend(ring + stage * 2 * BLOCK_BYTES, seen[0] - key, seen[1] - key);
        stage = stage + 1 == STAGES ? 0 : stage + 1;
    }

    TRIGGER_IF_LATE();
    copy_wait<0>();
    __syncthreads();
    rows.leave_results(team, row, tile.rows);
    __syncthreads();
    if constexpr (MERGE == MERGE_CLUSTER) {
        if (clustered)
            return merge_in_cluster(o, tile, split, splits);
    }
    for (u32 item = threadIdx.x; item < tile.rows * QUADS; item += THREADS) {
        if constexpr (MERGE == MERGE_WORKSPACE)
            workspace[((u64)tile_index * tile_items + item) * splits + split] = merge_teams(item);
        else
            tile.write(o, item, merge_teams(item));
    }
}

#if MERGE == 2
// The second kernel of MERGE_WORKSPACE. blockIdx.x is the tile, and `lanes` threads take each item.
extern "C" __global__ void attention_merge(char *o, const Part *workspace, int queries,
                                           int kv_heads, int group, u32 splits, u32 tile_items) {
    const Tile tile(blockIdx.x, queries, kv_heads, group);
    const u32 lanes = min(splits, 32u);
    const u32 item = (blockIdx.y * blockDim.x + threadIdx.x) / lanes;
    const bool active = item < tile.rows * QUADS;
    const Part *parts = workspace + ((u64)blockIdx.x * tile_items + item) * splits;
    AWAIT_PREDECESSOR();
    TRIGGER_IF_LATE();
    const Part merged = merge_splits(parts, splits, lanes, active);
    if (active && (threadIdx.x & (lanes - 1)) == 0)
        tile.write(o, item, merged);
}
#endif
