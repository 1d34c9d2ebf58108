// Puts the double of a GPU under the real commands: the Makefile links these functions in place of
// the worker's, as tests/tunectl-double. Each trial is appended to the file $TRIAL_LOG as it ends.
// Each probe that passes is appended to $PROBE_LOG. An audit fails on the shape that $WRONG_ON
// describes. $FAVOURED decides the winners of a capture: for each of its words, a candidate is
// faster if its shape, parameters and flags hold all of the word's parts, as in "grid=8+BLOCK=128".
#include "cli/frame/gpu_option.h"
#include "kernels/shape.h"
#include "search/measure/source_gpu.h"
#include "tests/support/model_gpu.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INSTEAD_OF(name) __asm__("__wrap_" #name)

bool double_open(Arena *arena, const Args *args, Worker **worker, Error *error)
    INSTEAD_OF(gpu_option_open);
bool double_wait(Worker *worker, const volatile sig_atomic_t *stop, Error *error)
    INSTEAD_OF(gpu_option_wait);
bool double_set_up(Worker *worker, const Workload *workload, const char *file, Error *error)
    INSTEAD_OF(source_gpu_set_up);
TimingSource *double_source(Arena *arena, const GpuSourceOptions *options) INSTEAD_OF(source_gpu);
void double_close(Worker *worker) INSTEAD_OF(worker_close);
const GpuInfo *double_info(const Worker *worker) INSTEAD_OF(worker_info);

static TimingSource model;

static double favoured_time(const Candidate *candidate, const Shape *shape, const char *favoured) {
    const char *text = arena_printf(
        ARENA, "%s %s %s", shape_describe(ARENA, candidate->kernel->op, shape),
        candidate_params_text(ARENA, candidate), candidate_flags_text(ARENA, candidate));
    double ns = 5000;
    for (char *words = arena_strdup(ARENA, favoured); words;) {
        bool holds = true;
        for (char *parts = strsep(&words, " "); parts;)
            holds &= strstr(text, strsep(&parts, "+")) != NULL;
        ns *= holds ? 0.8 : 1;
    }
    return ns;
}

// For kernels other than the tiny project's. Each parameter has a best value, which moves with the
// amount of work.
static double any_time(const Candidate *candidate, const Shape *shape) {
    const Kernel *kernel = candidate->kernel;
    const char *favoured = getenv("FAVOURED");
    if (favoured)
        return favoured_time(candidate, shape, favoured);
    if (kernel_param(kernel, "TILE") >= 0 && kernel_param(kernel, "UNROLL") >= 0)
        return model_usual_time(candidate, shape);
    double flops = fmax(kernel->op->flops(shape), 1);
    double ns = 5000 + 2e-6 * flops;
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        size_t best = ((size_t)log2(flops) + i) % param->count;
        ns *= candidate->params[i] == param->values[best] ? 1 : 1.03;
    }
    return ns;
}

static bool logged_trial(TimingSource *source, const Shape *shape, const Entrant *entrant,
                         double best_ns, Verdict *verdict, Samples *samples, Error *error) {
    const Candidate *candidate = entrant->candidate;
    bool ok = model.trial(source, shape, entrant, best_ns, verdict, samples, error);
    const char *path = getenv("TRIAL_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%s|%s|%s\n", shape_key(ARENA, candidate->kernel->op, shape),
                candidate_params_text(ARENA, candidate), candidate_flags_text(ARENA, candidate));
        fclose(log);
    }
    return ok;
}

static bool logged_audit(TimingSource *source, Stage stage, const Shape *shape,
                         const Entrant *entrant, Verdict *verdict, Error *error) {
    bool ok = model.audit(source, stage, shape, entrant, verdict, error);
    const char *path = getenv("PROBE_LOG");
    bool passed = stage == STAGE_PROBE && verdict->outcome == OUTCOME_OK;
    FILE *log = path && passed ? fopen(path, "ae") : NULL;
    if (log) {
        Digest launch = plan_digest(&entrant->program.plan);
        fprintf(log, "%s|%s|%s|%s\n", source->device.name,
                shape_key(ARENA, entrant->candidate->kernel->op, shape), entrant->program.code.hex,
                launch.hex);
        fclose(log);
    }
    return ok;
}

static Outcome wrong_on_request(Stage stage, const Candidate *candidate, const Shape *shape) {
    bool wrong = stage == STAGE_AUDIT &&
                 text_same(getenv("WRONG_ON"), shape_describe(ARENA, candidate->kernel->op, shape));
    return wrong ? OUTCOME_WRONG_VALUES : OUTCOME_OK;
}

bool double_open(Arena *arena, const Args *args, Worker **worker, Error *error) {
    (void)arena, (void)args, (void)error;
    *worker = (Worker *)model_gpu();
    return true;
}

bool double_wait(Worker *worker, const volatile sig_atomic_t *stop, Error *error) {
    (void)worker, (void)stop, (void)error;
    return true;
}

bool double_set_up(Worker *worker, const Workload *workload, const char *file, Error *error) {
    (void)worker, (void)workload, (void)file, (void)error;
    return true;
}

TimingSource *double_source(Arena *arena, const GpuSourceOptions *options) {
    (void)arena;
    ModelGpu *gpu = (ModelGpu *)options->worker;
    model = gpu->source;
    gpu->time_ns = any_time;
    gpu->outcome = wrong_on_request;
    gpu->source.trial = logged_trial;
    gpu->source.audit = logged_audit;
    gpu->source.alone = options->alone;
    gpu->trial_seconds = getenv("TRIAL_LOG") ? 0.003 : 0;
    return &gpu->source;
}

void double_close(Worker *worker) {
    (void)worker;
}

const GpuInfo *double_info(const Worker *worker) {
    GpuInfo *info = NEW(ARENA, GpuInfo);
    info->device = ((const ModelGpu *)worker)->source.device;
    return info;
}
