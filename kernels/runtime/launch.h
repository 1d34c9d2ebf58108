// Loads cubins and launches calls through the CUDA driver. A call allocates nothing.
#ifndef TC_LAUNCH_H
#define TC_LAUNCH_H

#include "kernels/runtime/clusters.h"
#include "kernels/runtime/hook.h"
#include "kernels/runtime/resolve.h"
#include "kernels/runtime/tensor_map.h"

#include <cuda.h>
#include <string.h>

// Drivers are numbered as cuDriverGetVersion does.
enum {
    TC_DEPENDENT_DRIVER = 12030, // the oldest whose graphs take a programmatic dependency
    TC_CARVEOUT_DRIVER = 12080,  // from which a launch is given its own carve-out

    // CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, which older headers lack.
    TC_CARVEOUT_ATTRIBUTE = 14
};

typedef struct {
    CUlibrary library;
    CUkernel kernels[TC_MAX_LAUNCHES];
    size_t count;
    bool own_clusters[TC_MAX_LAUNCHES]; // the kernel was compiled with a size of cluster
    tc_hook hook;
} tc_module;

// Leaves the module empty. Harmless on one that is empty already.
static inline CUresult tc_module_unload(tc_module *module) {
    CUresult result = module->library ? TC_DRIVER(cuLibraryUnload)(module->library) : CUDA_SUCCESS;
    tc_hook_unload(&module->hook);
    memset(module, 0, sizeof *module);
    return result;
}

// Loads a cubin for every context, with one entry for each launch. On failure the module is empty.
static inline CUresult tc_module_load(tc_module *module, const void *cubin,
                                      const char *const *entries, size_t count) {
    memset(module, 0, sizeof *module);
    if (count > TC_MAX_LAUNCHES)
        return CUDA_ERROR_INVALID_VALUE;
    CUlibrary library = NULL;
    CUresult result = TC_DRIVER(cuLibraryLoadData)(&library, cubin, NULL, NULL, 0, NULL, NULL, 0);
    if (result != CUDA_SUCCESS)
        return result;
    module->library = library;
    module->count = count;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = TC_DRIVER(cuLibraryGetKernel)(&module->kernels[i], library, entries[i]);
    if (result != CUDA_SUCCESS)
        tc_module_unload(module);
    return result;
}

// Gives a loaded module its hook, unless `size` is 0. On failure the module is empty.
static inline CUresult tc_module_add_hook(tc_module *module, const void *image, size_t size) {
    CUresult result = size > 0 ? tc_hook_load(&module->hook, image, size) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        tc_module_unload(module);
    return result;
}

// Notes which kernels have `__cluster_dims__`, and so have clusters whatever their launches say.
static inline void tc_module_find_clusters(tc_module *module, CUdevice device) {
    for (size_t i = 0; i < module->count; i++) {
        int width = 0;
        CUresult result = TC_DRIVER(cuKernelGetAttribute)(
            &width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, module->kernels[i], device);
        module->own_clusters[i] = result == CUDA_SUCCESS && width > 0;
    }
}

static inline bool tc_launch_has_clusters(const tc_module *module, const tc_launch *launches,
                                          size_t index) {
    return module->own_clusters[index] || tc_cluster_blocks(&launches[index]) > 1;
}

// Whether the target can run the clusters of these launches, of which each kernel has one.
static inline bool tc_launches_fit(const tc_module *module, const tc_launch *launches,
                                   tc_target *target) {
    for (size_t i = 0; i < module->count; i++) {
        if (tc_launch_has_clusters(module, launches, i) &&
            !tc_clusters_fit(&launches[i], module->kernels[i], target))
            return false;
    }
    return true;
}

// Whether tc_launches_fit should be asked before the call is launched. A hook may change the
// launches, so tc_call_launch asks for a module that has one.
static inline bool tc_call_has_clusters(const tc_call *call, const tc_module *module) {
    bool found = false;
    for (size_t i = 0; i < module->count; i++)
        found = found || tc_launch_has_clusters(module, call->launches, i);
    return found && !module->hook.image;
}

static inline CUresult tc_kernel_prepare(CUkernel kernel, CUdevice device, const tc_facts *facts,
                                         bool clusters) {
    // Asking for the function loads it now, so that a lazy load does not fall on the first launch.
    CUfunction function = NULL;
    CUresult result = TC_DRIVER(cuKernelGetFunction)(&function, kernel);
    int fixed = 0;
    if (result == CUDA_SUCCESS)
        result = TC_DRIVER(cuKernelGetAttribute)(&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                                 kernel, device);
    if (result == CUDA_SUCCESS)
        result = TC_DRIVER(cuKernelSetAttribute)(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                 (int)facts->shared_max - fixed, kernel, device);
    if (result == CUDA_SUCCESS && clusters)
        result = TC_DRIVER(cuKernelSetAttribute)(
            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1, kernel, device);
    return result;
}

