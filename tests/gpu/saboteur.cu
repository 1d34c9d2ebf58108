// An f32 GEMM with one way to fail for each value of FLAW. Only sound variants waste time, so every
// broken one would win a search that did not check.
enum {
    SOUND,
    COMPILE_ERROR,
    BAD_ARGUMENTS,
    LAUNCH_REFUSED, // by its manifest's block size
    ILLEGAL_ACCESS,
    TRAP,
    HANG,
    WRONG_VALUES,
    NOT_A_NUMBER,
    UNWRITTEN,
    OUT_OF_BOUNDS,
    CHANGED_INPUT,
    VARYING,
    DROPPED_TILE, // skips 16 of the k products
    RAGGED,       // right only if k is a multiple of 64
    ACCUMULATES,  // right only if its output is cleared
    COMPILER_HANG,
    COMPILER_CRASH,
};

#if FLAW == 1
#error this variant does not compile
#endif

// Inlining doubles the code at each of 40 levels.
#if FLAW == 16
template <int N> __device__ __forceinline__ float doubling(float x) {
    if constexpr (N == 0)
        return x * x + 1;
    else
        return doubling<N - 1>(doubling<N - 1>(x));
}
__global__ void endless(float *x) {
    *x = doubling<40>(*x);
}
#endif

// ptxas works this quotient out with the host's division, which traps.
#if FLAW == 17
__global__ void overflow() {
    asm volatile("{ .reg .s64 t; mov.s64 t, (-9223372036854775807 - 1) / -1; }");
}
#endif

__device__ unsigned calls;

__device__ void spin(unsigned long long ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

extern "C" __global__ void saboteur(float *a, const float *b, float *d, int m, int n,
#if FLAW == 2
                                    long long k
#else
                                    int k
#endif
) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= m * n)
        return;
    float sum = 0;
    for (int i = FLAW == DROPPED_TILE ? 16 : 0; i < (FLAW == RAGGED ? k / 64 * 64 : k); i++)
        sum += a[index / n * k + i] * b[index % n * k + i];

    bool last = index == m * n - 1;
    if (FLAW == SOUND)
        spin(DELAY * 1000ull);
    if (FLAW == ILLEGAL_ACCESS)
        d[index - (1ll << 44)] = sum;
    if (FLAW == TRAP)
        __trap();
    if (FLAW == HANG)
        spin(20000000000ull);
    if (FLAW == WRONG_VALUES && last)
        sum += 1;
    if (FLAW == NOT_A_NUMBER && last)
        sum = __int_as_float(0x7fffffff);
    if (FLAW == UNWRITTEN && last)
        return;
    if (FLAW == OUT_OF_BOUNDS && last)
        d[index + 1] = sum;
    if (FLAW == CHANGED_INPUT && last)
        a[m * k - 1] += 1;
    if (FLAW == VARYING && last && atomicAdd(&calls, 1) % 13 == 12)
        sum += 1;
    if (FLAW == ACCUMULATES)
        atomicAdd(&d[index], sum);
    else
        d[index] = sum;
}
