// The reference: summed in f64 and written as f32. It shares no indexing with the built-in kernels,
// and its strides count elements. Any scale is allowed, so it keeps a running maximum.
#include "reference_tile.cuh"

constexpr Dtype CACHED = NARROW_CACHE ? E4M3 : INPUT;

struct Strides {
    i64 q, q_head, o, o_head, k, k_head, k_page, v, v_head, v_page, table, descale;
};

struct Sizes {
    i64 tokens, heads, kv_heads, head_dim, window;
    float scale, softcap;
};

// Of the 16 threads that share a row.
__device__ double row_maximum(double value) {
    for (int distance = 1; distance < 16; distance *= 2)
        value = fmax(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}

// blockIdx.x is the tile and the KV head, and blockIdx.z the sequence.
extern "C" __global__ void __launch_bounds__(THREADS)
    varlen_attention_reference(const void *q, const void *k, const void *v, float *o,
                               const int *cu_seqlens_q, const int *seqused_k, const int *page_table,
                               const int *cu_seqlens_k, const void *sinks, const float *k_descale,
                               const float *v_descale, float *lse, Strides strides, Sizes sizes) {
    __shared__ Shared shared;
    const i64 group = sizes.heads / sizes.kv_heads;
    const i64 sequence = blockIdx.z, kv_head = blockIdx.x % sizes.kv_heads;
    const i64 row0 = blockIdx.x / sizes.kv_heads * TILE;
    const i64 token0 = cu_seqlens_q[sequence], queries = cu_seqlens_q[sequence + 1] - token0;
    const i64 keys =
        PAGE ? seqused_k[sequence] : cu_seqlens_k[sequence + 1] - cu_seqlens_k[sequence];
    if (row0 >= queries * group)
        return;
    auto token_of = [&](i64 row) { return token0 + (row0 + row) / group; };
    auto head_of = [&](i64 row) { return kv_head * group + (row0 + row) % group; };
    auto own_key = [&](i64 row) { return (row0 + row) / group + keys - queries; };
    if (threadIdx.x < TILE)
        shared.query_starts[threadIdx.x] =
            row0 + threadIdx.x < queries * group
                ? token_of(threadIdx.x) * strides.q + head_of(threadIdx.x) * strides.q_head
                : NOWHERE;

    const int y = threadIdx.x / 16, x = threadIdx.x % 16;
    auto descale = [&](const float *all) {
        return NARROW_CACHE && all ? (double)all[kv_head * strides.descale] : 1;
    };
    const double scale =
        (sizes.scale > 0 ? sizes.scale : 1 / sqrt((double)sizes.head_dim)) * descale(k_descale);
    const double none = -__longlong_as_double(0x7ffll << 52);
    double sums[4][8] = {}, totals[4] = {}, tops[4];
    for (int i = 0; i < 4; i++) {
        tops[i] = sinks ? load_element(sinks, head_of(y + 16 * i), INPUT) : none;
        totals[i] = sinks ? 1 : 0;
    }
    const i64 first = max(own_key(0) - sizes.window + 1, 0ll);
    const i64 end = min(own_key(TILE - 1) + (CAUSAL ? 1 : sizes.window), keys);
    for (i64 key0 = first; key0 < end; key0 += TILE) {
        if (threadIdx.x < TILE) {
            const i64 key = key0 + threadIdx.x;
            i64 page = 0, slot = 0;
#if PAGE
            page = key < end ? page_table[sequence * strides.table + key / PAGE] : 0;
            slot = key % PAGE;
#else
            slot = cu_seqlens_k[sequence] + key;
#endif
            shared.key_starts[threadIdx.x] =
                key < end ? page * strides.k_page + slot * strides.k + kv_head * strides.k_head
                          : NOWHERE;
            shared.value_starts[threadIdx.x] =
                key < end ? page * strides.v_page + slot * strides.v + kv_head * strides.v_head
                          : NOWHERE;
        }
        __syncthreads();
        double logits[4][4] = {};
        add_scores(logits, shared, q, k, sizes.head_dim, CACHED);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const i64 own = own_key(y + 16 * i);
            double top = tops[i];
            for (int j = 0; j < 4; j++) {
                const i64 key = key0 + x + 16 * j;
                double logit = scale * logits[i][j];
                if (sizes.softcap > 0)
                    logit = sizes.softcap * tanh(logit / sizes.softcap);
                const bool seen = key < keys && own - key < sizes.window &&
                                  key - own < (CAUSAL ? 1 : sizes.window);
                logits[i][j] = seen ? logit : none;
                top = fmax(top, logits[i][j]);
            }
            top = row_maximum(top);
            const double shrink = top == tops[i] ? 1 : exp(tops[i] - top);
            totals[i] *= shrink;
            for (int j = 0; j < 8; j++)
                sums[i][j] *= shrink;
            tops[i] = top;
        }
#pragma unroll
        for (int j = 0; j < 4; j++) {
            for (int i = 0; i < 4; i++)
                shared.weights[x][y + 16 * i] =
                    logits[i][j] == none ? 0 : exp(logits[i][j] - tops[i]);
            add_values(sums, totals, shared, v, 16 * j, sizes.head_dim, CACHED);
        }
    }

#pragma unroll
    for (int i = 0; i < 4; i++) {
        const i64 row = y + 16 * i;
        if (row0 + row >= queries * group)
            continue;
        const double share = totals[i] == 0 ? 0 : descale(v_descale) / totals[i];
        for (int j = 0; j < 8; j++) {
            const i64 column = (i64)blockIdx.y * WIDTH + x + 16 * j;
            if (column < sizes.head_dim)
                o[token_of(row) * strides.o + head_of(row) * strides.o_head + column] =
                    sums[i][j] * share;
        }
        if (lse && x == 0)
            lse[head_of(row) * sizes.tokens + token_of(row)] = tops[i] + log(totals[i]);
    }
}
