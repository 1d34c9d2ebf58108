#include "gpu/health.h"

#include "gpu/driver.h"

#include <dlfcn.h>

// nvml.h is not in every toolkit. All of these return 0 on success.
typedef struct {
    int (*nvmlInit_v2)(void);
    int (*nvmlDeviceGetHandleByPciBusId_v2)(const char *bus, void **device);
    int (*nvmlDeviceGetCurrentClocksThrottleReasons)(void *device, unsigned long long *reasons);
    int (*nvmlDeviceGetComputeRunningProcesses_v3)(void *device, unsigned *count, void *processes);
} Nvml;

static const Symbol SYMBOLS[] = {
    {"nvmlInit_v2", offsetof(Nvml, nvmlInit_v2)},
    {"nvmlDeviceGetHandleByPciBusId_v2", offsetof(Nvml, nvmlDeviceGetHandleByPciBusId_v2)},
    {"nvmlDeviceGetCurrentClocksThrottleReasons",
     offsetof(Nvml, nvmlDeviceGetCurrentClocksThrottleReasons)},
    {"nvmlDeviceGetComputeRunningProcesses_v3",
     offsetof(Nvml, nvmlDeviceGetComputeRunningProcesses_v3)},
};

enum {
    NVML_INSUFFICIENT_SIZE = 7,
    // The power cap, hardware slowdown, software and hardware thermal slowdown, the power brake.
    SLOWING_REASONS = 0x04 | 0x08 | 0x20 | 0x40 | 0x80,
};

static Nvml nvml;

static void *open_device(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    char bus[32];
    void *device = NULL;
    bool ok = library && !library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), &nvml) &&
              nvml.nvmlInit_v2() == 0 &&
              driver.cuDeviceGetPCIBusId(bus, sizeof bus, gpu.device) == CUDA_SUCCESS &&
              nvml.nvmlDeviceGetHandleByPciBusId_v2(bus, &device) == 0;
    return ok ? device : NULL;
}

unsigned health_trouble(void) {
    static bool tried;
    static void *device;
    if (!tried)
        device = open_device();
    tried = true;
    if (!device)
        return 0;

    unsigned trouble = 0;
    unsigned long long reasons = 0;
    if (nvml.nvmlDeviceGetCurrentClocksThrottleReasons(device, &reasons) == 0 &&
        (reasons & SLOWING_REASONS))
        trouble |= TROUBLE_THROTTLED;
    unsigned processes = 0;
    int status = nvml.nvmlDeviceGetComputeRunningProcesses_v3(device, &processes, NULL);
    if (status == NVML_INSUFFICIENT_SIZE && processes > 1)
        trouble |= TROUBLE_SHARED;
    return trouble;
}
