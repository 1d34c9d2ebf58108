// The portable grouped GEMM, for sm_80 and later. There is a block for each tile that there may be.
#define ROWS_IN_TILE (WM * WARPS_M)
#include "sort.cuh"

#include "sm80_fused.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    grouped_gemm_sm80(const char *b, const Product product) {
    AWAIT_PREDECESSOR();
    const u32 across = gridDim.x / product.tile_capacity;
    const i64 expert = product.tiles[blockIdx.x / across];
    if (expert < 0)
        return;
    const int *slots = product.slots + blockIdx.x / across * BM;
    const i64 n = product.n, k = product.k;
    const i64 rows = product.gated ? 2 * n : n;
    const float *scale_b = product.scale_b + expert * ((rows + 127) / 128) * ((k + 127) / 128);
    make_tile(
        {product.a, b + expert * rows * k * INPUT_BYTES, product.scale_a, scale_b, 0, n, k,
         product.gated != 0},
        blockIdx.x % across,
        [&](int line) { return slots[line] < 0 ? -1 : (i64)(slots[line] / product.slots_per_row); },
        [&](int line, i64 column, float sum) {
#if TUNECTL_EPILOGUE_WEIGHTED
            sum *= product.weights[slots[line]];
#endif
            ((u16 *)product.d)[slots[line] * n + column] = pack_output(sum, 0);
        });
}
