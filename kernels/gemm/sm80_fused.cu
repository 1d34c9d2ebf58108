// The portable GEMM with fine scales or SwiGLU, for sm_80 and later.
#include "sm80_fused.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    gemm_fused_sm80(const char *a, const char *b, u16 *d, const void *bias, const float *scale_a,
                    const float *scale_b, i64 m, i64 n, i64 k) {
    AWAIT_PREDECESSOR();
    const u32 tiles_m = (m + BM - 1) / BM;
    const i64 first = (i64)(blockIdx.x % tiles_m) * BM;
    make_tile(
        {a, b, scale_a, scale_b, m, n, k, GATED}, blockIdx.x / tiles_m,
        [&](int line) { return first + line < m ? first + line : -1; },
        [&](int line, i64 column, float sum) {
            d[(first + line) * n + column] =
                pack_output(finish(sum, 1, load_bias(bias, column)), 0);
        });
}
