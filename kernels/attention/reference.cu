// The reference attention: any size, type and form, summed in f64 and written as f32. The range of
// f64 holds exp(score) for the data that is checked on, so there is no running maximum.
#include "reference_tile.cuh"

// Counts vectors of head_dim elements, in an array of sequences or pages of `length` positions.
__device__ i64 vector_index(i64 outer, i64 position, i64 length, i64 head, i64 heads) {
    return HEADS_FIRST ? (outer * heads + head) * length + position
                       : (outer * length + position) * heads + head;
}

__device__ i64 key_index(const int *pages, i64 batch, i64 key, i64 kv_len, i64 head, i64 heads) {
#if PAGE_SIZE
    const i64 page = pages[batch * ((kv_len + PAGE_SIZE - 1) / PAGE_SIZE) + key / PAGE_SIZE];
    return vector_index(page, key % PAGE_SIZE, PAGE_SIZE, head, heads);
#else
    return vector_index(batch, key, kv_len, head, heads);
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS)
    attention_reference(const void *q, const void *k, const void *v, float *o, const int *lengths,
                        const int *pages, i64 q_len, i64 kv_len, i64 heads, i64 kv_heads,
                        i64 head_dim) {
    __shared__ Shared shared;
    __shared__ i64 visible[TILE]; // the number of keys that each row sees
    const i64 group = heads / kv_heads;
    const i64 tiles = (q_len * group + TILE - 1) / TILE;
    const i64 row0 = blockIdx.x % tiles * TILE;
    const i64 kv_head = blockIdx.x / tiles % kv_heads;
    const i64 batch = blockIdx.x / (tiles * kv_heads);
    const i64 length = HAS_LENGTHS ? lengths[batch] : kv_len;
    const int y = threadIdx.x / 16, x = threadIdx.x % 16;
    if (threadIdx.x < TILE) {
        const i64 query = (row0 + threadIdx.x) / group;
        const i64 head = kv_head * group + (row0 + threadIdx.x) % group;
        shared.query_starts[threadIdx.x] =
            query < q_len ? vector_index(batch, query, q_len, head, heads) * head_dim : NOWHERE;
        visible[threadIdx.x] = CAUSAL ? min(length, length - q_len + query + 1) : length;
    }
    __syncthreads();

    const double scale = 1 / sqrt((double)head_dim);
    double sums[4][8] = {}, totals[4] = {};
    for (i64 key0 = 0; key0 < visible[TILE - 1]; key0 += TILE) {
        if (threadIdx.x < TILE) {
            const i64 key = key0 + threadIdx.x;
            shared.key_starts[threadIdx.x] = shared.value_starts[threadIdx.x] =
                key < length ? key_index(pages, batch, key, kv_len, kv_head, kv_heads) * head_dim
                             : NOWHERE;
        }
        __syncthreads();
        double scores[4][4] = {};
        add_scores(scores, shared, q, k, head_dim, INPUT);
#pragma unroll
        for (int j = 0; j < 4; j++) {
            for (int i = 0; i < 4; i++) {
                const bool seen = key0 + x + 16 * j < visible[y + 16 * i];
                shared.weights[x][y + 16 * i] = seen ? exp(scale * scores[i][j]) : 0;
            }
            add_values(sums, totals, shared, v, 16 * j, head_dim, INPUT);
        }
    }

#pragma unroll
    for (int i = 0; i < 4; i++) {
        const i64 start = shared.query_starts[y + 16 * i];
        const double share = totals[i] == 0 ? 0 : 1 / totals[i];
        for (int j = 0; j < 8; j++) {
            const i64 column = (i64)blockIdx.y * WIDTH + x + 16 * j;
            if (start != NOWHERE && column < head_dim)
                o[start + column] = sums[i][j] * share;
        }
    }
}
