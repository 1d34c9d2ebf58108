// D = A x B in f32 without tensor cores, all row-major. The parameters of sgemm.yaml are macros.
//
// A block makes a BM x BN tile of D, BK of the depth at a time, through shared memory. A thread
// owns TM x TN of it, as squares of 4 x 4 that lie a block's width apart, so that a warp reads
// shared memory in whole, adjacent vectors.

constexpr int THREADS = THREADS_X * THREADS_Y;
constexpr int BM = THREADS_Y * TM;
constexpr int BN = THREADS_X * TN;
constexpr int BUFFERS = 1 + DOUBLE_BUFFER;
constexpr int UNROLLED_STEPS = UNROLL;

template <int WIDTH> struct alignas(4 * WIDTH) Floats { float at[WIDTH]; };
using Vector = Floats<VECTOR>;
using Quad = Floats<4>;

struct Stage {
    Quad a[BK][(BM + PAD) / 4]; // transposed; padding spreads the stores over the banks
    Quad b[BK][BN / 4];
};

// One thread's share of a ROWS x COLUMNS tile, on its way from global to shared memory.
template <int ROWS, int COLUMNS> struct Share {
    static constexpr int ROW_VECTORS = COLUMNS / VECTOR;
    static constexpr int COUNT = ROWS * ROW_VECTORS / THREADS;
    static_assert(COUNT * THREADS == ROWS * ROW_VECTORS, "the threads must share a tile evenly");

    Vector vectors[COUNT];

    static __device__ unsigned place(int i) {
        return i * THREADS + threadIdx.y * THREADS_X + threadIdx.x;
    }
    static __device__ unsigned row(int i) {
        return place(i) / ROW_VECTORS;
    }
    static __device__ unsigned column(int i) {
        return place(i) % ROW_VECTORS * VECTOR;
    }

    __device__ void load(const float *__restrict__ tile, int stride) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            vectors[i] = *reinterpret_cast<const Vector *>(tile + row(i) * stride + column(i));
    }
};

__device__ __forceinline__ void store(const Share<BM, BK> &a, const Share<BK, BN> &b,
                                      Stage &stage) {
#pragma unroll
    for (int i = 0; i < a.COUNT; i++) {
#pragma unroll
        for (int j = 0; j < VECTOR; j++)
            reinterpret_cast<float *>(stage.a[a.column(i) + j])[a.row(i)] = a.vectors[i].at[j];
    }
#pragma unroll
    for (int i = 0; i < b.COUNT; i++)
        reinterpret_cast<Vector *>(stage.b[b.row(i)])[b.column(i) / VECTOR] = b.vectors[i];
}

__device__ __forceinline__ void multiply(const Stage &stage, Quad (&sums)[TM][TN / 4]) {
#pragma unroll UNROLLED_STEPS
    for (int step = 0; step < BK; step++) {
        Quad a[TM / 4];
        Quad b[TN / 4];
#pragma unroll
        for (int i = 0; i < TM / 4; i++)
            a[i] = stage.a[step][i * THREADS_Y + threadIdx.y];
#pragma unroll
        for (int j = 0; j < TN / 4; j++)
            b[j] = stage.b[step][j * THREADS_X + threadIdx.x];
#pragma unroll
        for (int i = 0; i < TM; i++) {
#pragma unroll
            for (int j = 0; j < TN; j++)
                sums[i][j / 4].at[j % 4] += a[i / 4].at[i % 4] * b[j / 4].at[j % 4];
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    sgemm(float *__restrict__ d, const float *__restrict__ a, const float *__restrict__ b, int n,
          int k) {
    __shared__ Stage stages[BUFFERS];
    a += blockIdx.y * BM * k;
    b += blockIdx.x * BN;
    d += blockIdx.y * BM * n + blockIdx.x * BN;

    Quad sums[TM][TN / 4] = {};
    Share<BM, BK> a_share;
    Share<BK, BN> b_share;
    if (DOUBLE_BUFFER) {
        a_share.load(a, k);
        b_share.load(b, n);
    }
#pragma unroll 1
    for (int depth = 0, buffer = 0; depth < k; depth += BK, buffer ^= DOUBLE_BUFFER) {
        if (!DOUBLE_BUFFER) {
            a_share.load(a + depth, k);
            b_share.load(b + depth * n, n);
            __syncthreads(); // the only stage is still being read
        }
        store(a_share, b_share, stages[buffer]);
        __syncthreads();
        if (DOUBLE_BUFFER && depth + BK < k) {
            a_share.load(a + depth + BK, k);
            b_share.load(b + (depth + BK) * n, n);
        }
        multiply(stages[buffer], sums);
    }

#pragma unroll
    for (int i = 0; i < TM; i++) {
        unsigned row = (i / 4 * THREADS_Y + threadIdx.y) * 4 + i % 4;
#pragma unroll
        for (int j = 0; j < TN / 4; j++)
            reinterpret_cast<Quad *>(d + row * n)[j * THREADS_X + threadIdx.x] = sums[i][j];
    }
}