// Loads the kernels into the current context, which is on `device`, and lets them use all of the
// shared memory and, from sm_90 on, clusters of more than 8 blocks.
static inline CUresult tc_module_prepare(const tc_module *module, CUdevice device,
                                         const tc_facts *facts) {
    int major = 0;
    CUresult result = TC_DRIVER(cuDeviceGetAttribute)(
        &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    for (size_t i = 0; i < module->count && result == CUDA_SUCCESS; i++)
        result = tc_kernel_prepare(module->kernels[i], device, facts, major >= 9);
    return result;
}

// Fills in the pointers and encodes the tensor maps. `operands` is in the operation's order. May be
// called again with other pointers. After a failure the call must not be launched.
static inline CUresult tc_call_bind(tc_call *call, const uint64_t *operands, uint64_t workspace,
                                    int capability) {
    call->workspace = workspace;
    for (size_t i = 0; i < TC_MAX_OPERANDS; i++)
        call->addresses[tc_operand_region(i)] = call->align[i] != 0 ? operands[i] : 0;
    for (size_t i = 0; i < call->buffer_count; i++)
        call->addresses[TC_FIRST_BUFFER + i] = workspace + (uint64_t)call->buffer_offsets[i];
    for (size_t i = 0; i < call->launch_count; i++) {
        for (size_t j = 0; j < call->launches[i].argument_count; j++) {
            tc_argument *argument = &call->launches[i].arguments[j];
            if (argument->kind == TC_STEP_POINTER)
                argument->bits = call->addresses[argument->index] + argument->start;
            if (argument->kind == TC_STEP_MAP_POINTER)
                argument->bits = workspace + (uint64_t)call->maps[argument->index].offset;
        }
    }
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < call->map_count && result == CUDA_SUCCESS; i++) {
        tc_map *map = &call->maps[i];
        result = tc_map_encode(map, call->addresses[map->region] + map->start, capability);
    }
    return result;
}

static inline CUresult tc_fill_enqueue(const tc_fill *fill, uint64_t address, CUstream stream) {
    if (fill->pattern == 0)
        return TC_DRIVER(cuMemsetD8Async)(address, 0, (size_t)fill->bytes, stream);
    // Only buffers have a pattern, and their padding has room for a last partial word.
    return TC_DRIVER(cuMemsetD32Async)(address, fill->pattern, ((size_t)fill->bytes + 3) / 4,
                                       stream);
}

// Writes the map as runs of equal words. A captured memset holds its value, whereas a captured copy
// would read host memory each time the graph runs.
static inline CUresult tc_map_enqueue(const tc_map *map, uint64_t address, CUstream stream) {
    CUresult result = CUDA_SUCCESS;
    size_t start = 0;
    for (size_t end = 1; end <= TC_MAP_BYTES / 4 && result == CUDA_SUCCESS; end++) {
        if (end < TC_MAP_BYTES / 4 && map->encoded[end] == map->encoded[start])
            continue;
        result = TC_DRIVER(cuMemsetD32Async)(address + 4 * start, map->encoded[start], end - start,
                                             stream);
        start = end;
    }
    return result;
}

// Takes at most 8 bytes for each member.
static inline void tc_struct_pack(const tc_argument *members, size_t count, unsigned char *bytes) {
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = tc_argument_size(members[i].kind);
        if (size == 0 || size > sizeof members[i].bits)
            return;
        offset = tc_member_offset(offset, size);
        memcpy(bytes + offset, &members[i].bits, size);
        offset += size;
    }
}

