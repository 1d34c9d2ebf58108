#include "search/precompile.h"

#include "base/clock.h"
#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "compile/pool.h"
#include "controls/cache/prune.h"
#include "objectives/captured.h"

#include <math.h>
#include <stdio.h>

enum {
    DEFAULT_TRIALS = 500
};

static const Option OPTIONS[] = {
    {"arch", "ARCH", "The architecture of the GPU that will search, such as sm_90a",
     .required = true},
    {"cache", "DB", "The cache to fill (default $TUNECTL_CACHE, else in the XDG cache folder)"},
    {"kernel", "K", "A built-in or a manifest, instead of the objective's kernels",
     .repeats = true},
    {"trials", "N", "The most candidates, cached ones included (default 500, without --budget)"},
    {"budget", "TIME", "Wall time, after which no compilation is started"},
    {"around", "CONTROLS", "Start with the flags and compilers of these controls' winners"},
    {"seed", "N", "Of the order in which settings are drawn (default 0)"},
};

static volatile sig_atomic_t stop_signal;

static void on_signal(int number) {
    stop_signal = number;
}

static void show_progress(void *context, const PrecompileResult *result) {
    static const double INTERVAL = 5;
    double *shown = context;
    if (clock_now() < *shown + INTERVAL)
        return;
    *shown = clock_now();
    fprintf(stderr, "%zu candidates, %zu failed\n", result->candidates, result->failed);
}

static bool read_request(Arena *arena, const Args *args, PrecompileOptions *options, Error *error) {
    Objective *objective = NEW(arena, Objective);
    Device *device = NEW(arena, Device);
    Controls *around = args_given(args, "around") ? NEW(arena, Controls) : NULL;
    int64_t trials = args_given(args, "budget") ? 0 : DEFAULT_TRIALS;
    int64_t seed = 0;
    double budget = INFINITY;
    if (!device_typical(args_string(args, "arch"), device, error) ||
        !args_integer(args, "trials", 1, INT32_MAX, &trials, error) ||
        !args_integer(args, "seed", 0, INT64_MAX, &seed, error) ||
        !args_duration(args, "budget", &budget, error) ||
        !objective_read(arena, args->operands.items[0], args_all(args, "kernel"), objective,
                        error) ||
        !workload_refuse_capture(&objective->workload, objective->path, "precompile", error) ||
        (around && !controls_read(arena, args_string(args, "around"), around, error)))
        return false;
    if (objective->workload.sms > 0)
        device->sms = objective->workload.sms;
    *options = (PrecompileOptions){objective,
                                   device,
                                   around,
                                   .limit = (size_t)trials,
                                   .deadline = clock_now() + budget,
                                   .seed = (uint64_t)seed,
                                   .stop = &stop_signal};
    return true;
}

static void print_json(const char *path, const Device *device, const PrecompileResult *result,
                       int64_t bytes) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "cache", path);
    cJSON_AddStringToObject(json, "arch", device->arch);
    cJSON_AddNumberToObject(json, "candidates", (double)result->candidates);
    cJSON_AddNumberToObject(json, "compiled", (double)result->compiled);
    cJSON_AddNumberToObject(json, "failed", (double)result->failed);
    cJSON_AddNumberToObject(json, "with_flags", (double)result->with_flags);
    cJSON_AddNumberToObject(json, "with_compilers", (double)result->with_compilers);
    cJSON_AddBoolToObject(json, "exhaustive", result->exhaustive);
    cJSON_AddNumberToObject(json, "bytes", (double)bytes);
    if (result->first_failure)
        cJSON_AddStringToObject(json, "first_failure", result->first_failure);
    output_json(json);
}

static void print_text(const char *path, const Device *device, const PrecompileResult *result,
                       int64_t bytes) {
    printf("%zu candidate%s for %s (%zu from the cache): %zu with flags, %zu with other "
           "compilers.\n",
           result->candidates, plural(result->candidates), device->arch,
           result->candidates - result->compiled, result->with_flags, result->with_compilers);
    if (result->failed > 0)
        printf("%zu failed, such as %s\n", result->failed, result->first_failure);
    puts(result->exhaustive ? "That is every setting, with each flag and each compiler."
                            : "There are more; raise --trials or --budget to add them.");
    printf("%s holds %.1f MiB.\n", path, (double)bytes / 0x1p20);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    PrecompileOptions options;
    const char *path = NULL;
    if (!read_request(arena, args, &options, error) ||
        !cache_locate(arena, args_string(args, "cache"), &path, error) ||
        !cache_open(path, &options.cache, error))
        return false;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    compile_all_stop_on(&stop_signal);
    double shown = clock_now();
    options.progress = show_progress;
    options.context = &shown;
    PrecompileResult result;
    CacheSummary summary;
    bool ok = precompile_run(arena, &options, &result, error) &&
              cache_summarize(options.cache, arena, &summary, error);
    cache_close(options.cache);
    for (size_t i = 0; i < result.warnings.count; i++)
        output_warning("%s", result.warnings.items[i]);
    if (ok)
        (args->json ? print_json : print_text)(path, options.device, &result, summary.bytes);
    return ok;
}

const Command PRECOMPILE_COMMAND = {
    .name = "precompile",
    .summary = "Fill a cache without a GPU, for search --precompiled",
    .operands = "OBJECTIVE",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl precompile objective.yaml --arch sm_90a --cache code.db --trials 200",
    .run = run,
};
