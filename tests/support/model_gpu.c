#include "tests/support/model_gpu.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/random.h"
#include "kernels/candidate/settings.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t model_param(const Candidate *candidate, const char *name) {
    int index = kernel_param(candidate->kernel, name);
    assert_true(index >= 0);
    return candidate->params[index];
}

double model_usual_time(const Candidate *candidate, const Shape *shape) {
    double m = (double)shape->field[GEMM_M];
    double misfit = fabs(log2((double)model_param(candidate, "TILE") / (m <= 16 ? 8 : 32)));
    return (5000 + 100 * m) * (1 + 0.2 * misfit) *
           (model_param(candidate, "UNROLL") == 4 ? 1 : 1.1);
}

// Trials run in the order in which the compilers finish, so their noise must not come from one
// stream. `occasion` tells the measurements of one candidate on one shape apart.
static Random noise_of(const Candidate *candidate, const Shape *shape, const char *occasion) {
    const char *seed = getenv("TEST_SEED");
    Text key = {.arena = ARENA};
    text_printf(&key, "%s|%s|", seed ? seed : "0", occasion);
    if (candidate)
        text_printf(&key, "%s|%s|%s|%s", shape_key(ARENA, candidate->kernel->op, shape),
                    candidate->kernel->name, candidate_params_text(ARENA, candidate),
                    candidate_flags_text(ARENA, candidate));
    const char *text = text_string(&key);
    Digest digest = digest_of(text, strlen(text));
    return (Random){strtoull(arena_printf(ARENA, "%.16s", digest.hex), NULL, 16)};
}

static Samples sample(const ModelGpu *gpu, const Entrant *entrant, const Shape *shape,
                      const char *occasion, size_t count, bool chained) {
    double ns = entrant->candidate ? gpu->time_ns(entrant->candidate, shape)
                : gpu->vendor_ns   ? gpu->vendor_ns(shape)
                                   : 4000 + 150 * (double)shape->field[GEMM_M];
    if (chained && entrant->candidate && gpu->in_chains)
        ns *= gpu->in_chains(entrant->candidate);
    Random noise = noise_of(entrant->candidate, shape, occasion);
    Samples samples = {0};
    while (samples.count < count)
        PUSH(ARENA, &samples, llround(ns * (1 + gpu->noise * (random_unit(&noise) - 0.5))));
    return samples;
}

static bool audit(TimingSource *source, Stage stage, const Shape *shape, const Entrant *entrant,
                  Verdict *verdict, Error *error) {
    (void)error;
    ModelGpu *gpu = (ModelGpu *)source;
    if (stage == STAGE_TRIAL)
        assert_int_equal(entrant->parent != NULL, candidate_has_passes(entrant->candidate));
    gpu->audits_with_parent += (stage == STAGE_AUDIT || stage == STAGE_RAGGED) && entrant->parent;
    Outcome outcome = gpu->outcome ? gpu->outcome(stage, entrant->candidate, shape) : OUTCOME_OK;
    *verdict = (Verdict){outcome, outcome == OUTCOME_OK ? "" : "as scripted"};
    if (outcome != OUTCOME_OK && gpu->detail)
        verdict->detail = gpu->detail(stage, shape);
    return true;
}

static bool trial(TimingSource *source, const Shape *shape, const Entrant *entrant, double best_ns,
                  Verdict *verdict, Samples *samples, Error *error) {
    (void)best_ns;
    ModelGpu *gpu = (ModelGpu *)source;
    assert_true(entrant->program.cubin.size > 0);
    clock_sleep(gpu->trial_seconds);
    gpu->stop |= ++gpu->trials == gpu->stop_after;
    audit(source, STAGE_TRIAL, shape, entrant, verdict, error);
    *samples = sample(gpu, entrant, shape, "trial", verdict->outcome == OUTCOME_OK ? 5 : 0, false);
    return true;
}

static bool vendor(TimingSource *source, Stage stage, const Shape *shape, VendorOffer *offer,
                   Error *error) {
    (void)source, (void)stage, (void)shape, (void)error;
    *offer = (VendorOffer){true, true, "Double 1.0"};
    return true;
}

static bool run_race(TimingSource *source, const Shape *shape, Race *race, Error *error) {
    ModelGpu *gpu = (ModelGpu *)source;
    gpu->races++;
    race->samples = NEW_ARRAY(ARENA, Samples, race->count);
    race->energies = gpu->watts ? NEW_ARRAY(ARENA, Samples, race->count) : NULL;
    race->verdict = (Verdict){OUTCOME_OK, ""};
    gpu->race_samples += race->count * race->rounds;
    if (race->alone || source->alone || gpu->watts)
        race->chain = 0;
    else if (race->chain == 0)
        race->chain = MODEL_CHAIN;
    for (size_t i = 0; i < race->count && race->verdict.outcome == OUTCOME_OK; i++) {
        if (race->entrants[i].candidate)
            audit(source, race->stage, shape, &race->entrants[i], &race->verdict, error);
        const char *occasion = arena_printf(ARENA, "race %zu, place %zu", gpu->races, i);
        race->samples[i] =
            sample(gpu, &race->entrants[i], shape, occasion, race->rounds, race->chain > 0);
        const Candidate *candidate = race->entrants[i].candidate;
        for (size_t j = 0; race->energies && j < race->rounds; j++)
            PUSH(ARENA, &race->energies[i],
                 llround((double)race->samples[i].items[j] *
                         (candidate ? gpu->watts(candidate) : 600)));
    }
    return true;
}

ModelGpu *model_gpu(void) {
    ModelGpu *gpu = NEW(ARENA, ModelGpu);
    gpu->source = (TimingSource){.timer = "double", NULL, trial, audit, vendor, run_race};
    assert_ok(device_typical("sm_90a", &gpu->source.device, ERROR));
    gpu->time_ns = model_usual_time;
    gpu->noise = 0.01;
    gpu->warnings.arena = ARENA;
    return gpu;
}

static void collect_warning(void *context, const char *message) {
    text_printf(&((ModelGpu *)context)->warnings, "%s\n", message);
}

SearchOptions model_options(ModelGpu *gpu, const char *objective) {
    Objective *read = NEW(ARENA, Objective);
    Compiler *compiler = NEW(ARENA, Compiler);
    SearchOptions options = {read,
                             compiler,
                             .deadline = INFINITY,
                             .source = &gpu->source,
                             .stop = &gpu->stop,
                             .observer = {NULL, collect_warning, gpu}};
    assert_ok(objective_read(ARENA, objective, NULL, read, ERROR));
    assert_ok(compiler_identify(ARENA, compiler, ERROR));
    assert_ok(strategy_find(NULL, &options.strategy, ERROR));
    assert_ok(cache_open(getenv("TUNECTL_CACHE"), &options.cache, ERROR));
    return options;
}

SearchOptions model_recording_options(ModelGpu *gpu, const char *objective) {
    SearchOptions options = model_options(gpu, objective);
    options.recording =
        recording_create(ARENA, &options.objective->workload, options.source, options.compiler);
    return options;
}

bool model_search(const SearchOptions *options, SearchResult *result) {
    bool ok = search_run(ARENA, options, result, ERROR);
    cache_close(options->cache);
    return ok;
}

void model_record(const char *objective, const char *recording) {
    SearchOptions options = model_recording_options(model_gpu(), objective);
    SearchResult result;
    assert_ok(model_search(&options, &result));
    assert_ok(recording_write(options.recording, recording, ERROR));
}
