// The kernels of the captures in tests/support/capture_project.c. Each loops over any grid, so that
// tests/worker/host_gpu.cu can run it as one thread.
#define EACH(i, count)                                                                             \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += gridDim.x * blockDim.x)

// As Way in capture_project.h.
enum Way {
    RIGHT,
    ROUNDED,
    INEXACT,
    IDLE,
    BESIDE,
    INTO_INPUT,
    MISCOUNTED,
    NOT_A_NUMBER
};

// Two outputs, through indices and a stride.
extern "C" __global__ void gather(float *x, const int *index, float *y, int *next, int n,
                                  int stride, float scale, int way) {
    EACH(i, way == IDLE ? 0 : n) {
        float factor = way == ROUNDED ? 1.00001f : way == INEXACT ? 1.01f : 1;
        y[i] = scale * x[index[i] * stride] * factor;
        next[i] = index[i] + 1 + (way == MISCOUNTED && i == 7);
        if (i == 5 && way == NOT_A_NUMBER)
            y[i] = __int_as_float(0x7fc00000);
        if (i == 0 && way == BESIDE)
            y[n + 100] = 1;
        if (i == 0 && way == INTO_INPUT)
            x[1] = 0; // which no index reaches
    }
}

// In place, on two parts of one buffer. It refuses memory that it has already run on twice.
extern "C" __global__ void tally(float *sums, const float *terms, int *calls, int n) {
    EACH(i, n) {
        sums[i] += terms[i];
        if (i == 0 && ++*calls > 2)
            __trap();
    }
}

// Differs from run to run by up to `spread` of each value.
extern "C" __global__ void jitter(const float *x, float *y, int n, float spread) {
    EACH(i, n) y[i] = x[i] * (1 + spread * (clock64() % 101) / 100);
}

extern "C" __global__ void chase(float *const *addresses, int n) {
    EACH(i, n) * addresses[i] = 1;
}
