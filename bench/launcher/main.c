// Host time of a generated launcher on the real driver. bench/launcher.sh builds and runs it.
//
// The linker routes the driver's enqueuing functions through the wrappers below. While these are
// muted, all that is left of a call is what the launcher adds to a bare launch.
#include "llama_linear.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    MOST_M = 8192,
    REGION_BYTES = 256 << 20, // for each operand, and the workspace
    BATCHES = 101,
    CALLS = 100 // of a batch: few enough never to fill the driver's queue
};

static bool muted;

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define MUTABLE(function, parameters, arguments)                                                   \
    CUresult __real_##function parameters;                                                         \
    CUresult __wrap_##function parameters {                                                        \
        return muted ? CUDA_SUCCESS : __real_##function arguments;                                 \
    }

MUTABLE(cuLaunchKernelEx, (const CUlaunchConfig *config, CUfunction f, void **args, void **extra),
        (config, f, args, extra))
MUTABLE(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t count, CUstream stream),
        (to, value, count, stream))
MUTABLE(cuMemsetD32Async, (CUdeviceptr to, unsigned value, size_t count, CUstream stream),
        (to, value, count, stream))
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static void need(int status, const char *what) {
    if (status != 0) {
        fprintf(stderr, "%s failed with %d\n", what, status);
        exit(1);
    }
}

#define NEED(call) need(call, #call)

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef struct {
    const char *name;
    bool launches;
    int shapes;       // that the calls go round
    size_t step_size; // by which A moves with each call
    int more_n;       // than the table has
} Pattern;

// The products take turns, and steps of the golden ratio spread m log-uniformly from 1 on.
static void choose_shape(llama_linear_args *args, int index, int more_n) {
    static const int PRODUCTS[][2] = {{4096, 4096}, {6144, 4096}, {28672, 4096}, {4096, 14336}};
    args->m = (int)pow(MOST_M, fmod(index * 0.6180339887, 1));
    args->n = PRODUCTS[index % 4][0] + more_n;
    args->k = PRODUCTS[index % 4][1];
}

// The median over the batches, in nanoseconds a call.
static double time_calls(llama_linear_args args, Pattern pattern, CUstream stream) {
    muted = !pattern.launches;
    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        llama_linear_args calls[CALLS];
        for (int i = 0; i < CALLS; i++) {
            calls[i] = args;
            calls[i].a = (const char *)args.a + (size_t)i * pattern.step_size;
            choose_shape(&calls[i], (batch * CALLS + i) % pattern.shapes, pattern.more_n);
        }
        double start = now_ns();
        for (int i = 0; i < CALLS; i++)
            NEED(llama_linear_run(&calls[i], stream));
        times[batch] = (now_ns() - start) / CALLS;
        NEED(cuStreamSynchronize(stream));
    }
    qsort(times, BATCHES, sizeof *times, compare);
    return times[BATCHES / 2];
}

static void *allocate(void) {
    CUdeviceptr address = 0;
    NEED(cuMemAlloc(&address, REGION_BYTES));
    NEED(cuMemsetD8(address, 0, REGION_BYTES));
    return (void *)address;
}

int main(void) {
    static const Pattern PATTERNS[] = {
        {"The same shape and pointers, with its launch", true, 1, 0, 0},
        {"The same shape and pointers", false, 1, 0, 0},
        {"A remembered shape with new pointers", false, 4, 256, 0},
        {"A new shape in the table", false, BATCHES * CALLS, 256, 0},
        {"A new shape outside it", false, BATCHES * CALLS, 256, 1024},
    };
    CUcontext context = NULL;
    CUstream stream = NULL;
    NEED(cuInit(0));
    NEED(cuDevicePrimaryCtxRetain(&context, 0));
    NEED(cuCtxSetCurrent(context));
    NEED(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    NEED(llama_linear_init());
    llama_linear_args args = {.size = sizeof args, .workspace_size = REGION_BYTES};
    args.a = allocate();
    args.b = allocate();
    args.d = allocate();
    args.workspace = allocate();

    for (size_t i = 0; i < sizeof PATTERNS / sizeof PATTERNS[0]; i++)
        printf("%-45s %8.0f ns\n", PATTERNS[i].name, time_calls(args, PATTERNS[i], stream));
    return 0;
}
