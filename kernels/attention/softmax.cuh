// Online softmax on accumulator fragments, which mma.sync and wgmma lay out alike: a thread's value
// i is in its row (i / 2) % 2, at column 8 * (i / 4) + 2 * (lane % 4) + i % 2.
#pragma once

#include "ptx.cuh"

#if TUNECTL_DTYPE_BF16
#define ELEMENT "bf16"
#define pack pack_bf16
#else
#define ELEMENT "f16"
#define pack pack_f16
#endif

#if TUNECTL_CAUSAL_TRUE
constexpr bool CAUSAL = true;
#else
constexpr bool CAUSAL = false;
#endif

#define MINUS_INFINITY __int_as_float(0xff800000)

// How many of a sequence's keys the query at `position` sees. It may be negative.
__device__ __forceinline__ int keys_seen(int position, int queries, int keys) {
    return CAUSAL ? min(position + 1 + keys - queries, keys) : keys;
}

// A row that has seen no key yet subtracts nothing from its scores, which are all -inf.
__device__ __forceinline__ float finite_top(float top) {
    return top == MINUS_INFINITY ? 0 : top;
}

// Hides the scores from column `seen[row]` on.
template <int COUNT>
__device__ __forceinline__ void mask(float (&scores)[COUNT], int seen_first, int seen_second) {
    const int offset = 2 * (threadIdx.x % 4);
    const int seen[2] = {seen_first - offset, seen_second - offset};
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if (8 * (i / 4) + i % 2 >= seen[i / 2 % 2])
            scores[i] = MINUS_INFINITY;
    }
}

template <int COUNT>
__device__ __forceinline__ void pack_all(u32 (&packed)[COUNT / 2], const float (&values)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT / 2; i++)
        packed[i] = pack(values[2 * i], values[2 * i + 1]);
}

// The state of a thread's two rows. Scores are scaled, and in units of log2.
struct Softmax {
    float top[2]; // what is subtracted from the scores
    float sum[2]; // of this thread's weights
    float shrink[2];
    bool moved; // the last update raised `top`, so earlier output must be scaled by `shrink`

    // `top` may lag the true maximum by this much, so weights reach at most 256. That loses no
    // accuracy, and lets nearly every block skip the shuffles and the scaling of the output.
    static constexpr float LAG = 8;

    __device__ __forceinline__ void reset() {
        top[0] = top[1] = MINUS_INFINITY;
        sum[0] = sum[1] = 0;
    }

    // Turns a block of raw scores into weights.
    template <int COUNT> __device__ __forceinline__ void update(float (&scores)[COUNT]) {
        update(scores, 1.4426950408889634f / sqrtf(HEAD_DIM));
    }

    // `scale` is positive, and turns them into units of log2.
    template <int COUNT>
    __device__ __forceinline__ void update(float (&scores)[COUNT], float scale) {
#if TUNECTL_SWITCH_INTEGER_MAX
        moved = false;
        if (may_move(scores, scale))
#endif
            move(scores, scale);

        const float bias[2] = {-finite_top(top[0]), -finite_top(top[1])};
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            scores[i] = exp2_fast(fmaf(scores[i], scale, bias[i / 2 % 2]));
            sum[i / 2 % 2] += scores[i];
        }
    }

    // Hopper takes the maximum of three integers in one instruction, and of only two floats. Floats
    // that are not negative are in the order of their bits, and zero is a bound for the others.
    template <int COUNT>
    __device__ __forceinline__ bool may_move(const float (&scores)[COUNT], float scale) const {
        int chains[4] = {};
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            chains[i / 2 % 4] = max(chains[i / 2 % 4], __float_as_int(scores[i]));
        const float first = __int_as_float(max(chains[0], chains[2])) * scale;
        const float second = __int_as_float(max(chains[1], chains[3])) * scale;
        return __any_sync(0xffffffff, first > top[0] + LAG || second > top[1] + LAG);
    }

    template <int COUNT>
    __device__ __forceinline__ void move(const float (&scores)[COUNT], float scale) {
        float chains[4] = {scores[0], scores[1], scores[2], scores[3]};
#pragma unroll
        for (int i = 4; i < COUNT; i++)
            chains[i % 4] = fmaxf(chains[i % 4], scores[i]);
        float highest[2] = {fmaxf(chains[0], chains[1]) * scale,
                            fmaxf(chains[2], chains[3]) * scale};

        moved = __any_sync(0xffffffff, highest[0] > top[0] + LAG || highest[1] > top[1] + LAG);
        if (moved) {
#pragma unroll
            for (int row = 0; row < 2; row++) {
                float raised = fmaxf(highest[row], top[row]);
                raised = fmaxf(raised, __shfl_xor_sync(0xffffffff, raised, 1));
                raised = fmaxf(raised, __shfl_xor_sync(0xffffffff, raised, 2));
                shrink[row] = exp2_fast(top[row] - finite_top(raised));
                sum[row] *= shrink[row];
                top[row] = raised;
            }
        }
    }

    template <int COUNT> __device__ __forceinline__ void rescale(float (&output)[COUNT]) const {
        if (!moved)
            return;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            output[i] *= shrink[i / 2 % 2];
    }

    // The sum of a whole row's weights.
    __device__ __forceinline__ float total(int row) const {
        float all = sum[row] + __shfl_xor_sync(0xffffffff, sum[row], 1);
        return all + __shfl_xor_sync(0xffffffff, all, 2);
    }
};

// What to multiply a row's output by. A row with no keys gives zeros.
__device__ __forceinline__ float normaliser(float total) {
    return total > 0 ? __fdividef(1, total) : 0;
}
