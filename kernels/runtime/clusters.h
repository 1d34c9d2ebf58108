// Asks the driver whether a launch's clusters fit the context of a stream. A green context, for
// one, may have too few SMs together for a cluster that the whole card runs.
#ifndef TC_CLUSTERS_H
#define TC_CLUSTERS_H

#include "kernels/runtime/call.h"
#include "kernels/runtime/driver_call.h"

#include <string.h>

enum {
    TC_ANSWER_SETS = 32,
    TC_ANSWERS_IN_SET = 8
};

// A handle may be given out again once its context is destroyed, but an id never is.
typedef struct {
    CUcontext handle; // NULL if the context is not known, and then it equals no other
    unsigned long long id;
} tc_context;

typedef struct {
    tc_context context;
    CUkernel kernel;
    uint32_t block[3];
    uint32_t cluster[3];
    uint32_t shared;
    bool fits;
} tc_answer;

// The driver's latest answers, with room for the variants of a large
// table. Starts as zeros, belongs to one thread, and must not outlive those kernels.
typedef struct {
    size_t counts[TC_ANSWER_SETS]; // that were ever kept
    tc_answer kept[TC_ANSWER_SETS][TC_ANSWERS_IN_SET];
} tc_answers;

// Where one call goes.
typedef struct {
    CUstream stream;
    int capability; // of the device: 90 for sm_90a
    tc_answers *answers;

    // Set by tc_target_context.
    bool identified;
    tc_context context;
} tc_target;

static inline tc_target tc_target_make(CUstream stream, int capability, tc_answers *answers) {
    tc_target target = {stream, capability, answers, false, {NULL, 0}};
    return target;
}

// Drivers before CUDA 13 do not tell the context of a stream from cuGreenCtxStreamCreate.
static inline tc_context tc_target_context(tc_target *target) {
    tc_context *context = &target->context;
    if (!target->identified &&
        (TC_DRIVER(cuStreamGetCtx)(target->stream, &context->handle) != CUDA_SUCCESS ||
         TC_DRIVER(cuCtxGetId)(context->handle, &context->id) != CUDA_SUCCESS))
        context->handle = NULL;
    target->identified = true;
    return *context;
}

static inline bool tc_context_equal(tc_context a, tc_context b) {
    return a.handle && a.handle == b.handle && a.id == b.id;
}

static inline uint32_t tc_cluster_blocks(const tc_launch *launch) {
    return launch->cluster[0] * launch->cluster[1] * launch->cluster[2];
}

// The result points to `cluster`.
static inline CUlaunchConfig tc_launch_config(const tc_launch *launch, CUstream stream,
                                              CUlaunchAttribute *cluster) {
    memset(cluster, 0, sizeof *cluster);
    cluster->id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster->value.clusterDim.x = launch->cluster[0];
    cluster->value.clusterDim.y = launch->cluster[1];
    cluster->value.clusterDim.z = launch->cluster[2];

    CUlaunchConfig config;
    memset(&config, 0, sizeof config);
    config.gridDimX = launch->grid[0];
    config.gridDimY = launch->grid[1];
    config.gridDimZ = launch->grid[2];
    config.blockDimX = launch->block[0];
    config.blockDimY = launch->block[1];
    config.blockDimZ = launch->block[2];
    config.sharedMemBytes = launch->shared;
    config.hStream = stream;
    if (tc_cluster_blocks(launch) > 1) {
        config.attrs = cluster;
        config.numAttrs = 1;
    }
    return config;
}

// False if the driver gives no answer. It is asked twice: the count of clusters that run at once
// takes the launch as it is, and the largest cluster is what NVIDIA says to ask of a green context.
static inline bool tc_clusters_ask(const tc_launch *launch, CUkernel kernel, CUstream stream,
                                   bool *fits) {
    // From CUDA 12.5 on, these queries take a kernel, and answer for the stream's context.
    CUfunction function = (CUfunction)kernel;
    if (tc_driver_version() < 12050 &&
        TC_DRIVER(cuKernelGetFunction)(&function, kernel) != CUDA_SUCCESS)
        return false;
    CUlaunchAttribute cluster;
    CUlaunchConfig config = tc_launch_config(launch, stream, &cluster);
    int count = 0;
    CUresult counting = TC_DRIVER(cuOccupancyMaxActiveClusters)(&count, function, &config);
    if (counting == CUDA_ERROR_INVALID_CLUSTER_SIZE || (counting == CUDA_SUCCESS && count == 0)) {
        *fits = false;
        return true;
    }
    // A grid that many sizes divide, so that it is not what limits the answer.
    config.gridDimX = 16 * tc_cluster_blocks(launch);
    config.gridDimY = config.gridDimZ = 1;
    config.numAttrs = 0;
    int largest = 0;
    CUresult sizing = TC_DRIVER(cuOccupancyMaxPotentialClusterSize)(&largest, function, &config);
    bool sized = sizing == CUDA_SUCCESS && largest > 0;
    *fits = !sized || (uint32_t)largest >= tc_cluster_blocks(launch);
    return sized || counting == CUDA_SUCCESS;
}

static inline bool tc_answer_serves(const tc_answer *answer, tc_context context, CUkernel kernel,
                                    const tc_launch *launch) {
    return answer->kernel == kernel && tc_context_equal(answer->context, context) &&
           answer->shared == launch->shared &&
           memcmp(answer->block, launch->block, sizeof answer->block) == 0 &&
           memcmp(answer->cluster, launch->cluster, sizeof answer->cluster) == 0;
}

// By Fibonacci hashing, which spreads evenly spaced addresses.
static inline size_t tc_answer_set(CUkernel kernel, const tc_launch *launch) {
    uint64_t key = (uintptr_t)kernel + launch->shared + tc_cluster_blocks(launch);
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / TC_ANSWER_SETS + 1));
}

// For a launch that has clusters. If the driver gives no answer, they are taken to fit, so that the
// launch itself reports what is wrong; the target's context then counts as not known.
static inline bool tc_clusters_fit(const tc_launch *launch, CUkernel kernel, tc_target *target) {
    size_t set = tc_answer_set(kernel, launch);
    size_t *count = &target->answers->counts[set];
    tc_answer *kept = target->answers->kept[set];
    tc_answer answer = {tc_target_context(target), kernel, {0}, {0}, launch->shared, true};
    for (size_t i = 0; i < *count && i < TC_ANSWERS_IN_SET; i++) {
        if (tc_answer_serves(&kept[i], answer.context, kernel, launch))
            return kept[i].fits;
    }
    if (!tc_clusters_ask(launch, kernel, target->stream, &answer.fits))
        target->context.handle = NULL;
    memcpy(answer.block, launch->block, sizeof answer.block);
    memcpy(answer.cluster, launch->cluster, sizeof answer.cluster);
    if (target->context.handle)
        kept[(*count)++ % TC_ANSWERS_IN_SET] = answer;
    return answer.fits;
}

#endif
