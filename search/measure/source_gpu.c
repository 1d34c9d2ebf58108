#include "search/measure/source_gpu.h"

#include "kernels/candidate/fixed_sizes.h"
#include "kernels/capture.h"
#include "kernels/shape.h"
#include "search/measure/originals.h"
#include "search/measure/pacer.h"
#include "search/measure/race_plan.h"
#include "search/measure/worker_code.h"

typedef struct {
    VendorOffer offer;
    size_t first; // algorithms
    size_t best;
} VendorChoice;

typedef struct {
    TimingSource source;
    Arena *arena;
    GpuSourceOptions options;
    const RacePlan *race_plan;
    bool equipped;
    WorkerCode worker_code;
    Originals *originals; // of a capture
    Pacer pacer;
    Map vendor_choices; // by shape
} GpuSource;

enum {
    AUDIT_REPEATS = 8,
    RAGGED_REPEATS = 2,
    VENDOR_SHORTLIST = 3
};

// Trials and audits check on different data.
static bool prepare(GpuSource *gpu, const Shape *shape, bool fresh, Problem *problem,
                    Error *error) {
    const GpuSourceOptions *options = &gpu->options;
    const Workload *workload = options->workload;
    if (!gpu->equipped &&
        (!worker_code_build(gpu->arena, workload, &gpu->source.device, &gpu->worker_code, error) ||
         !worker_equip(options->worker, &gpu->worker_code.harness, !options->untimed, error)))
        return false;
    gpu->equipped = true;
    *problem =
        (Problem){workload->op, *shape, 2 * options->seed + fresh, workload->cache == L2_WARM};
    if (workload->op->capture)
        return (gpu->originals || originals_create(gpu->arena, workload, &gpu->source.device,
                                                   &gpu->originals, error)) &&
               originals_prepare(gpu->originals, options->worker, problem, error);
    return worker_prepare(options->worker, problem, worker_code_reference(&gpu->worker_code, shape),
                          error);
}

static Runnable candidate_runnable(const Entrant *entrant) {
    const Kernel *kernel = entrant->candidate->kernel;
    return (Runnable){
        .program = entrant->program, kernel->has_tolerance, kernel->tolerance, entrant->sms};
}

// On the problem that was prepared last.
static bool verify(GpuSource *gpu, const Entrant *entrant, size_t repeats, Verdict *verdict,
                   Error *error) {
    if (gpu->originals)
        return originals_verify(gpu->options.worker, entrant, repeats, verdict, error);
    Runnable runnable = candidate_runnable(entrant);
    Runnable parent = runnable;
    if (entrant->parent)
        parent.program = *entrant->parent;
    return worker_verify(gpu->options.worker, &runnable, entrant->parent ? &parent : NULL, repeats,
                         verdict, error);
}

static bool trial(TimingSource *source, const Shape *shape, const Entrant *entrant, double best_ns,
                  Verdict *verdict, Samples *samples, Error *error) {
    GpuSource *gpu = (GpuSource *)source;
    Runnable runnable = candidate_runnable(entrant);
    Problem problem;
    *samples = (Samples){0};
    if (!prepare(gpu, shape, false, &problem, error) || !verify(gpu, entrant, 1, verdict, error))
        return false;
    return verdict->outcome != OUTCOME_OK ||
           pacer_screen(&gpu->pacer, &problem, &runnable, best_ns, verdict, samples, error);
}

