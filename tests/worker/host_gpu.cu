// A double of NVIDIA's driver and of CUPTI, for the real worker. Device memory is host memory, and
// a launch runs the kernel's own source at once, as a grid of one thread. It knows the harness and
// the kernels of tests/gpu/captured.cu. Functions that need do nothing are in
// test_captured_on_host.c.
#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace device {
using std::isinf;
using std::isnan;

struct uint4 {
    unsigned x, y, z, w;
};

struct ulonglong2 {
    unsigned long long x, y;
};

const uint4 threadIdx = {}, blockIdx = {}, blockDim = {1}, gridDim = {1};

template <typename To, typename From> To bits_as(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

#undef __device__
#undef __forceinline__
#undef __global__
#undef __launch_bounds__
#undef __shared__
#define __device__
#define __forceinline__
#define __global__
#define __launch_bounds__(threads)
#define __shared__
#define asm(...)
#define volatile(...) ("")
#define __syncthreads()
#define __shfl_xor_sync(mask, value, distance) 0
#define __ldcg(address) (*(address))
#define __logf logf
#define __trap abort
#define cospif cosf
#define clock64 random
#define atomicAdd(total, value) (*(total) += (value))
#define atomicMax(most, value) (*(most) = std::max(*(most), (value)))
#define __int_as_float bits_as<float>
#define __uint_as_float bits_as<float>
#define __float_as_uint bits_as<unsigned>
#define __longlong_as_double bits_as<double>
#define __double_as_longlong bits_as<long long>

#include "gpu/harness.cu"
#include "tests/gpu/captured.cu"
} // namespace device

