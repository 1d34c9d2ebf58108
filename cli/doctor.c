#include "cli/frame/gpu_option.h"
#include "cli/frame/output.h"
#include "compile/toolchain/catalog.h"
#include "compile/toolchain/search_paths.h"
#include "compile/toolchain/toolkit.h"
#include "controls/cache/cache.h"
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "search/measure/worker_code.h"

#include <stdio.h>
#include <string.h>

static const Option OPTIONS[] = {
    DEVICE_OPTION,
    {"cache", "DB", "The cache to look at"},
};

typedef struct {
    Arena *arena;
    const Args *args;
    bool has_compiler;
    Compiler compiler;
    Worker *worker;
    bool equipped;
    Problem problem; // a small GEMM, to have something to ask the vendor library
} Diagnosis;

// Each says what it found, or fails with what is wrong and what to do.
typedef bool Examination(Diagnosis *diagnosis, const char **finding, Error *error);

static bool probe_compiler(Diagnosis *diagnosis, const char **finding, Error *error) {
    Compiler compiler;
    const char *library = NULL;
    if (!compiler_identify(diagnosis->arena, &compiler, error) || !toolkit_library(&library, error))
        return false;
    diagnosis->has_compiler = true;
    diagnosis->compiler = compiler;
    *finding = arena_printf(diagnosis->arena, "NVRTC %s, %s", compiler.version, library);
    return true;
}

static bool list_installed(Diagnosis *diagnosis, Tool tool, const char *use, const char **finding,
                           Error *error) {
    Compilers found = catalog_list(tool);
    Text lines = {.arena = diagnosis->arena};
    for (size_t i = 0; i < found.count; i++) {
        text_separate(&lines, "\n");
        text_printf(&lines, "%s, %s", found.items[i].version, found.items[i].path);
    }
    *finding = lines.data;
    return found.count > 0 || FAIL(error, STATUS_MISSING, "for %s: %s", use,
                                   search_paths_install_command(diagnosis->arena, tool, "13"));
}

static bool probe_nvrtc(Diagnosis *diagnosis, const char **finding, Error *error) {
    return list_installed(diagnosis, TOOL_NVRTC, "an objective's `compilers`", finding, error);
}

static bool probe_ptxas(Diagnosis *diagnosis, const char **finding, Error *error) {
    return list_installed(diagnosis, TOOL_PTXAS, "passes, PTX sources and ACFs", finding, error);
}

static bool probe_tileiras(Diagnosis *diagnosis, const char **finding, Error *error) {
    return list_installed(diagnosis, TOOL_TILEIRAS, "Tile C++", finding, error);
}

static bool probe_headers(Diagnosis *diagnosis, const char **finding, Error *error) {
    *finding = diagnosis->has_compiler ? toolkit_headers() : NULL;
    return *finding || FAIL(error, STATUS_MISSING,
                            "none beside NVRTC; only kernels that include cuda_bf16.h and the like "
                            "need them");
}

static bool probe_gpu(Diagnosis *diagnosis, const char **finding, Error *error) {
    if (!gpu_option_open(diagnosis->arena, diagnosis->args, &diagnosis->worker, error))
        return false;
    const GpuInfo *info = worker_info(diagnosis->worker);
    *finding = arena_printf(diagnosis->arena, "%s (%s, %d SMs, %.0f GiB), driver for CUDA %d.%d",
                            info->device.name, info->device.arch, (int)info->device.sms,
                            (double)info->memory_bytes / 0x1p30, (int)(info->driver_version / 1000),
                            (int)(info->driver_version % 1000 / 10));
    return true;
}

static const char *lacking(const Diagnosis *diagnosis) {
    return diagnosis->worker ? "compiler" : "GPU";
}

// Every driver of a major version runs the code of all its toolkits.
static bool probe_driver(Diagnosis *diagnosis, const char **finding, Error *error) {
    if (!diagnosis->worker || !diagnosis->has_compiler)
        return FAIL(error, STATUS_MISSING, "cannot be judged without a %s", lacking(diagnosis));
    int version = (int)worker_info(diagnosis->worker)->driver_version;
    int needed = compiler_release(&diagnosis->compiler) / 100;
    *finding = arena_printf(diagnosis->arena, "runs the code of CUDA %d", needed);
    return version / 1000 >= needed ||
           FAIL(error, STATUS_MISSING,
                "too old: it is for CUDA %d.%d, but NVRTC %s needs one for CUDA %d.\nUpdate the "
                "driver, or set TUNECTL_CUDA to a toolkit of CUDA %d.",
                version / 1000, version % 1000 / 10, diagnosis->compiler.version, needed,
                version / 1000);
}