static bool audit(TimingSource *source, Stage stage, const Shape *shape, const Entrant *entrant,
                  Verdict *verdict, Error *error) {
    GpuSource *gpu = (GpuSource *)source;
    const Operation *op = gpu->options.workload->op;
    Shape shapes[MAX_RAGGED] = {*shape};
    size_t count =
        stage == STAGE_RAGGED ? fixed_sizes_ragged(entrant->candidate, shape, shapes) : 1;
    size_t repeats = stage == STAGE_AUDIT    ? AUDIT_REPEATS
                     : stage == STAGE_RAGGED ? RAGGED_REPEATS
                                             : 1;
    Device sized = source->device;
    sized.sms = entrant->sms > 0 ? entrant->sms : sized.sms;
    *verdict = (Verdict){OUTCOME_OK, ""};
    for (size_t i = 0; i < count && verdict->outcome == OUTCOME_OK; i++) {
        PlanUse use;
        Problem problem;
        if (!plan_admits(&entrant->program.plan, op, &shapes[i], &sized, &use, NULL))
            continue;
        if (!prepare(gpu, &shapes[i], stage != STAGE_PROBE, &problem, error) ||
            !verify(gpu, entrant, gpu->options.untimed ? 1 : repeats, verdict, error))
            return false;
        if (verdict->outcome != OUTCOME_OK && stage == STAGE_RAGGED)
            verdict->detail = arena_printf(
                gpu->arena, "%s: %s", shape_describe(gpu->arena, op, &shapes[i]), verdict->detail);
    }
    return true;
}

// Of the algorithms that were fastest in bursts, the one that does best in a window. That leaves
// `*best` as it is if there is no choice, or if the race fails.
static bool choose_in_windows(GpuSource *gpu, const Problem *problem, const Runnable *runnables,
                              const Race *heat, size_t *best, Error *error) {
    if (heat->samples[*best].count == 0)
        return true;
    double limit_ns = gpu->race_plan->reach * stats_median(&heat->samples[*best]);
    bool taken[MAX_RUNNABLES] = {0};
    size_t places[VENDOR_SHORTLIST];
    Runnable shortlist[VENDOR_SHORTLIST];
    Race race = {STAGE_HEAT, .rounds = 1};
    for (; race.count < VENDOR_SHORTLIST && race.count < heat->count; race.count++) {
        size_t place = stats_least(heat->samples, heat->count, taken);
        if (stats_median(&heat->samples[place]) > limit_ns)
            break;
        taken[place] = true;
        places[race.count] = place;
        shortlist[race.count] = runnables[place];
    }
    if (race.count < 2)
        return true;
    if (!pacer_race_windows(&gpu->pacer, problem, shortlist, gpu->race_plan->windows, &race, error))
        return false;
    if (race.verdict.outcome == OUTCOME_OK && race.samples[0].count > 0)
        *best = places[stats_least(race_scores(&race), race.count, NULL)];
    return true;
}

// Races the first `most` of the library's algorithms that give a right result, to find its best.
// They may be many, so they are timed alone, which costs least.
static bool choose_algorithms(GpuSource *gpu, const Problem *problem, size_t offered, size_t most,
                              VendorChoice *choice, Error *error) {
    Runnable runnables[MAX_RUNNABLES];
    Race race = {STAGE_HEAT, .rounds = gpu->race_plan->vendor_rounds, .alone = true};
    for (size_t i = 0; i < offered && race.count < most; i++) {
        runnables[race.count] = (Runnable){.vendor = true, .algorithm = i};
        if (!worker_verify(gpu->options.worker, &runnables[race.count], NULL, 1, &race.verdict,
                           error))
            return false;
        race.count += race.verdict.outcome == OUTCOME_OK;
    }
    bool raced = race.count > 0 && most > 1;
    if (raced && !pacer_race(&gpu->pacer, problem, runnables, &race, error))
        return false;
    if (race.count == 0 || race.verdict.outcome != OUTCOME_OK) {
        choice->offer.detail = race.verdict.detail;
        return true;
    }
    size_t best = raced ? stats_least(race.samples, race.count, NULL) : 0;
    if (raced && race_plan_is_sustained(gpu->race_plan) &&
        !choose_in_windows(gpu, problem, runnables, &race, &best, error))
        return false;
    if (runnables[0].algorithm != 0)
        choice->offer.detail = arena_printf(
            gpu->arena, "%s (less a first choice that failed verification)", choice->offer.detail);
    choice->offer.available = true;
    choice->offer.first_is_best = best == 0;
    choice->first = runnables[0].algorithm;
    choice->best = runnables[best].algorithm;
    return true;
}