namespace {
using Work = std::function<void()>;
using Graph = std::vector<Work>;
using Kernel = std::function<Work(void **)>; // which copies the arguments

template <typename... Types, size_t... Places>
Work with_arguments(void (*function)(Types...), void **arguments, std::index_sequence<Places...>) {
    return std::bind(function, *(Types *)arguments[Places]...);
}

template <typename... Types> Kernel kernel_of(void (*function)(Types...)) {
    return [=](void **arguments) {
        return with_arguments(function, arguments, std::index_sequence_for<Types...>());
    };
}

void nothing() {
}

// There is no clock to wait on.
void disturb_at_once(device::Samples samples, unsigned long long) {
    device::disturb(samples, 0);
}

#define KERNEL(name)                                                                               \
    { #name, kernel_of(device::name) }
std::map<std::string, Kernel> kernels = {
    KERNEL(fill),     KERNEL(poison_rows),
    KERNEL(compare),  KERNEL(check_guards),
    KERNEL(checksum), {"disturb", kernel_of(disturb_at_once)},
    KERNEL(perturb),  KERNEL(contrast),
    KERNEL(survey),   KERNEL(replicate),
    KERNEL(gather),   KERNEL(tally),
    KERNEL(jitter),   {"gate", kernel_of(nothing)},
    KERNEL(chase),    {"evict", kernel_of(nothing)},
};

const size_t MEMORY_BYTES = getenv("HOST_GPU_BYTES") ? atol(getenv("HOST_GPU_BYTES")) : 1 << 30;
std::map<CUdeviceptr, size_t> allocations;
Graph *capturing;

uint32_t last_id;
CUpti_CallbackFunc on_call;
CUpti_BuffersCallbackCompleteFunc on_records;
std::vector<CUpti_ActivityKernel9> records;

void *checked(CUdeviceptr address, size_t size) {
    auto found = allocations.upper_bound(address);
    if (found == allocations.begin() || (--found, address + size > found->first + found->second))
        abort();
    return (void *)address;
}

void record(uint64_t ns) {
    CUpti_ActivityKernel9 made = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    made.correlationId = ++last_id;
    made.start = 1;
    made.end = 1 + ns;
    records.push_back(made);
}

// A pass may have put a prefix before the name.
CUresult find_kernel(void *found, const char *name) {
    const char *prefix = "cutlass_";
    name += strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    *(Kernel **)found = &kernels.at(name);
    return CUDA_SUCCESS;
}

uint64_t graph_ns;
bool evicted; // since the burst began

// A `gather` that rounds is twice as fast as the others, or with $SLOW_WHEN_WARM only after an
// eviction. A `tally` is short enough for long chains.
uint64_t duration(const Kernel *kernel, bool rounds) {
    if (rounds)
        return getenv("SLOW_WHEN_WARM") && !evicted ? 230000 : 100000;
    return kernel == &kernels["tally"] ? 10000 : 200000;
}

CUresult launch(CUfunction function, void **arguments) {
    Kernel *kernel = (Kernel *)function;
    bool rounds = kernel == &kernels["gather"] && *(int *)arguments[7] == device::ROUNDED;
    evicted = kernel == &kernels["evict"] || (evicted && kernel != &kernels["gate"]);
    Work work = (*kernel)(arguments);
    if (capturing) {
        capturing->push_back([=] { work(), graph_ns += duration(kernel, rounds); });
    } else {
        work();
        record(duration(kernel, rounds));
    }
    return CUDA_SUCCESS;
}

template <typename Type, typename Value> CUresult give(Type *place, Value value) {
    *place = (Type)value;
    return CUDA_SUCCESS;
}
} // namespace

CUresult cuDriverGetVersion(int *version) {
    return give(version, CUDA_VERSION);
}

CUresult cuDeviceGetCount(int *count) {
    return give(count, 1);
}

CUresult cuDeviceGetName(char *name, int, CUdevice) {
    strcpy(name, "Host");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice) {
    memset(uuid, 0, sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice) {
    std::map<int, int> values = {{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
                                 {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
                                 {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 64 << 10},
                                 {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 232448}};
    return give(value, values[which]);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) {
    return give(bytes, MEMORY_BYTES);
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total) {
    *free_bytes = MEMORY_BYTES;
    for (const auto &allocation : allocations)
        *free_bytes -= allocation.second;
    return give(total, MEMORY_BYTES);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    *address = (CUdeviceptr)memset(aligned_alloc(256, (size + 255) / 256 * 256), 0x5a, size);
    allocations[*address] = size;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
    free(checked(address, 0));
    allocations.erase(address);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned) {
    return give(address, malloc(size));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream) {
    memset(checked(to, size), value, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) {
    memcpy(checked(to, size), checked(from, size), size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream) {
    memcpy(checked(to, size), from, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream) {
    memcpy(to, checked(from, size), size);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule, const char *name) {
    return find_kernel(function, name);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary, const char *name) {
    return find_kernel(kernel, name);
}

CUresult cuLaunchKernel(CUfunction function, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned, CUstream, void **arguments, void **) {
    return launch(function, arguments);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *, CUfunction function, void **arguments, void **) {
    return launch(function, arguments);
}

CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
    return give(&capturing, new Graph);
}

CUresult cuStreamEndCapture(CUstream, CUgraph *graph) {
    *graph = (CUgraph)capturing;
    return give(&capturing, nullptr);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long) {
    return give(executable, graph);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream) {
    graph_ns = 0;
    for (const Work &work : *(Graph *)executable)
        work();
    record(graph_ns);
    return CUDA_SUCCESS;
}

// The call by which the worker marks its place among the records.
CUresult cuStreamGetFlags(CUstream, unsigned *flags) {
    CUpti_CallbackData data = {};
    data.correlationId = ++last_id;
    on_call(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, 0, &data);
    return give(flags, 0);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *, CUpti_CallbackFunc callback, void *) {
    on_call = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    on_records = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
    on_records(nullptr, 0, nullptr, 0, 0);
    records.clear();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *, size_t, CUpti_Activity **record) {
    CUpti_ActivityKernel9 *next = *record ? (CUpti_ActivityKernel9 *)*record + 1 : records.data();
    *record = (CUpti_Activity *)next;
    return next < records.data() + records.size() ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
