// The driver side of the runtime, against a double of the driver that writes down what it is asked.
#include "kernels/runtime/call.h"
#include "tests/support/manifest.h"
#include "tests/support/support.h"

#include <cuda.h>
#include <inttypes.h>
#include <string.h>

#define STREAM ((CUstream)0x57)
#define WORKSPACE 0x10000

static const uint64_t OPERANDS[TC_MAX_OPERANDS] = {0xa00, 0xb00, 0xd00, 0};

static struct {
    Text log;
    int major;
    int version;
    int calls_left; // before one fails; negative for never
    Plan plan;
    unsigned char workspace[1024];
} gpu;

static CUresult outcome(void) {
    return gpu.calls_left-- == 0 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static CUresult fake_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                                          CUdevice device) {
    assert_int_equal(attribute, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    assert_int_equal(device, 3);
    *value = gpu.major;
    return outcome();
}

static CUresult fake_cuKernelGetAttribute(int *value, CUfunction_attribute attribute,
                                          CUkernel kernel, CUdevice device) {
    assert_int_equal(attribute, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    assert_true(kernel && device == 3);
    *value = 48;
    return outcome();
}

static CUresult fake_cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    *function = (CUfunction)kernel;
    text_printf(&gpu.log, "load %s\n", (const char *)kernel);
    return outcome();
}

static CUresult fake_cuKernelSetAttribute(CUfunction_attribute attribute, int value,
                                          CUkernel kernel, CUdevice device) {
    bool shared = attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    assert_true(shared || attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
    assert_true(kernel && device == 3);
    text_printf(&gpu.log, "%s %d\n", shared ? "shared" : "large clusters", value);
    return outcome();
}

static CUresult fake_cuLibraryLoadData(CUlibrary *library, const void *code, const void *options,
                                       const void *values, unsigned count,
                                       const void *library_options, const void *library_values,
                                       unsigned library_count) {
    assert_false(options || values || count || library_options || library_values || library_count);
    *library = (CUlibrary)code;
    return outcome();
}

// A kernel's handle is its name.
static CUresult fake_cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    assert_string_equal((const char *)library, "cubin");
    *kernel = (CUkernel)name;
    return outcome();
}

static CUresult fake_cuLibraryUnload(CUlibrary library) {
    text_printf(&gpu.log, "unload %s\n", (const char *)library);
    return outcome();
}

static CUresult fake_cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count,
                                     CUstream stream) {
    assert_ptr_equal(stream, STREAM);
    text_printf(&gpu.log, "set %zu bytes at %llx to %x\n", count, address, value);
    return outcome();
}

static CUresult fake_cuMemsetD32Async(CUdeviceptr address, unsigned value, size_t count,
                                      CUstream stream) {
    assert_ptr_equal(stream, STREAM);
    assert_in_range(address, WORKSPACE, WORKSPACE + sizeof gpu.workspace - 4 * count);
    for (size_t i = 0; i < count; i++)
        memcpy(gpu.workspace + (address - WORKSPACE) + 4 * i, &value, 4);
    text_printf(&gpu.log, "set %zu words at %llx to %x\n", count, address, value);
    return outcome();
}

// A map is encoded as its description.
static CUresult
fake_cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                            void *address, const cuuint64_t *dims, const cuuint64_t *strides,
                            const cuuint32_t *box, const cuuint32_t *steps,
                            CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                            CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    assert_int_equal((uintptr_t)map % 64, 0);
    assert_int_equal(interleave, CU_TENSOR_MAP_INTERLEAVE_NONE);
    assert_int_equal(fill, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    Text text = {.arena = ARENA};
    text_printf(&text, "<%" PRIxPTR " type %d swizzle %d l2 %d", (uintptr_t)address, type, swizzle,
                promotion);
    for (size_t i = 0; i < rank; i++) {
        assert_int_equal(steps[i], 1);
        text_printf(&text, ", %u of %" PRIu64, box[i], dims[i]);
        if (i > 0)
            text_printf(&text, " by %" PRIu64, strides[i - 1]);
    }
    text_printf(&text, ">");
    assert_true(text.size < sizeof *map);
    memcpy(map, text.data, text.size + 1);
    return outcome();
}