// A library that compiles its algorithms offers only those that are wanted; others offer all.
static bool ask_library(GpuSource *gpu, const Problem *problem, size_t wanted, size_t most,
                        VendorChoice *choice, Error *error) {
    size_t offered = 0;
    return worker_vendor(gpu->options.worker, problem, wanted, &offered, &choice->offer.detail,
                         error) &&
           (offered == 0 || choose_algorithms(gpu, problem, offered, most, choice, error));
}

static bool vendor(TimingSource *source, Stage stage, const Shape *shape, VendorOffer *offer,
                   Error *error) {
    GpuSource *gpu = (GpuSource *)source;
    VendorChoice *choice = map_get(&gpu->vendor_choices, shape, sizeof *shape);
    if (!choice) {
        choice = NEW(gpu->arena, VendorChoice);
        Problem problem;
        size_t most = stage == STAGE_PROBE ? 1 : MAX_RUNNABLES;
        size_t wanted = workload_has_bands(gpu->options.workload) ? 1 : most;
        if (!prepare(gpu, shape, false, &problem, error) ||
            !ask_library(gpu, &problem, wanted, most, choice, error))
            return false;
        // Where the first fails verification, a later one stands in.
        if (!choice->offer.available && wanted < MAX_RUNNABLES &&
            !ask_library(gpu, &problem, MAX_RUNNABLES, most, choice, error))
            return false;
        map_put(&gpu->vendor_choices, shape, sizeof *shape, choice);
    }
    *offer = choice->offer;
    return true;
}

static bool run_race(TimingSource *source, const Shape *shape, Race *race, Error *error) {
    GpuSource *gpu = (GpuSource *)source;
    const VendorChoice *choice = map_get(&gpu->vendor_choices, shape, sizeof *shape);
    Runnable *runnables = NEW_ARRAY(gpu->arena, Runnable, race->count);
    for (size_t i = 0; i < race->count; i++) {
        const Entrant *entrant = &race->entrants[i];
        if (entrant->candidate)
            runnables[i] = candidate_runnable(entrant);
        else
            runnables[i] = (Runnable){true, entrant->vendor == RIVAL_VENDOR_FIRST ? choice->first
                                                                                  : choice->best};
    }
    Problem problem;
    if (!prepare(gpu, shape, false, &problem, error))
        return false;
    problem.warm |= race->stage == STAGE_WARM;
    race->alone = race->alone || source->alone;
    if (race_plan_is_sustained(gpu->race_plan))
        return pacer_race_windows(&gpu->pacer, &problem, runnables, gpu->race_plan->windows, race,
                                  error);
    return pacer_race(&gpu->pacer, &problem, runnables, race, error);
}

static bool examine(TimingSource *source, const Shape *shape, Error *error) {
    GpuSource *gpu = (GpuSource *)source;
    Problem problem;
    if (prepare(gpu, shape, false, &problem, error))
        return true;
    if (!capture_find(gpu->options.workload->op, shape)->left_out)
        return false;
    error_clear(error);
    return true;
}

TimingSource *source_gpu(Arena *arena, const GpuSourceOptions *options) {
    GpuSource *gpu = NEW(arena, GpuSource);
    const RacePlan *race_plan = race_plan_of(options->workload);
    const char *timer = race_plan_is_sustained(race_plan) ? "events" : "cupti";
    *gpu = (GpuSource){
        .source = {worker_info(options->worker)->device, timer, NULL, trial, audit, vendor,
                   run_race, options->alone, examine},
        .arena = arena,
        .options = *options,
        .race_plan = race_plan,
        .pacer = {arena, options->worker, {options->seed}, options->stop},
        .vendor_choices = {.arena = arena},
    };
    return &gpu->source;
}

bool source_gpu_set_up(Worker *worker, const Workload *workload, const char *file, Error *error) {
    if (workload->sms > 0 && !worker_confine(worker, workload->sms, error)) {
        error_prefix(error, "%s: sms: ", file);
        return false;
    }
    if (workload->minimize == METRIC_ENERGY && !worker_check_meter(worker, error))
        return FAIL(error, error->status, "%s.\nThis machine can only measure time.",
                    error->message);
    return true;
}
