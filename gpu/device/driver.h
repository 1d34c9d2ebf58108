// The CUDA driver and the one GPU of a worker. Only the worker may include this.
//
// This folder wraps the libraries that touch the GPU. They are loaded at run time, so that tunectl
// builds and starts on a machine without them. A worker has one GPU, one context and one stream,
// and so they are global variables here.
//
// driver_open describes the GPU without making a context. partition.h may then confine the worker
// to some of the SMs. harness.h queues tunectl's own kernels, which make data and compare results.
// cupti.h times calls by the GPU's own timestamps. nvml.h notices throttling and other users of the
// GPU, and reads the energy counter that energy_meter.h turns into power.
#pragma once

#include "base/process/library.h"
#include "gpu/protocol.h"
#include "kernels/runtime/driver_functions.h"

#include <cuda.h>

#define WORKER_DRIVER_FUNCTIONS(X)                                                                 \
    X(cuInit)                                                                                      \
    X(cuDriverGetVersion)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuGetErrorString)                                                                            \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetUuid)                                                                             \
    X(cuDeviceGetPCIBusId)                                                                         \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuCtxSetCurrent)                                                                             \
    X(cuCtxResetPersistingL2Cache)                                                                 \
    X(cuStreamCreate)                                                                              \
    X(cuStreamGetFlags)                                                                            \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamEndCapture)                                                                          \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphUpload)                                                                               \
    X(cuGraphLaunch)                                                                               \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphExecDestroy)                                                                          \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleGetFunction)                                                                         \
    X(cuLibraryUnload)                                                                             \
    X(cuLaunchKernel)                                                                              \
    X(cuMemGetInfo)                                                                                \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemHostAlloc)                                                                              \
    X(cuMemsetD32Async)                                                                            \
    X(cuMemsetD8Async)                                                                             \
    X(cuMemcpyDtoDAsync)                                                                           \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuMemcpyDtoHAsync)

typedef struct {
    WORKER_DRIVER_FUNCTIONS(LIBRARY_MEMBER)
} Driver;

// What kernels/runtime/ calls.
typedef struct {
    TC_DRIVER_FUNCTIONS(LIBRARY_MEMBER)
} RuntimeDriver;

typedef struct {
    GpuInfo info;
    CUdevice device;
    CUstream stream;
    bool partitioned; // so that `info` has a partition's SMs, not the card's
    CUresult failure; // of the last call that failed
} Gpu;

extern Driver driver;
extern RuntimeDriver runtime_driver;
extern Gpu gpu;

// Loads the driver and describes the GPU, without making a context. STATUS_MISSING if it cannot.
bool driver_open(int device, Error *error);

// Fills a table of functions that only some work needs, so that an older driver can do the rest.
// STATUS_MISSING if one is absent.
bool driver_bind(const Symbol *symbols, size_t count, void *table, Error *error);

// Makes the context and the stream.
bool driver_make_context(Error *error);

// True on success. Otherwise sets the error, as STATUS_FAILED, and gpu.failure.
bool driver_check(CUresult result, const char *doing, Error *error);

// `DRIVER(cuInit, 0)` calls the function and checks it, using the caller's `error`.
#define DRIVER(function, ...) driver_check(driver.function(__VA_ARGS__), #function, error)

// Waits for the stream.
bool driver_finish(Error *error);

// Device memory that only grows. Starts as {0}.
typedef struct {
    CUdeviceptr address;
    size_t size;
} Buffer;

// Makes room for `size` bytes. The contents are lost if it has to grow.
bool buffer_reserve(Buffer *buffer, size_t size, Error *error);
void buffer_free(Buffer *buffer);