// Kernels are named "0", "1" and so on, after their launches.
static CUresult fake_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                                      void **arguments, void **extra) {
    assert_ptr_equal(config->hStream, STREAM);
    assert_null(extra);
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    const char *name = (const char *)function;
    text_printf(&gpu.log, "launch %s grid %u %u %u block %u %u %u shared %u", name,
                config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                config->blockDimY, config->blockDimZ, config->sharedMemBytes);
    for (size_t i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
            text_printf(&gpu.log, " early %d", value->programmaticStreamSerializationAllowed);
            continue;
        }
        assert_int_equal(config->attrs[i].id, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
        text_printf(&gpu.log, " cluster %u %u %u", value->clusterDim.x, value->clusterDim.y,
                    value->clusterDim.z);
    }
    text_printf(&gpu.log, ":");
    Sizes sizes = plan_argument_sizes(ARENA, &gpu.plan, (size_t)(name[0] - '0'));
    for (size_t i = 0; i < sizes.count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): the plan gives their count
        if (!arguments[i])
            return CUDA_ERROR_INVALID_VALUE;
        if (sizes.items[i] == sizeof(CUtensorMap)) {
            text_printf(&gpu.log, " %s", (const char *)arguments[i]);
            continue;
        }
        uint64_t bits = 0;
        memcpy(&bits, arguments[i], sizes.items[i]);
        text_printf(&gpu.log, " %" PRIx64, bits);
    }
    text_printf(&gpu.log, "\n");
    return outcome();
}

static CUresult fake_cuDriverGetVersion(int *version) {
    *version = gpu.version;
    return CUDA_SUCCESS;
}

// Only a module with a hook would ask about its clusters here. tests/launcher/ covers that.
#define fake_cuCtxGetId(context, id) CUDA_ERROR_INVALID_CONTEXT
#define fake_cuStreamGetCtx(stream, context) CUDA_ERROR_UNKNOWN
#define fake_cuOccupancyMaxActiveClusters(count, function, config)                                 \
    ((void)(config), CUDA_ERROR_UNKNOWN)
#define fake_cuOccupancyMaxPotentialClusterSize(size, function, config) CUDA_ERROR_UNKNOWN

#define TC_DRIVER(name) fake_##name
#include "kernels/runtime/launch.h"

#define TARGET (&(tc_target){STREAM, 90})

static const tc_facts FACTS = {132, 1048};

static tc_module start(size_t launches) {
    static const char *const ENTRIES[] = {"0", "1"};
    memset(&gpu, 0, sizeof gpu);
    gpu.log.arena = ARENA;
    gpu.calls_left = -1;
    tc_module module;
    assert_int_equal(tc_module_load(&module, "cubin", ENTRIES, launches), CUDA_SUCCESS);
    return module;
}

static const char *take_log(void) {
    const char *log = text_string(&gpu.log);
    gpu.log = (Text){.arena = ARENA};
    return log;
}

static tc_call bound_call(const char *body) {
    Shape shape = must_parse_gemm("m=3 n=16 k=64 dtype=bf16");
    gpu.plan = must_plan_default(must_read_manifest(body), &shape);
    tc_call call;
    assert_null(tc_plan_resolve(gpu.plan.words, gpu.plan.count, shape.field, &FACTS, &call));
    assert_null(tc_call_accepts(&call, OPERANDS, WORKSPACE));
    assert_int_equal(tc_call_bind(&call, OPERANDS, WORKSPACE, 90), CUDA_SUCCESS);
    return call;
}

static void preparing_raises_the_limits_that_the_gpu_has(void **state) {
    (void)state;
    tc_module module = start(2);
    gpu.major = 8;
    assert_int_equal(tc_module_prepare(&module, 3, &FACTS), CUDA_SUCCESS);
    assert_string_equal(take_log(), "load 0\nshared 1000\nload 1\nshared 1000\n");
    gpu.major = 9;
    assert_int_equal(tc_module_prepare(&module, 3, &FACTS), CUDA_SUCCESS);
    assert_contains(take_log(), "load 1\nshared 1000\nlarge clusters 1\n");
}

static void a_missing_entry_leaves_nothing_loaded(void **state) {
    (void)state;
    tc_module module = start(1);
    gpu.calls_left = 1;
    assert_int_equal(tc_module_load(&module, "cubin", WORDS("0"), 1), CUDA_ERROR_UNKNOWN);
    assert_int_equal(tc_module_unload(&module), CUDA_SUCCESS);
    assert_string_equal(take_log(), "unload cubin\n");
}

static const char SPLIT[] =
    "entry: k\n"
    "clear: [D]\n"
    "buffers:\n"
    "  tops: {bytes: 4 * m, fill: -inf}\n"
    "  plain: {bytes: 257}\n"
    "  counts: {bytes: 6, fill: -2, type: i32}\n"
    "launch:\n"
    "  - {grid: [m, 2], block: [32, 4], shared: 64, args: [B, tops, plain, {i32: -m}, {f32: 1}]}\n"
    "  - {grid: [4, 1, 2], block: 8, cluster: [2, 1, 2],\n"
    "     args: [D, bias, counts, null, {bool: k > 1}, {i64: 1 << 40}, {f64: -2}]}\n";

