// Attention with an online softmax, written to be read. Each thread has one query, and its block
// walks over the keys and values in tiles. Tensors are [batch, length, heads, HEAD_DIM].
#include <cmath>
#include <cuda_fp16.h>

#ifndef BLOCK_Q
#define BLOCK_Q 64 // queries, and so threads, of a block
#endif

#ifndef BLOCK_KV
#define BLOCK_KV 32 // keys of a tile
#endif

// A causal mask aligns bottom-right: the last query sees every key.
template <int HEAD_DIM, bool CAUSAL>
__global__ void __launch_bounds__(BLOCK_Q)
    attention(const half *Q, const half *K, const half *V, half *O, int q_len, int kv_len,
              int heads, int kv_heads) {
    __shared__ float keys[BLOCK_KV][HEAD_DIM];
    __shared__ float values[BLOCK_KV][HEAD_DIM];

    const int first_query = blockIdx.x * BLOCK_Q;
    const int query = first_query + threadIdx.x;
    const int head = blockIdx.y;
    const int kv_head = head / (heads / kv_heads);
    const size_t batch = blockIdx.z;
    const size_t row = ((batch * q_len + query) * heads + head) * HEAD_DIM;

    // How many keys this query sees, and how many the block's last one does.
    const int visible = CAUSAL ? query + 1 + kv_len - q_len : kv_len;
    const int needed = CAUSAL ? min(first_query + BLOCK_Q + kv_len - q_len, kv_len) : kv_len;

    // A thread past the last query still loads tiles and meets the barriers.
    const float scale = 1.0f / sqrtf(HEAD_DIM);
    float q[HEAD_DIM];
#pragma unroll
    for (int d = 0; d < HEAD_DIM; d++)
        q[d] = query < q_len ? scale * __half2float(Q[row + d]) : 0.0f;

    float maximum = -INFINITY; // of the scores so far
    float total = 0.0f;        // of exp(score - maximum)
    float sum[HEAD_DIM] = {};  // of exp(score - maximum) * value

    for (int first_key = 0; first_key < needed; first_key += BLOCK_KV) {
        const int count = min(BLOCK_KV, needed - first_key);
        for (int i = threadIdx.x; i < count * HEAD_DIM; i += BLOCK_Q) {
            const int j = i / HEAD_DIM;
            const int d = i % HEAD_DIM;
            const size_t at = ((batch * kv_len + first_key + j) * kv_heads + kv_head) * HEAD_DIM;
            keys[j][d] = __half2float(K[at + d]);
            values[j][d] = __half2float(V[at + d]);
        }
        __syncthreads();

#pragma unroll 1
        for (int j = 0; j < min(count, visible - first_key); j++) {
            float score = 0.0f;
#pragma unroll
            for (int d = 0; d < HEAD_DIM; d++)
                score += q[d] * keys[j][d];
            const float new_maximum = fmaxf(maximum, score);
            const float shrink = expf(maximum - new_maximum);
            const float weight = expf(score - new_maximum);
            maximum = new_maximum;
            total = total * shrink + weight;
#pragma unroll
            for (int d = 0; d < HEAD_DIM; d++)
                sum[d] = sum[d] * shrink + weight * values[j][d];
        }
        __syncthreads();
    }

    if (query < q_len) {
        const float inverse = total > 0.0f ? 1.0f / total : 0.0f; // zeros if it saw no key
#pragma unroll
        for (int d = 0; d < HEAD_DIM; d++)
            O[row + d] = __float2half(sum[d] * inverse);
    }
}
