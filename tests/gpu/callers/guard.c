// Calls a generated launcher of f32 GEMMs on sizes that meet its variant's guards and on sizes that
// break them. test_rewritten.c builds it.
#include "quickstart.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST = 80 * 80 // elements of an operand
};

static float a[MOST], b[MOST], d[MOST];

static void need(int status, int line) {
    if (status == 0)
        return;
    fprintf(stderr, "line %d failed with %d\n", line, status);
    exit(1);
}

#define NEED(call) need((int)(call), __LINE__)

static void *upload(const float *values) {
    CUdeviceptr address = 0;
    NEED(cuMemAlloc(&address, sizeof a));
    NEED(cuMemcpyHtoD(address, values, sizeof a));
    return (void *)address;
}

static void check(quickstart_args *args, int m, int n, int k) {
    args->m = m;
    args->n = n;
    args->k = k;
    NEED(cuMemsetD8((CUdeviceptr)args->d, 0xff, sizeof d));
    NEED(quickstart_run(args, NULL));
    NEED(cuMemcpyDtoH(d, (CUdeviceptr)args->d, sizeof d));
    for (int i = 0; i < m * n; i++) {
        float sum = 0;
        for (int j = 0; j < k; j++)
            sum += a[i / n * k + j] * b[i % n * k + j];
        if (d[i] != sum) {
            fprintf(stderr, "m=%d n=%d k=%d: element %d is %g, not %g\n", m, n, k, i, d[i], sum);
            exit(1);
        }
    }
}

int main(void) {
    for (int i = 0; i < MOST; i++) {
        a[i] = (float)(i % 7 - 3);
        b[i] = (float)(i % 11 - 4);
    }
    CUcontext context = NULL;
    NEED(cuInit(0));
    NEED(cuDevicePrimaryCtxRetain(&context, 0));
    NEED(cuCtxSetCurrent(context));
    NEED(quickstart_init());
    quickstart_args args = {.size = sizeof args, .dtype = QUICKSTART_DTYPE_F32};
    args.a = upload(a);
    args.b = upload(b);
    args.d = upload(d);
    for (int m = 1; m <= 80; m += 13) {
        check(&args, m, 64, 32);
        check(&args, m, 48, 32);
        check(&args, m, 64, 33);
        check(&args, m, 50, 32);
    }
    printf("all are right\n");
    return 0;
}