static void a_call_fills_and_then_launches_in_order(void **state) {
    (void)state;
    tc_module module = start(2);
    tc_call call = bound_call(SPLIT);
    assert_int_equal(call.workspace_bytes, 1024);
    assert_int_equal(tc_call_launch(&call, &module, TARGET), CUDA_SUCCESS);
    assert_string_equal(take_log(), "set 96 bytes at d00 to 0\n"
                                    "set 3 words at 10000 to ff800000\n"
                                    "set 2 words at 10300 to fffffffe\n"
                                    "launch 0 grid 3 2 1 block 32 4 1 shared 64: "
                                    "b00 10000 10100 fffffffd 3f800000\n"
                                    "launch 1 grid 4 1 2 block 8 1 1 shared 0 cluster 2 1 2: "
                                    "d00 0 10300 0 1 10000000000 c000000000000000\n");
}

static void structs_halves_and_scales_arrive_as_c_lays_them_out(void **state) {
    (void)state;
    tc_module module = start(1);
    tc_call call = bound_call(
        "entry: k\nlaunch: {grid: 1, block: 1, args: [{struct: [{bool: true}, {f16: -1.5}, "
        "{i32: m}]}, {struct: [D]}, {bf16: 1}, {f16: 65504}, {f16: 6e-8}, {f16: 0.1}, "
        "{f32: 1 / sqrt(k)}, {f32: 2/sqrt(k * (1 + 1))}]}\n");
    assert_int_equal(tc_call_launch(&call, &module, TARGET), CUDA_SUCCESS);
    assert_contains(take_log(), ": 3be000001 d00 3f80 7bff 1 2e66 3e000000 3e3504f3\n");

    bound_call("entry: k\nlaunch: {grid: 1, block: 1, args: [{struct: [{i32: m}, D, {bool: 1}]}]}");
    assert_int_equal(plan_argument_sizes(ARENA, &gpu.plan, 0).items[0], 24);
    static const char *const BAD[] = {"{f16: 65520}", "{f32: 1 / sqrt(k) * (2)}", "{f32: sqrt(k)}",
                                      "{struct: []}", "{struct: [{struct: [A]}]}"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        Kernel *kernel = NULL;
        const char *body =
            arena_printf(ARENA, "entry: k\nlaunch: {grid: 1, block: 1, args: [D, %s]}", BAD[i]);
        assert_fails(try_manifest(body, &kernel), STATUS_BAD_INPUT, "k.yaml:5");
    }
}

static void the_first_failure_ends_a_call(void **state) {
    (void)state;
    tc_module module = start(2);
    tc_call call = bound_call(SPLIT);
    for (int sound = 0; sound < 5; sound++) {
        gpu.calls_left = sound;
        assert_int_equal(tc_call_launch(&call, &module, TARGET), CUDA_ERROR_UNKNOWN);
        assert_int_equal(gpu.calls_left, -1);
    }
    module.count = 1;
    assert_int_equal(tc_call_launch(&call, &module, TARGET), CUDA_ERROR_INVALID_VALUE);
}

static void a_copy_of_a_call_can_be_bound_to_other_pointers(void **state) {
    (void)state;
    tc_module module = start(1);
    tc_call call = bound_call("entry: k\nlaunch: {grid: 1, block: 1, args: [D, {tma: A, dims: "
                              "[k, m, batch], box: [32, 2, 1], swizzle: 64, l2_promotion: 256}]}");
    tc_call copy = call;
    assert_int_equal(tc_call_bind(&copy, (uint64_t[]){0x1a0, 0, 0x1d0}, 0, 90), CUDA_SUCCESS);
    const char *map =
        arena_printf(ARENA, "type %d swizzle %d l2 %d, %s", CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
                     CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                     "32 of 64, 2 of 3 by 128, 1 of 1 by 384");
    assert_int_equal(tc_call_launch(&call, &module, TARGET), CUDA_SUCCESS);
    assert_contains(take_log(), arena_printf(ARENA, ": d00 <a00 %s>\n", map));
    memset(&call, 0, sizeof call);
    assert_int_equal(tc_call_launch(&copy, &module, TARGET), CUDA_SUCCESS);
    assert_contains(take_log(), arena_printf(ARENA, ": 1d0 <1a0 %s>\n", map));
}

static void a_map_passed_by_pointer_is_written_to_the_workspace(void **state) {
    (void)state;
    tc_module module = start(1);
    tc_call call = bound_call("entry: k\nbuffers: {x: {bytes: 256}}\n"
                              "launch: {grid: 1, block: 1, args: [D, {tma: x, type: f32, "
                              "dims: [4, 2], strides: [32], box: [4, 1], by: pointer}]}");
    assert_int_equal(call.workspace_bytes, 512);
    memset(gpu.workspace, 0xee, sizeof gpu.workspace);
    assert_int_equal(tc_call_launch(&call, &module, TARGET), CUDA_SUCCESS);
    assert_contains(take_log(), ": d00 10100\n");
    assert_memory_equal(gpu.workspace + 256, call.maps[0].encoded, TC_MAP_BYTES);
    assert_int_equal(gpu.workspace[256 + TC_MAP_BYTES], 0xee);
    assert_string_equal((const char *)gpu.workspace + 256,
                        arena_printf(ARENA, "<10000 type %d swizzle 0 l2 0, 4 of 4, 1 of 2 by 128>",
                                     CU_TENSOR_MAP_DATA_TYPE_FLOAT32));
}