static bool probe_timer(Diagnosis *diagnosis, const char **finding, Error *error) {
    if (!diagnosis->worker || !diagnosis->has_compiler)
        return FAIL(error, STATUS_MISSING, "cannot be tried without a %s", lacking(diagnosis));
    Problem *problem = &diagnosis->problem;
    Workload workload = {&GEMM};
    WorkerCode *worker_code = NEW(diagnosis->arena, WorkerCode);
    problem->op = &GEMM;
    if (!shape_parse(&GEMM, "m=64 n=64 k=64 dtype=f16", &problem->shape, error))
        return false;
    PUSH(diagnosis->arena, &workload.shapes, (WeightedShape){problem->shape, 1});
    diagnosis->equipped =
        worker_code_build(diagnosis->arena, &workload, &worker_info(diagnosis->worker)->device,
                          worker_code, error) &&
        worker_equip(diagnosis->worker, &worker_code->harness, true, error);
    *finding = "CUPTI starts, and compiled code loads";
    return diagnosis->equipped;
}

static bool ask_vendor(Diagnosis *diagnosis, const Problem *problem, const char **finding,
                       Error *error) {
    size_t algorithms = 0;
    if (!diagnosis->equipped)
        return FAIL(error, STATUS_MISSING, "cannot be tried without a working GPU");
    if (!worker_vendor(diagnosis->worker, problem, MAX_RUNNABLES, &algorithms, finding, error))
        return false;
    return algorithms > 0 || FAIL(error, STATUS_MISSING, "%s; %s will have no vendor baseline",
                                  *finding, problem->op->name);
}

static bool probe_vendor(Diagnosis *diagnosis, const char **finding, Error *error) {
    return ask_vendor(diagnosis, &diagnosis->problem, finding, error);
}

static bool probe_cudnn(Diagnosis *diagnosis, const char **finding, Error *error) {
    Problem problem = {&ATTENTION};
    return shape_parse(&ATTENTION, "q_len=128 kv_len=128 heads=1 head_dim=64 causal=true dtype=f16",
                       &problem.shape, error) &&
           ask_vendor(diagnosis, &problem, finding, error);
}

static bool probe_cache(Diagnosis *diagnosis, const char **finding, Error *error) {
    Cache *cache = NULL;
    if (!cache_locate(diagnosis->arena, args_string(diagnosis->args, "cache"), finding, error) ||
        !cache_open_existing(*finding, &cache, error))
        return false;
    if (!cache)
        *finding = arena_printf(diagnosis->arena, "%s (not created yet)", *finding);
    cache_close(cache);
    return true;
}

static const struct {
    const char *name;
    Examination *probe;
    bool needed; // for a search
} PROBES[] = {
    {"compiler", probe_compiler, true},  {"headers", probe_headers, false},
    {"nvrtc", probe_nvrtc, false},       {"ptxas", probe_ptxas, false},
    {"tileiras", probe_tileiras, false}, {"gpu", probe_gpu, true},
    {"driver", probe_driver, false},     {"timer", probe_timer, true},
    {"vendor", probe_vendor, false},     {"cudnn", probe_cudnn, false},
    {"cache", probe_cache, true},
};

static void print_finding(const char *name, bool ok, const char *finding) {
    printf("%-9s %-8s ", name, ok ? "ok" : "missing");
    for (; *finding != '\0'; finding++) {
        putchar(*finding);
        if (*finding == '\n')
            printf("%19s", "");
    }
    putchar('\n');
}

static bool run(Arena *arena, const Args *args, Error *error) {
    int64_t device = 0;
    if (!args_integer(args, "device", 0, INT32_MAX, &device, error))
        return false;
    Diagnosis diagnosis = {arena, args};
    cJSON *result = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(PROBES); i++) {
        const char *finding = NULL;
        Error trouble = {0};
        bool ok = PROBES[i].probe(&diagnosis, &finding, &trouble);
        if (!ok && PROBES[i].needed && error->status == STATUS_OK)
            error->status = trouble.status;
        cJSON *entry = cJSON_AddObjectToObject(result, PROBES[i].name);
        cJSON_AddBoolToObject(entry, "ok", ok);
        cJSON_AddStringToObject(entry, "detail", ok ? finding : trouble.message);
        if (!args->json)
            print_finding(PROBES[i].name, ok, ok ? finding : trouble.message);
        error_clear(&trouble);
    }
    worker_close(diagnosis.worker);
    bool healthy = error->status == STATUS_OK;
    cJSON_AddBoolToObject(result, "can_search", healthy);
    cJSON_AddBoolToObject(result, "can_apply", diagnosis.has_compiler);
    if (args->json) {
        output_json(result);
        return healthy;
    }
    cJSON_Delete(result);
    if (healthy)
        puts("\nEvery command can run here.");
    else if (diagnosis.has_compiler)
        puts("\napply, check, lint and search --replay can run here; search and bench cannot.\n"
             "model can write its objectives and apply fresh controls, but cannot tune.");
    return healthy;
}

const Command DOCTOR_COMMAND = {
    .name = "doctor",
    .summary = "Say what this machine has for tunectl, and what it lacks",
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl doctor",
    .run = run,
};
