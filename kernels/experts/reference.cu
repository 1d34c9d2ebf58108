// The reference layer of experts. A block takes a token, and works through its picks. With block
// scales it rounds X to e4m3, as every kernel must, but rounds nothing else.
#include "kernels/grouped_gemm/reference.cuh"

constexpr Dtype ACTIVATION = BLOCK_SCALED ? BF16 : INPUT;
constexpr int PART = 2048; // of the inner size, at a time

extern "C" __global__ void __launch_bounds__(1024)
    experts_reference(const void *x, const void *w1, const void *w2, float *y,
                      const float *topk_weights, const int *ids, const float *w1_scale,
                      const float *w2_scale, i64 picks, i64 experts, i64 inner, i64 hidden) {
    __shared__ double gated[PART];
    __shared__ float largest[2048]; // of each 128 values of X
    const i64 token = blockIdx.x, warp = threadIdx.x / 32;
    const Weights first = {w1, w1_scale, 2 * inner, hidden}, second = {w2, w2_scale, hidden, inner};
    auto given = [&](i64 i) { return load_element(x, token * hidden + i, ACTIVATION); };
    for (i64 block = threadIdx.x; block * 128 < hidden; block += blockDim.x) {
        largest[block] = 1e-10f;
        for (i64 i = block * 128; i < min(block * 128 + 128, hidden); i++)
            largest[block] = fmaxf(largest[block], fabsf(given(i)));
    }
    auto input = [&](i64 i) -> double {
        if (!BLOCK_SCALED)
            return given(i);
        const unsigned char narrow = round_to_e4m3(given(i) * 448 / largest[i / 128]);
        return largest[i / 128] * (1.0 / 448) * load_element(&narrow, 0, E4M3);
    };
    for (i64 i = threadIdx.x; i < hidden; i += blockDim.x)
        y[token * hidden + i] = 0;

    for (i64 slot = token * picks; slot < (token + 1) * picks; slot++) {
        const i64 expert = ids[slot];
        for (i64 start = 0; expert >= 0 && expert < experts && start < inner; start += PART) {
            const i64 end = min(start + PART, inner);
            __syncthreads();
            for (i64 row = start + warp; row < end; row += 32) {
                const double value = first.swiglu(expert, row, input);
                if (threadIdx.x % 32 == 0)
                    gated[row - start] = value;
            }
            __syncthreads();
            for (i64 row = warp; row < hidden; row += 32) {
                const double sum =
                    second.times(expert, row, start, end, [&](i64 i) { return gated[i - start]; });
                if (threadIdx.x % 32 == 0)
                    y[token * hidden + row] += topk_weights[slot] * sum;
            }
        }
    }
}