static void only_pointers_that_are_used_must_be_aligned(void **state) {
    (void)state;
    start(1);
    tc_call call = bound_call("entry: k\nalign: 4\nbuffers: {x: {bytes: 1}}\nlaunch: {grid: 1, "
                              "block: 1, args: [D, x, {tma: A, dims: [m * k], box: [8]}]}");
    assert_null(tc_call_accepts(&call, (uint64_t[TC_MAX_OPERANDS]){16, 1, 4}, 256));
    assert_non_null(tc_call_accepts(&call, (uint64_t[TC_MAX_OPERANDS]){16, 1, 2}, 256));
    assert_non_null(tc_call_accepts(&call, (uint64_t[TC_MAX_OPERANDS]){8, 1, 4}, 256));
    assert_non_null(tc_call_accepts(&call, (uint64_t[TC_MAX_OPERANDS]){16, 1, 4}, 128));
}

// The launches of a dependent call, whose manifest also has the lines of `more`.
static const char *dependent_launches(int version, const char *more, const char *argument) {
    tc_module module = start(2);
    gpu.version = version;
    const Kernel *kernel =
        must_read_manifest(arena_printf(ARENA,
                                        "dependent_launch: a\nentry: k\n%s\nlaunch:\n- {grid: 2, "
                                        "block: 1, cluster: 2, args: [%s]}\n"
                                        "- {grid: 1, block: 1, args: [D]}\n",
                                        more, argument));
    Shape shape = must_parse_gemm("m=3 n=16 k=64 dtype=bf16");
    Candidate candidate;
    tc_call call;
    assert_ok(candidate_parse(ARENA, kernel, &shape, "", "dependent_launch=a", &candidate, ERROR));
    assert_ok(plan_make(ARENA, &candidate, &gpu.plan, ERROR));
    assert_null(tc_plan_resolve(gpu.plan.words, gpu.plan.count, shape.field, &FACTS, &call));
    assert_int_equal(tc_call_bind(&call, OPERANDS, WORKSPACE, 90), CUDA_SUCCESS);
    assert_int_equal(tc_call_launch(&call, &module, TARGET), CUDA_SUCCESS);
    return take_log();
}

static void a_dependent_call_starts_early_unless_memsets_or_the_driver_forbid(void **state) {
    (void)state;
    const char *log = dependent_launches(12030, "", "A");
    assert_contains(log, "cluster 2 1 1 early 1: a00\n");
    assert_contains(log, "shared 0 early 1: d00\n");
    assert_null(strstr(dependent_launches(12020, "", "A"), "early"));
    const char *behind_memsets[] = {
        dependent_launches(13000, "clear: [D]", "A"),
        dependent_launches(13000, "", "{tma: A, dims: [m * k], box: [8], by: pointer}")};
    for (size_t i = 0; i < COUNT_OF(behind_memsets); i++) {
        assert_contains(behind_memsets[i], "cluster 2 1 1: ");
        assert_contains(behind_memsets[i], "shared 0 early 1: d00\n");
    }
}

static void the_list_of_driver_functions_is_complete(void **state) {
    (void)state;
#define NAME_AND_PARENTHESIS(name) #name ") "
    static const char LISTED[] = TC_DRIVER_FUNCTIONS(NAME_AND_PARENTHESIS);
    const char *source = read_text(source_path("kernels/runtime/launch.h"));
    for (const char *at = strstr(source, "TC_DRIVER(cu"); at; at = strstr(at, "TC_DRIVER(cu")) {
        at += strlen("TC_DRIVER(");
        assert_contains(LISTED, arena_copy(ARENA, at, strcspn(at, ")") + 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(preparing_raises_the_limits_that_the_gpu_has),
        TEST(a_missing_entry_leaves_nothing_loaded),
        TEST(a_call_fills_and_then_launches_in_order),
        TEST(structs_halves_and_scales_arrive_as_c_lays_them_out),
        TEST(the_first_failure_ends_a_call),
        TEST(a_copy_of_a_call_can_be_bound_to_other_pointers),
        TEST(a_map_passed_by_pointer_is_written_to_the_workspace),
        TEST(only_pointers_that_are_used_must_be_aligned),
        TEST(a_dependent_call_starts_early_unless_memsets_or_the_driver_forbid),
        TEST(the_list_of_driver_functions_is_complete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
