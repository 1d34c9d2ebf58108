// C = alpha * A * B + beta * C in single precision, row-major, for any sizes.
// A program of its own: nvcc sgemm.cu -o sgemm && ./sgemm
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))

// A block computes BM x BN elements of C, and each of its threads TM x TN of those.
template <int BM, int BN, int BK, int TM, int TN>
__global__ void __launch_bounds__((BM / TM) * (BN / TN))
    sgemm(int M, int N, int K, float alpha, const float *A, const float *B, float beta, float *C) {
    constexpr int ROWS = BM / TM;
    constexpr int COLUMNS = BN / TN;
    constexpr int THREADS = ROWS * COLUMNS;
    __shared__ float a_tile[BK][BM + 1]; // transposed, and padded against bank conflicts
    __shared__ float b_tile[BK][BN];

    const int first_row = blockIdx.y * BM;
    const int first_column = blockIdx.x * BN;
    const int y = threadIdx.x / COLUMNS;
    const int x = threadIdx.x % COLUMNS;
    float sums[TM][TN] = {};

    for (int first_k = 0; first_k < K; first_k += BK) {
        for (int i = threadIdx.x; i < BM * BK; i += THREADS) {
            const int row = first_row + i / BK;
            const int k = first_k + i % BK;
            a_tile[i % BK][i / BK] = row < M && k < K ? A[(size_t)row * K + k] : 0.0f;
        }
        for (int i = threadIdx.x; i < BK * BN; i += THREADS) {
            const int k = first_k + i / BN;
            const int column = first_column + i % BN;
            b_tile[i / BN][i % BN] = k < K && column < N ? B[(size_t)k * N + column] : 0.0f;
        }
        __syncthreads();

#pragma unroll 4
        for (int k = 0; k < BK; k++) {
#pragma unroll
            for (int i = 0; i < TM; i++) {
#pragma unroll
                for (int j = 0; j < TN; j++)
                    sums[i][j] += a_tile[k][y + i * ROWS] * b_tile[k][x + j * COLUMNS];
            }
        }
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < TM; i++) {
#pragma unroll
        for (int j = 0; j < TN; j++) {
            const int row = first_row + y + i * ROWS;
            const int column = first_column + x + j * COLUMNS;
            if (row >= M || column >= N)
                continue;
            float &element = C[(size_t)row * N + column];
            element = alpha * sums[i][j] + (beta == 0.0f ? 0.0f : beta * element);
        }
    }
}

void launch_sgemm(int M, int N, int K, float alpha, const float *A, const float *B, float beta,
                  float *C) {
    constexpr int BM = 64, BN = 64, BK = 16, TM = 4, TN = 4;
    dim3 grid(CEIL_DIV(N, BN), CEIL_DIV(M, BM));
    dim3 block((BM / TM) * (BN / TN));
    sgemm<BM, BN, BK, TM, TN><<<grid, block>>>(M, N, K, alpha, A, B, beta, C);
}

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(EXIT_FAILURE);
    }
}

static float *upload(const std::vector<float> &values) {
    float *copy = nullptr;
    check(cudaMalloc(&copy, values.size() * sizeof(float)));
    check(cudaMemcpy(copy, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
    return copy;
}

int main() {
    const int M = 300, N = 200, K = 100;
    std::vector<float> a(M * K), b(K * N), c(M * N, 1.0f);
    for (float &value : a)
        value = float(rand() % 7 - 3);
    for (float &value : b)
        value = float(rand() % 7 - 3);

    float *result = upload(c);
    launch_sgemm(M, N, K, 2.0f, upload(a), upload(b), 0.5f, result);
    check(cudaGetLastError());
    check(cudaMemcpy(c.data(), result, c.size() * sizeof(float), cudaMemcpyDeviceToHost));

    int wrong = 0;
    for (int i = 0; i < M * N; i++) {
        float sum = 0.0f;
        for (int k = 0; k < K; k++)
            sum += a[i / N * K + k] * b[k * N + i % N];
        wrong += !(std::fabs(c[i] - (2.0f * sum + 0.5f)) < 1e-3f);
    }
    printf("%d of %d elements are wrong\n", wrong, M * N);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
