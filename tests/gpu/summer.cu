// An f32 GEMM that is right in each of its ways, although they round differently.
enum Way {
    FORWARDS,
    BACKWARDS,
    BY_CHANCE, // each thread takes one of those two, as the clock falls
    IN_TURN    // forwards, and each block only after the one before it
};

extern "C" __global__ void summer(const float *a, const float *b, float *d, int m, int n, int k,
                                  int *finished) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    while (WAY == IN_TURN && *(volatile int *)finished < blockIdx.x) {
    }
    bool backwards =
        WAY == BACKWARDS || (WAY == BY_CHANCE && (unsigned)clock64() * 2654435761u >> 31);
    float sum = 0;
    for (int i = 0; i < k && index < m * n; i++) {
        int at = backwards ? k - 1 - i : i;
        sum = fmaf(a[index / n * k + at], b[index % n * k + at], sum);
    }
    if (index < m * n)
        d[index] = sum;
    __syncthreads();
    if (WAY == IN_TURN && threadIdx.x == 0)
        atomicAdd(finished, 1);
}
