// Calls a generated launcher from 8 threads at once, directly and through captured graphs. Valid
// as C and as C++; test_launcher.c builds it.
#include "quickstart.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 8,
    ROWS = 96,
    N = 256,
    K = 2048,
    SHAPES = 12, // more than a thread remembers
    ROUNDS = 5,
    WORKSPACE_BYTES = 64 << 20
};

static CUcontext context;
static pthread_barrier_t barrier;
static uint16_t a[THREADS][ROWS * K];
static uint16_t b[N * K];
static float expected[THREADS][ROWS * N];

static void need(int status, const char *what) {
    if (status != 0) {
        fprintf(stderr, "%s failed with %d; the launcher's last CUDA error is %d\n", what, status,
                (int)quickstart_last_cuda_error());
        _Exit(1);
    }
}

#define NEED(call) need((int)(call), #call)

static float to_float(uint16_t bf16) {
    uint32_t bits = (uint32_t)bf16 << 16;
    float wide = 0;
    memcpy(&wide, &bits, sizeof wide);
    return wide;
}

// Half are 0 and the rest -1 or 1, so every sum is far below 256 and exact in bf16.
static void fill(uint16_t *values, size_t count, uint64_t state) {
    static const uint16_t VALUES[] = {0xbf80, 0, 0, 0x3f80};
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[i] = VALUES[state >> 62];
    }
}

static void multiply_on_host(size_t thread) {
    for (size_t i = 0; i < (size_t)ROWS * N; i++) {
        for (size_t j = 0; j < K; j++)
            expected[thread][i] += to_float(a[thread][i / N * K + j]) * to_float(b[i % N * K + j]);
    }
}

typedef struct {
    size_t thread;
    CUstream stream;
    quickstart_args args;
} Caller;

static void *allocate(size_t bytes) {
    CUdeviceptr address = 0;
    NEED(cuMemAlloc(&address, bytes));
    return (void *)address;
}

static void upload(const Caller *caller, const void *to, const void *from, size_t bytes) {
    NEED(cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, caller->stream));
}

// Compares the first `rows` rows with the product of a thread's A, and leaves NaN in their place.
static void check(const Caller *caller, size_t of_thread, size_t rows, const char *how) {
    uint16_t d[ROWS * N];
    CUdeviceptr result = (CUdeviceptr)caller->args.d;
    NEED(cuMemcpyDtoHAsync(d, result, sizeof d, caller->stream));
    NEED(cuMemsetD8Async(result, 0xff, sizeof d, caller->stream));
    NEED(cuStreamSynchronize(caller->stream));
    for (size_t i = 0; i < rows * N; i++) {
        if (to_float(d[i]) != expected[of_thread][i]) {
            fprintf(stderr, "thread %zu, %s, m=%zu: D[%zu, %zu] is %g, not %g\n", caller->thread,
                    how, rows, i / N, i % N, to_float(d[i]), expected[of_thread][i]);
            _Exit(1);
        }
    }
}

static void call_directly(Caller *caller) {
    for (size_t i = 0; i < (size_t)SHAPES * ROUNDS; i++) {
        size_t rows = 1 + (i + caller->thread) % SHAPES * 8;
        caller->args.m = (int64_t)rows;
        NEED(quickstart_run(&caller->args, caller->stream));
        check(caller, caller->thread, rows, "directly");
    }
}

// The graph must need nothing of the launcher's memory, which later calls overwrite.
static void call_through_graph(Caller *caller, size_t rows) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    caller->args.m = (int64_t)rows;
    NEED(cuStreamBeginCapture(caller->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    NEED(quickstart_run(&caller->args, caller->stream));
    NEED(cuStreamEndCapture(caller->stream, &graph));
    NEED(cuGraphInstantiateWithFlags(&executable, graph, 0));
    call_directly(caller);
    for (size_t i = 1; i <= THREADS; i++) {
        size_t other = (caller->thread + i) % THREADS; // its own comes last
        upload(caller, caller->args.a, a[other], sizeof a[other]);
        NEED(cuGraphLaunch(executable, caller->stream));
        check(caller, other, rows, "from a graph");
    }
    NEED(cuGraphExecDestroy(executable));
    NEED(cuGraphDestroy(graph));
}

static void *work(void *given) {
    Caller *caller = (Caller *)given;
    quickstart_args *args = &caller->args;
    fill(a[caller->thread], (size_t)ROWS * K, caller->thread + 1);
    multiply_on_host(caller->thread);
    NEED(cuCtxSetCurrent(context));
    NEED(cuStreamCreate(&caller->stream, CU_STREAM_NON_BLOCKING));
    args->size = sizeof *args;
    args->n = N;
    args->k = K;
    args->a = allocate(sizeof a[0]);
    args->b = allocate(sizeof b);
    args->d = allocate(sizeof(uint16_t) * ROWS * N);
    args->workspace = allocate(WORKSPACE_BYTES);
    args->workspace_size = WORKSPACE_BYTES;
    upload(caller, args->a, a[caller->thread], sizeof a[0]);
    upload(caller, args->b, b, sizeof b);

    pthread_barrier_wait(&barrier);
    NEED(quickstart_init());
    call_directly(caller);
    call_through_graph(caller, 16);
    call_through_graph(caller, ROWS);
    return NULL;
}

int main(void) {
    static Caller callers[THREADS];
    pthread_t threads[THREADS];
    fill(b, (size_t)N * K, 0);
    NEED(cuInit(0));
    NEED(cuDevicePrimaryCtxRetain(&context, 0));
    NEED(pthread_barrier_init(&barrier, NULL, THREADS));
    for (size_t i = 0; i < THREADS; i++) {
        callers[i].thread = i;
        NEED(pthread_create(&threads[i], NULL, work, &callers[i]));
    }
    for (size_t i = 0; i < THREADS; i++)
        NEED(pthread_join(threads[i], NULL));
    printf("%d threads are right\n", (int)THREADS);
    return 0;
}
