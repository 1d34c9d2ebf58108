#include "tests/launcher/driver.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

Driver driver;
_Thread_local DriverThread driver_thread;

void driver_reset(void) {
    driver = (Driver){.devices = {{"NVIDIA H100", 90, 132},
                                  {"NVIDIA H200", 90, 132},
                                  {"NVIDIA H100 PCIe", 90, 114},
                                  {"NVIDIA A100", 80, 108}},
                      .version = 13000,
                      .greens = {{11, 8}, {12, 2}}};
    driver_thread = (DriverThread){0};
}

static CUresult result_of(const char *function) {
    return driver.failing && strcmp(driver.failing, function) == 0 ? CUDA_ERROR_OUT_OF_MEMORY
                                                                   : CUDA_SUCCESS;
}

// NULL for the primary context.
static DriverGreen *green_of(CUstream stream) {
    for (size_t i = 0; i < DRIVER_GREENS; i++) {
        if (stream == (CUstream)&driver.greens[i])
            return &driver.greens[i];
    }
    return driver_thread.green;
}

static unsigned largest_cluster(CUstream stream) {
    return green_of(stream) ? green_of(stream)->largest_cluster : 16;
}

static bool clusters_fit(const CUlaunchConfig *config) {
    bool given = config->numAttrs && config->attrs->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    unsigned blocks = given ? config->attrs->value.clusterDim.x : driver.own_cluster;
    return blocks <= largest_cluster(config->hStream);
}

// The names and types of the parameters are cuda.h's business, and most go unused.
// NOLINTBEGIN(misc-unused-parameters,readability-*)
#pragma GCC diagnostic ignored "-Wunused-parameter"

CUresult cuCtxGetDevice(CUdevice *device) {
    *device = driver_thread.device;
    return *device < 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = driver.version;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    DriverGreen *green = green_of(stream);
    *context = green ? (CUcontext)green : (CUcontext)&driver.devices[driver_thread.device];
    return green && stream == (CUstream)green && driver.version < 13000 ? CUDA_ERROR_NOT_SUPPORTED
                                                                        : CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    const DriverGreen *green = green_of((CUstream)context);
    *id = green ? green->id : 1;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveClusters(int *count, CUfunction function,
                                      const CUlaunchConfig *config) {
    driver.questions++;
    *count = clusters_fit(config);
    return result_of(__func__);
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
                                            const CUlaunchConfig *config) {
    *size = (int)(driver.own_cluster ? driver.own_cluster : largest_cluster(config->hStream));
    return result_of(__func__);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "%s", driver.devices[device].name);
    return result_of(__func__);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = driver.devices[device].capability / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = driver.devices[device].capability % 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *value = driver.devices[device].sms;
    else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
        *value = DRIVER_SHARED_MAX;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return result_of(__func__);
}

// A library, its kernels and their functions are all the cubin's address.
CUresult cuLibraryLoadData(CUlibrary *library, const void *cubin, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    if ((uintptr_t)cubin % 64 != 0 || driver.refuses_code)
        return CUDA_ERROR_INVALID_IMAGE;
    *library = (CUlibrary)cubin;
    driver.loads++;
    return result_of(__func__);
}

CUresult cuLibraryUnload(CUlibrary library) {
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *entry) {
    *kernel = (CUkernel)library;
    driver.entry = entry;
    return result_of(__func__);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    *function = (CUfunction)kernel;
    return result_of(__func__);
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
    *value = attribute == CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH ? (int)driver.own_cluster : 0;
    return result_of(__func__);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        driver.devices[device].prepared++;
    return result_of(__func__);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *dims, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    driver_thread.encodes++;
    if (result_of(__func__) == CUDA_SUCCESS)
        memcpy(map, (uint64_t[]){(uintptr_t)address, UINT64_MAX}, 2 * sizeof(uint64_t));
    return result_of(__func__);
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream) {
    return result_of(__func__);
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count, CUstream stream) {
    return result_of(__func__);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    if (driver.devices[driver_thread.device].prepared == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (!clusters_fit(config))
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    driver_thread.launches++;
    driver_thread.cubin = (const char *)function;
    driver_thread.stream = config->hStream;
    driver_thread.grid = config->gridDimX;
    driver_thread.shared = config->sharedMemBytes;
    driver_thread.cluster = 0;
    driver_thread.carveout = -1;
    for (const CUlaunchAttribute *at = config->attrs; at && at < config->attrs + config->numAttrs;
         at++) {
        if (at->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            driver_thread.cluster = at->value.clusterDim.x;
#if CUDA_VERSION >= 12080
        if (at->id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
            driver_thread.carveout = (int)at->value.sharedMemCarveout;
#endif
    }
    for (size_t i = 0; i < DRIVER_ARGUMENTS; i++) {
        memcpy(&driver_thread.arguments[i], arguments[i], sizeof(uint64_t));
        if (driver_thread.wide >> i & 1)
            memcpy(&driver_thread.second_words[i], (uint64_t *)arguments[i] + 1, sizeof(uint64_t));
    }
    return result_of(__func__);
}

// NOLINTEND(misc-unused-parameters,readability-*)
