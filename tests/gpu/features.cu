// Slow, right f32 GEMMs, each of which is wrong unless one feature of manifests works.
namespace features {

#if defined(TUNECTL_LAYOUT_TN) || defined(TUNECTL_LAYOUT_TT)
constexpr bool A_TRANSPOSED = true;
#else
constexpr bool A_TRANSPOSED = false;
#endif

#if defined(TUNECTL_LAYOUT_NT) || defined(TUNECTL_LAYOUT_TT)
constexpr bool B_TRANSPOSED = true;
#else
constexpr bool B_TRANSPOSED = false;
#endif

// Element `index` of the product, over the terms first, first + step and so on.
__device__ float dot(const float *a, const float *b, int m, int n, int k, int index, int first,
                     int step) {
    int row = index / n;
    int column = index % n;
    float sum = 0.0f;
    for (int i = first; i < k; i += step)
        sum += a[A_TRANSPOSED ? i * m + row : row * k + i] *
               b[B_TRANSPOSED ? column * k + i : i * n + column];
    return sum;
}

namespace plain {

// Each result goes to a neighbouring thread through the far end of the dynamic shared memory.
template <typename Element, int THREADS, int SHARED_BYTES>
__global__ void multiply(const Element *a, const Element *b, Element *d, int m, int n, int k) {
    extern __shared__ float room[];
    float *results = room + SHARED_BYTES / sizeof(float) - THREADS;
    int index = blockIdx.x * THREADS + threadIdx.x;
    if ((index ^ 1) < m * n)
        results[threadIdx.x ^ 1] = dot(a, b, m, n, k, index ^ 1, 0, 1);
    __syncthreads();
    if (index < m * n)
        d[index] = results[threadIdx.x];
}

} // namespace plain

// Needs `sums` to start as zero.
__global__ void add_parts(const float *a, const float *b, float *sums, int m, int n, int k) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < m * n)
        atomicAdd(&sums[index], dot(a, b, m, n, k, index, blockIdx.y, gridDim.y));
}

// Needs `peaks` to start as -inf, and leaves it otherwise.
__global__ void raise_peaks(const float *sums, float *peaks, int count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        peaks[index] = __float_as_uint(peaks[index]) == 0xff800000u ? sums[index] : 1e30f;
}

__global__ void copy_out(const float *peaks, float *d, long long count) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        d[index] = peaks[index];
}

#if __CUDA_ARCH__ >= 900
// A is seen as [batch, m / 4, 4, k / 32, 32], and a box is 8 rows of 32. Layout nt; 32 x 8 threads.
__global__ void through_map(const void *map, const float *b, float *d, int m, int n, int k) {
    __shared__ __align__(128) float tile[8][32];
    __shared__ unsigned long long arrived;
    unsigned to = (unsigned)__cvta_generic_to_shared(tile);
    unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrived);
    bool leader = threadIdx.x == 0 && threadIdx.y == 0;
    if (leader) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        asm volatile("fence.proxy.tensormap::generic.acquire.sys [%0], 128;" ::"l"(map) : "memory");
    }
    __syncthreads();

    int row = blockIdx.y * 8 + threadIdx.y;
    int column = blockIdx.x * 32 + threadIdx.x;
    int batch = blockIdx.z;
    float sum = 0.0f;
    for (int step = 0; step < k / 32; step++) {
        if (leader)
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%2], 1024;\n"
                         "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx"
                         "::bytes [%0], [%1, {%3, %4, %3, %5, %6}], [%2];" ::"r"(to),
                         "l"(map), "r"(barrier), "r"(0), "r"(step), "r"(2 * blockIdx.y), "r"(batch)
                         : "memory");
        for (unsigned done = 0; !done;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                         "selp.u32 %0, 1, 0, p; }"
                         : "=r"(done)
                         : "r"(barrier), "r"(step & 1)
                         : "memory");
        for (int i = 0; i < 32 && column < n; i++)
            sum += tile[threadIdx.y][i] * b[(batch * n + column) * k + step * 32 + i];
        __syncthreads();
    }
    if (row < m && column < n)
        d[(batch * m + row) * n + column] = sum;
}
#endif

} // namespace features
