#include "search/measure/retime.h"

#include "base/map.h"
#include "compile/pool.h"
#include "kernels/candidate/feasible.h"
#include "kernels/shape.h"

#include <string.h>

// A kernel's default for some shapes, compiled when it is first needed.
typedef struct {
    Candidate candidate;
    Plan plan;
    Build build;
    Entrant entrant;
} Fallback;

typedef struct {
    const Kernel *kernel;
    Shape form;
    int64_t params[MAX_PARAMS];
} FallbackKey;

static bool build_fallback(Arena *arena, const Device *device, Fallback *fallback, Error *error) {
    CompileJob job;
    if (!plan_make(arena, &fallback->candidate, &fallback->plan, error) ||
        !job_for_candidate(arena, &fallback->candidate, device, &job, error) ||
        !compile_all(arena, &job, 1, &fallback->build, error))
        return false;
    fallback->entrant =
        (Entrant){&fallback->candidate, build_program(arena, &fallback->build, &fallback->plan)};
    return true;
}

static bool can_launch(Arena *arena, const Fallback *fallback, const Shape *shape,
                       const Device *device) {
    PlanUse use;
    const char *detail = NULL;
    return fallback->build.outcome == OUTCOME_OK &&
           plan_admits(&fallback->plan, fallback->candidate.kernel->op, shape, device, &use,
                       NULL) &&
           build_check_launch(arena, &fallback->build, &fallback->plan, &use, device, &detail) ==
               OUTCOME_OK;
}

// The first default that runs the shape rightly, as in a search; NULL if there is none.
static bool find_default(Map *fallbacks, TimingSource *source, const Kernels *kernels,
                         const Shape *shape, const Entrant **entrant, Error *error) {
    Arena *arena = fallbacks->arena;
    for (size_t i = 0; i < kernels->count && !*entrant; i++) {
        Candidate candidate = feasible_default(kernels->items[i], &source->device, shape);
        if (!kernel_takes(candidate.kernel, &source->device, shape, NULL) ||
            !candidate_allowed(&candidate, &source->device))
            continue;
        FallbackKey key = {candidate.kernel, candidate.form};
        memcpy(key.params, candidate.params, sizeof key.params);
        Fallback *fallback = map_get(fallbacks, &key, sizeof key);
        if (!fallback) {
            fallback = NEW(arena, Fallback);
            fallback->candidate = candidate;
            map_put(fallbacks, &key, sizeof key, fallback);
            if (!build_fallback(arena, &source->device, fallback, error))
                return false;
        }
        if (!can_launch(arena, fallback, shape, &source->device))
            continue;
        Verdict verdict;
        if (!source->audit(source, STAGE_AUDIT, shape, &fallback->entrant, &verdict, error))
            return false;
        *entrant = verdict.outcome == OUTCOME_OK ? &fallback->entrant : NULL;
    }
    return true;
}

static bool audit_twin(Arena *arena, TimingSource *source, Retime *retime, size_t index,
                       Error *error) {
    const Dispatch *rule = &retime->controls->dispatch[index];
    Verdict *verdict = &retime->shapes[index].verdict;
    if (!rule->has_twin || verdict->outcome != OUTCOME_OK)
        return true;
    const RebuiltVariant *twin = &retime->variants[rule->twin];
    Entrant entrant = {&twin->candidate, build_program(arena, &twin->build, &twin->plan)};
    const Shape *shape = &retime->controls->workload.shapes.items[index].shape;
    if (!source->audit(source, STAGE_AUDIT, shape, &entrant, verdict, error))
        return false;
    if (verdict->outcome != OUTCOME_OK)
        verdict->detail = arena_printf(arena, "in its twin v%zu: %s", rule->twin, verdict->detail);
    return true;
}

static bool retime_shape(Map *fallbacks, TimingSource *source, Retime *retime, size_t index,
                         Error *error) {
    const Controls *controls = retime->controls;
    const Shape *shape = &controls->workload.shapes.items[index].shape;
    const RebuiltVariant *variant = &retime->variants[controls->dispatch[index].variant];
    Retiming *result = &retime->shapes[index];
    Entrant winner = {&variant->candidate,
                      build_program(fallbacks->arena, &variant->build, &variant->plan)};
    if (!plan_admits(&variant->plan, controls->workload.op, shape, &source->device, NULL, NULL)) {
        result->verdict = (Verdict){OUTCOME_LAUNCH_REFUSED, "this GPU cannot take its launch"};
        return true;
    }
    if (!source->audit(source, STAGE_AUDIT, shape, &winner, &result->verdict, error) ||
        !audit_twin(fallbacks->arena, source, retime, index, error))
        return false;
    if (retime->untimed || result->verdict.outcome != OUTCOME_OK)
        return true;

    size_t chain = (size_t)controls->dispatch[index].evidence.chain;
    bool alone = retime->timing == TIMED_ALONE || (retime->timing == TIMED_MIXED && chain == 0);
    ReportRace report = {&winner, .rounds = retime->rounds, .alone = alone, .chain = chain};
    bool same_op = operation_same(retime->objective->workload.op, controls->workload.op);
    if ((same_op && !find_default(fallbacks, source, &retime->objective->kernels, shape,
                                  &report.rivals[RIVAL_DEFAULT], error)) ||
        !evidence_race(source, shape, &report, error))
        return false;
    *result = (Retiming){report.verdict, report.evidence};
    if (report.vendor.available)
        retime->vendor = report.vendor.detail;
    return true;
}

bool retime_run(Arena *arena, TimingSource *source, Retime *retime, Error *error) {
    size_t count = retime->controls->workload.shapes.count;
    Map fallbacks = {.arena = arena};
    retime->shapes = NEW_ARRAY(arena, Retiming, count);
    for (size_t i = 0; i < count; i++) {
        if (!retime_shape(&fallbacks, source, retime, i, error))
            return false;
    }
    return table_audit_run(arena, source, retime->controls, retime->variants, &retime->tables,
                           error);
}
