// The source that measures on a GPU, through a worker.
#pragma once

#include "gpu/worker.h"
#include "search/source.h"

#include <signal.h>

typedef struct {
    Worker *worker; // locked by the caller
    const Workload *workload;
    uint64_t seed;
    bool untimed;                      // only `audit` will be called, so CUPTI is left alone
    const volatile sig_atomic_t *stop; // ends a race early; may be NULL
} GpuSourceOptions;

// The worker's own kernels are compiled and loaded on first use.
Source *source_gpu(Arena *arena, const GpuSourceOptions *options);

// Refuses, as STATUS_BAD_INPUT, measuring conditions that this source cannot set up.
bool source_gpu_supports(const Workload *workload, const char *file, Error *error);
