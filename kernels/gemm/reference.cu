// The reference GEMM: any size, type, layout and epilogue, summed in f64 and written as f32.
// A block of 16 x 16 threads makes a 64 x 64 tile.
#include "element.cuh"

#if TUNECTL_DTYPE_BF16_F32
constexpr Dtype INPUT = BF16, BIAS = F32;
#elif TUNECTL_DTYPE_F16_F32
constexpr Dtype INPUT = F16, BIAS = F32;
#else
constexpr Dtype BIAS = INPUT == E4M3 ? BF16 : INPUT;
#endif

#if TUNECTL_LAYOUT_NT || TUNECTL_LAYOUT_NN
constexpr bool A_K_INNERMOST = true;
#else
constexpr bool A_K_INNERMOST = false;
#endif

#if TUNECTL_LAYOUT_NT || TUNECTL_LAYOUT_TT
constexpr bool B_K_INNERMOST = true;
#else
constexpr bool B_K_INNERMOST = false;
#endif

typedef long long i64;
constexpr int TILE = 64;
constexpr int DEPTH = 16;
typedef double Slice[DEPTH][TILE + 1];

#if TUNECTL_EPILOGUE_SWIGLU
constexpr int HALVES = 2; // of B
#else
constexpr int HALVES = 1;
#endif

// The fine scale of an element of A, or of B.
template <bool IS_A>
__device__ double scale_at(const float *scales, i64 row, i64 column, i64 rows, i64 k) {
#if TUNECTL_DTYPE_E4M3_BLOCK_T
    if (IS_A)
        return scales[column / 128 * ((rows + 3) / 4 * 4) + row];
#endif
    if (BLOCK_SCALED)
        return scales[(IS_A ? row : row / 128) * ((k + 127) / 128) + column / 128];
    return CHANNEL_SCALED ? scales[row] : 1;
}

// Copies TILE rows from `row0`, and DEPTH values of k from `k0`, with zeros beyond the edges.
template <bool K_INNERMOST, bool IS_A>
__device__ void load_slice(Slice &slice, const void *data, const float *scales, i64 batch, i64 rows,
                           i64 k, i64 row0, i64 k0) {
    for (int i = threadIdx.x; i < TILE * DEPTH; i += blockDim.x) {
        int row = K_INNERMOST ? i / DEPTH : i % TILE;
        int depth = K_INNERMOST ? i % DEPTH : i / TILE;
        i64 at = K_INNERMOST ? (row0 + row) * k + k0 + depth : (k0 + depth) * rows + row0 + row;
        bool inside = row0 + row < rows && k0 + depth < k;
        slice[depth][row] = inside ? load_element(data, batch * rows * k + at, INPUT) : 0;
        if (SCALED && inside)
            slice[depth][row] *=
                scale_at<IS_A>(scales, batch * rows + row0 + row, k0 + depth, rows, k);
    }
}

__device__ double epilogue(double sum, const void *bias, i64 column) {
#if !TUNECTL_EPILOGUE_NONE && !TUNECTL_EPILOGUE_SWIGLU
    sum += load_element(bias, column, BIAS);
#endif
#if TUNECTL_EPILOGUE_BIAS_RELU
    sum = fmax(sum, 0.0);
#elif TUNECTL_EPILOGUE_BIAS_GELU
    sum = 0.5 * sum * (1 + tanh(0.7978845608028654 * (sum + 0.044715 * sum * sum * sum)));
#endif
    return sum;
}

extern "C" __global__ void __launch_bounds__(256)
    gemm_reference(const void *a, const void *b, float *d, const void *bias, const float *scale_a,
                   const float *scale_b, i64 m, i64 n, i64 k) {
    __shared__ Slice a_slice, b_slice;
    const i64 tiles_m = (m + TILE - 1) / TILE;
    const i64 tiles_n = (n + TILE - 1) / TILE;
    const i64 row0 = blockIdx.x % tiles_m * TILE;
    const i64 column0 = blockIdx.x / tiles_m % tiles_n * TILE;
    const i64 batch = blockIdx.x / (tiles_m * tiles_n);
    const int y = threadIdx.x / 16;
    const int x = threadIdx.x % 16;

    double sums[HALVES][4][4] = {};
#pragma unroll
    for (int half = 0; half < HALVES; half++) {
        for (i64 k0 = 0; k0 < k; k0 += DEPTH) {
            load_slice<A_K_INNERMOST, true>(a_slice, a, scale_a, batch, m, k, row0, k0);
            load_slice<B_K_INNERMOST, false>(b_slice, b, scale_b, batch + half, n, k, column0, k0);
            __syncthreads();
            for (int depth = 0; depth < DEPTH; depth++) {
                for (int i = 0; i < 4; i++) {
                    for (int j = 0; j < 4; j++)
                        sums[half][i][j] += a_slice[depth][y + 16 * i] * b_slice[depth][x + 16 * j];
                }
            }
            __syncthreads();
        }
    }

    const double scale = SCALED ? 1 : (scale_a ? *scale_a : 1.0) * (scale_b ? *scale_b : 1.0);
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 4; j++) {
            i64 row = row0 + y + 16 * i;
            i64 column = column0 + x + 16 * j;
            double sum = scale * sums[0][i][j];
            if (HALVES == 2)
                sum = sum / (1 + exp(-sum)) * scale * sums[HALVES - 1][i][j];
            if (row < m && column < n)
                d[(batch * m + row) * n + column] = epilogue(sum, bias, column);
        }
    }
}