// With `early`, the kernel may start before the one ahead of it in the stream has ended.
static inline CUresult tc_launch_enqueue(const tc_call *call, const tc_launch *launch,
                                         CUkernel kernel, bool early, CUstream stream) {
    // The driver only reads the arguments. Every CUDA host is little-endian, so a narrow one starts
    // where `bits` does.
    void *arguments[TC_MAX_ARGUMENTS];
    uint64_t structs[TC_MAX_ARGUMENTS];
    for (size_t i = 0, count = 0; i < launch->argument_count; i++, count++) {
        const tc_argument *argument = &launch->arguments[i];
        arguments[count] = argument->kind == TC_STEP_MAP
                               ? (void *)call->maps[argument->index].encoded
                               : (void *)&argument->bits;
        if (argument->kind == TC_STEP_STRUCT) {
            arguments[count] = &structs[i];
            memset(&structs[i], 0, argument->index * sizeof *structs);
            tc_struct_pack(argument + 1, argument->index, (unsigned char *)&structs[i]);
            i += argument->index;
        } else if (argument->kind == TC_STEP_HOOK) {
            arguments[count] = (void *)(uintptr_t)argument->bits;
            i += argument->index;
        }
    }
    CUlaunchAttribute attributes[3];
    CUlaunchConfig config = tc_launch_config(launch, stream, attributes);
    if (early) {
        CUlaunchAttribute *attribute = &attributes[config.numAttrs++];
        memset(attribute, 0, sizeof *attribute);
        attribute->id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        attribute->value.programmaticStreamSerializationAllowed = 1;
        config.attrs = attributes;
    }
    if (launch->carveout > 0 && tc_driver_version() >= TC_CARVEOUT_DRIVER) {
        CUlaunchAttribute *attribute = &attributes[config.numAttrs++];
        unsigned percent = launch->carveout - 1;
        memset(attribute, 0, sizeof *attribute);
        attribute->id = (CUlaunchAttributeID)TC_CARVEOUT_ATTRIBUTE;
        memcpy(&attribute->value, &percent, sizeof percent);
        config.attrs = attributes;
    }
    return TC_DRIVER(cuLaunchKernelEx)(&config, (CUfunction)kernel, arguments, NULL);
}

// `launches` stands in for the call's own. A dependent kernel is just as right when it is launched
// in the ordinary way. That is done behind the call's own memsets, and if the driver could not
// capture an early start in a graph.
static inline CUresult tc_call_enqueue(const tc_call *call, const tc_launch *launches,
                                       const tc_module *module, CUstream stream) {
    bool dependent = call->dependent && tc_driver_version() >= TC_DEPENDENT_DRIVER;
    bool memsets = call->fill_count > 0;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < call->fill_count && result == CUDA_SUCCESS; i++)
        result = tc_fill_enqueue(&call->fills[i], call->addresses[call->fills[i].region], stream);
    for (size_t i = 0; i < call->map_count && result == CUDA_SUCCESS; i++) {
        const tc_map *map = &call->maps[i];
        memsets = memsets || map->offset >= 0;
        if (map->offset >= 0)
            result = tc_map_enqueue(map, call->workspace + (uint64_t)map->offset, stream);
    }
    for (size_t i = 0; i < call->launch_count && result == CUDA_SUCCESS; i++) {
        bool early = dependent && (i > 0 || !memsets);
        result = tc_launch_enqueue(call, &launches[i], module->kernels[i], early, stream);
    }
    return result;
}

// If the launch has the hook's argument, builds that in `room`.
static inline CUresult tc_launch_build(tc_launch *launch, const tc_hook *hook, int capability,
                                       void *room) {
    for (size_t i = 0; i < launch->argument_count; i++) {
        tc_argument *argument = &launch->arguments[i];
        if (argument->kind != TC_STEP_HOOK)
            continue;
        uint64_t inputs[TC_MAX_ARGUMENTS] = {0};
        tc_struct_pack(argument + 1, argument->index, (unsigned char *)inputs);
        argument->bits = (uintptr_t)room;
        return tc_hook_call(hook, capability, inputs, room, launch);
    }
    return CUDA_SUCCESS;
}

// Enqueues a bound call: the fills, the maps that are passed by pointer, then the launches. Once
// it returns, the stream needs nothing of `call`. A hook runs first, so that nothing is enqueued if
// it fails. CUDA_ERROR_NOT_SUPPORTED if it declines, or asks for clusters that do not fit.
static inline CUresult tc_call_launch(const tc_call *call, const tc_module *module,
                                      tc_target *target) {
    CUstream stream = target->stream;
    if (module->count != call->launch_count)
        return CUDA_ERROR_INVALID_VALUE;
    if (!module->hook.image)
        return tc_call_enqueue(call, call->launches, module, stream);
    unsigned char room[TC_HOOK_BYTES + TC_HOOK_ALIGN];
    void *aligned = room + (TC_HOOK_ALIGN - (uintptr_t)room % TC_HOOK_ALIGN);
    tc_launch launches[TC_MAX_LAUNCHES];
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < call->launch_count && result == CUDA_SUCCESS; i++) {
        launches[i] = call->launches[i];
        result = tc_launch_build(&launches[i], &module->hook, target->capability, aligned);
    }
    if (result == CUDA_SUCCESS && !tc_launches_fit(module, launches, target))
        return CUDA_ERROR_NOT_SUPPORTED;
    return result == CUDA_SUCCESS ? tc_call_enqueue(call, launches, module, stream) : result;
}

#endif
