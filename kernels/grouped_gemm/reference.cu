// The reference grouped GEMM. A block takes a slot, and each of its warps one element at a time.
#include "reference.cuh"

extern "C" __global__ void __launch_bounds__(256)
    grouped_gemm_reference(const void *a, const void *b, float *d, const int *ids,
                           const float *topk_weights, const float *scale_a, const float *scale_b,
                           i64 slots_per_row, i64 experts, i64 n, i64 k) {
    const i64 slot = blockIdx.x, row = slot / slots_per_row, expert = ids[slot];
    const Weights weights = {b, scale_b, SWIGLU ? 2 * n : n, k};
    auto input = [&](i64 i) {
        const double scale = BLOCK_SCALED ? scale_a[row * ((k + 127) / 128) + i / 128] : 1;
        return scale * load_element(a, row * k + i, INPUT);
    };
    for (i64 column = blockIdx.y * 8 + threadIdx.x / 32; column < n; column += gridDim.y * 8) {
        double sum = 0;
        if (expert >= 0 && expert < experts)
            sum = SWIGLU ? weights.swiglu(expert, column, input)
                         : weights.times(expert, column, 0, k, input);
        if (threadIdx.x % 32 == 0)
            d[slot * n + column] = WEIGHTED ? sum * topk_weights[slot] : sum;
    }
}
