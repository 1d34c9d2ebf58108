// Runs a generated launcher in a green context, as docs/workloads.md describes.
#include "quickstart.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    N = 1024,
    K = 256,
    ONE = 0x3f800000
};

static void need(int status, const char *call) {
    if (status != 0) {
        fprintf(stderr, "%s gave %d\n", call, status);
        exit(1);
    }
}

#define NEED(call) need((int)(call), #call)

static CUstream enter_partition(unsigned sms) {
    CUdevice device = 0;
    CUdevResource whole;
    CUdevResource part;
    CUdevResource rest;
    unsigned groups = 1;
    CUdevResourceDesc description = NULL;
    CUgreenCtx green = NULL;
    CUcontext context = NULL;
    CUstream stream = NULL;
    NEED(cuInit(0));
    NEED(cuDeviceGet(&device, 0));
    NEED(cuDeviceGetDevResource(device, &whole, CU_DEV_RESOURCE_TYPE_SM));
    NEED(cuDevSmResourceSplitByCount(&part, &groups, &whole, &rest,
                                     CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE, sms));
    NEED(cuDevResourceGenerateDesc(&description, &part, 1));
    NEED(cuGreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM));
    NEED(cuCtxFromGreenCtx(&context, green));
    NEED(cuCtxSetCurrent(context));
    NEED(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

static void *ones(size_t count, CUstream stream) {
    CUdeviceptr address = 0;
    NEED(cuMemAlloc(&address, count * sizeof(float)));
    NEED(cuMemsetD32Async(address, ONE, count, stream));
    return (void *)address;
}

int main(void) {
    CUstream stream = enter_partition(64);
    NEED(quickstart_init());
    quickstart_args args = {.size = sizeof args, .m = 1, .n = N, .k = K};
    args.a = ones(K, stream);
    args.b = ones((size_t)N * K, stream);
    args.d = ones(N, stream);
    NEED(quickstart_run(&args, stream));
    NEED(cuStreamSynchronize(stream));
    static float d[N];
    NEED(cuMemcpyDtoH(d, (CUdeviceptr)args.d, sizeof d));
    int wrong = 0;
    for (size_t i = 0; i < N; i++)
        wrong += d[i] != K;
    printf("%d wrong\n", wrong);
    return wrong > 0;
}
