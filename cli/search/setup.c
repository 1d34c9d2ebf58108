#include "cli/search/job.h"

#include "base/clock.h"
#include "cli/frame/gpu_option.h"
#include "cli/frame/output.h"
#include "compile/build_axes.h"
#include "compile/select_compiler.h"
#include "compile/toolchain/toolkit.h"
#include "search/measure/source_replay.h"
#include "search/prepare/kernel_space.h"
#include "search/prepare/prepare.h"

#include <stdio.h>
#include <string.h>

// Without a GPU, an objective that no GPU could run is still the more useful thing to report.
static void prefer_input_error(SearchJob *job, Error *error) {
    static const char *const ARCHES[] = {"sm_120a", "sm_100a", "sm_89", "sm_80", "sm_90a"};
    Error refusal = {0};
    for (size_t i = 0; i < COUNT_OF(ARCHES); i++) {
        Device device;
        if (device_typical(ARCHES[i], &device, &refusal) &&
            kernel_space_check_objective(job->arena, &job->objective, &device, &refusal)) {
            error_clear(&refusal);
            return;
        }
    }
    error_clear(error);
    *error = refusal;
}

static bool open_source(SearchJob *job, Error *error) {
    Recording *recording = NULL;
    if (job->request.replay)
        return recording_read(job->arena, args_string(job->args, "replay"), &recording, error) &&
               kernel_space_check_objective(job->arena, &job->objective, &recording->device,
                                            error) &&
               source_replay(job->arena, recording, &job->objective, &job->options.source, error);
    if (!gpu_option_open(job->arena, job->args, &job->worker, error)) {
        if (error->status == STATUS_MISSING)
            prefer_input_error(job, error);
        return false;
    }
    if (!source_gpu_set_up(job->worker, &job->objective.workload, job->objective.path, error))
        return false;
    GpuSourceOptions options = {job->worker, &job->objective.workload, job->request.effort.seed,
                                .stop = job->stop, .alone = job->timing == TIMED_ALONE};
    job->options.source = source_gpu(job->arena, &options);
    return kernel_space_check_objective(job->arena, &job->objective, &job->options.source->device,
                                        error);
}

// Decides whether the existing controls may be replaced, and whether they guide the search.
static bool adopt_existing(SearchJob *job, Error *error) {
    const Controls *existing = job->existing;
    const TimingSource *source = job->options.source;
    if (!existing)
        return true;
    ReplacementLoss loss = LOSS_NONE;
    if (source && !job->request.force)
        loss = controls_replacement_loss(existing, &source->device, job->request.replay);
    if (loss == LOSS_OTHER_GPU)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is for %s, and this is %s. Write another file, or replace it with --force.",
                    existing->path, existing->device.name, source->device.name);
    if (loss == LOSS_MEASUREMENTS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s was measured on a GPU. Write the replay to another file, or replace it "
                    "with --force.",
                    existing->path);
    bool same_gpu = !source || strcmp(existing->device.name, source->device.name) == 0;
    if (same_gpu && (job->request.replay || !existing->replayed)) {
        job->options.previous = existing;
        job->options.settled = job->resume.settled;
        job->options.drift = job->resume.starved;
        job->options.reweigh = job->resume.reweigh;
    } else {
        job->resume.unsettled = job->objective.workload.shapes.count;
    }
    return true;
}

// A new search starts from the default compilers, not from those that old controls record.
static bool find_compilers(SearchJob *job, Error *error) {
    const Kernels *kernels = &job->objective.kernels;
    if (!job->resume.settled && !job->resume.reweigh) {
        toolkit_use_library(NULL);
        for (size_t i = 0; i < kernels->count; i++)
            kernels->items[i]->toolchain->version = kernels->items[i]->ptxas;
    }
    return select_compiler_main(job->arena, kernels, &job->compiler, error);
}

static bool check_flags(SearchJob *job, Error *error) {
    for (size_t i = 0; i < job->objective.kernels.count; i++) {
        BuildAxes options;
        if (!build_axes_for_kernel(job->arena, job->objective.kernels.items[i], &job->compiler,
                                   true, &options, error))
            return false;
    }
    return true;
}

// Winners that are kept stay with the compiler that built them.
static bool prepare_kernels(SearchJob *job, Error *error) {
    const Objective *objective = &job->objective;
    const TimingSource *source = job->options.source;
    bool precompiled = args_given(job->args, "precompiled");
    Cache *cache = job->request.replay || precompiled ? NULL : job->cache;
    for (size_t i = 0; i < objective->kernels.count; i++) {
        const Kernel *kernel = objective->kernels.items[i];
        if (!job->options.settled && !job->options.reweigh &&
            !prepare_kernel(job->arena, kernel, &objective->workload, &source->device, cache,
                            error))
            return false;
        if (kernel->toolchain->advice)
            output_warning("%s: %s", kernel->path, kernel->toolchain->advice);
        const char *own = select_compiler_describe(job->arena, kernel);
        if (own && !precompiled && !kernel->captured)
            fprintf(stderr, "Compiling %s with %s\n", kernel->name, own);
    }
    return true;
}

// Shapes that only deserve more trials do not make a GPU necessary.
static bool open_source_if_useful(SearchJob *job, Error *error) {
    Resume *resume = &job->resume;
    if (resume->unsettled == 0 && !resume->starved)
        return true;
    if (resume->current && !job->request.force && resume->unsettled > 0)
        fprintf(stderr, "%s is fresh, but was searched with a lower --budget or --trials.\n",
                job->output);
    if (open_source(job, error)) {
        resume_reopen_starved(job->existing, resume);
        return true;
    }
    if (resume->unsettled > 0 || error->status != STATUS_MISSING)
        return false;
    output_warning("with no GPU, the shapes that have grown get no more trials, and check will no "
                   "longer count their loss; to search them, run this on a GPU with --force");
    error_clear(error);
    worker_close(job->worker);
    job->worker = NULL;
    resume->starved = NULL;
    return true;
}

bool search_set_up(SearchJob *job, Error *error) {
    const char *cache_path = NULL;
    if (!find_compilers(job, error) || !check_flags(job, error) ||
        !open_source_if_useful(job, error) || !adopt_existing(job, error) ||
        !cache_locate(job->arena, args_string(job->args, "cache"), &cache_path, error) ||
        (!job->cache && !cache_open(cache_path, &job->cache, error)) ||
        !prepare_kernels(job, error))
        return false;
    double asked = clock_now();
    if ((job->worker && !gpu_option_wait(job->worker, job->stop, error)) ||
        !search_examine_launches(job, error))
        return false;
    job->started += clock_now() - asked; // waiting and loading are not taken from the budget

    SearchOptions *options = &job->options;
    options->objective = &job->objective;
    options->compiler = &job->compiler;
    options->seed = job->request.effort.seed;
    options->trials = (size_t)job->request.effort.trials;
    options->cache = job->request.replay ? NULL : job->cache;
    options->stop = job->stop;
    if (job->worker && args_given(job->args, "record"))
        options->recording =
            recording_create(job->arena, &job->objective.workload, options->source, &job->compiler);
    return true;
}
