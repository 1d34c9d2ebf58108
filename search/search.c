#include "search/search.h"

#include "base/clock.h"
#include "kernels/shape.h"
#include "search/cap.h"
#include "search/explore.h"
#include "search/finals.h"
#include "search/seeds.h"
#include "search/winners.h"

bool search_is_capped(const Workload *workload) {
    return workload->max_variants > 0 && (size_t)workload->max_variants < workload->shapes.count;
}

const Dispatch *search_decided(const Controls *controls, const Shape *shape) {
    const WeightedShape *entry = workload_find(&controls->workload, shape);
    if (!entry)
        return NULL;
    const Dispatch *rule = &controls->dispatch[entry - controls->workload.shapes.items];
    return rule->evidence.rounds > 0 ? rule : NULL;
}

// Code is compiled for one form, so each form needs a variant.
static bool check_cap(Arena *arena, const Objective *objective, Error *error) {
    const Workload *workload = &objective->workload;
    Map forms = {.arena = arena};
    for (size_t i = 0; i < workload->shapes.count; i++) {
        Shape form = shape_form(workload->op, &workload->shapes.items[i].shape);
        map_put(&forms, &form, sizeof form, NULL);
    }
    if (search_is_capped(workload) && (size_t)workload->max_variants < forms.count)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: max_variants: must be at least %zu, since the shapes have that many "
                    "combinations of type, layout and the like",
                    objective->path, forms.count);
    return true;
}

static bool refuse_goal(Tuning *tuning, const Goal *goal, Error *error) {
    size_t counts[OUTCOME_COUNT] = {0};
    const Verdict *commonest = NULL;
    size_t failed = 0;
    for (size_t i = 0; i < goal->trials.count; i++) {
        const Measurement *result = goal->trials.items[i]->result;
        if (!result || result->verdict.outcome == OUTCOME_OK)
            continue;
        failed++;
        counts[result->verdict.outcome]++;
        if (!commonest || counts[result->verdict.outcome] > counts[commonest->outcome])
            commonest = &result->verdict;
    }
    const char *shape = shape_describe(tuning->arena, tuning->op, goal->shape);
    if (!commonest)
        return FAIL(error, STATUS_FAILED, "no candidate could be tried on %s%s", shape,
                    tuning->replaying ? ": the recording has none that the kernel now offers" : "");
    return FAIL(error, STATUS_FAILED,
                "no candidate survived on %s. The most common cause, in %zu of %zu: %s (%s)", shape,
                counts[commonest->outcome], failed, outcome_label(commonest->outcome),
                commonest->detail);
}

static bool measure(Tuning *tuning, Error *error) {
    Progress *progress = &tuning->result->progress;
    double budget = tuning->options.deadline - clock_now();
    progress->activity = "searching";
    if (!seeds_plant(tuning, error) || !explore(tuning, error))
        return false;
    for (size_t i = 0; i < tuning->goal_count; i++) {
        const Goal *goal = &tuning->goals[i];
        if (!goal->best && !goal->winner.candidate)
            return tuning_stopped(tuning) || refuse_goal(tuning, goal, error);
    }
    do {
        if (!cap_choose(tuning, tuning->options.deadline - finals_reserve(tuning, budget), error))
            return false;
        if (search_is_capped(&tuning->options.objective->workload) &&
            tuning->goals[0].allowed.count == 0)
            return true; // stopped before there was a set
        progress->activity = "racing";
        if (!finals_run(tuning, error))
            return false;
    } while (cap_reopen(tuning));
    return true;
}

bool search_run(Arena *arena, const SearchOptions *options, SearchResult *result, Error *error) {
    Tuning tuning;
    *result = (SearchResult){0};
    if (!check_cap(arena, options->objective, error) ||
        !tuning_create(arena, options, result, &tuning, error))
        return false;
    bool ok = !options->source || measure(&tuning, error);
    pool_cancel(tuning.pool);
    if (options->recording && tuning.vendor)
        options->recording->vendor = tuning.vendor;
    if (!ok)
        return false;
    for (size_t i = 0; i < tuning.goal_count; i++) {
        if (!tuning.goals[i].winner.candidate)
            return tuning_stopped(&tuning) || refuse_goal(&tuning, &tuning.goals[i], error);
    }
    return winners_to_controls(&tuning, &result->controls, error);
}
