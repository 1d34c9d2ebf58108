#include "search/analysis/history.h"

#include "controls/cache/trials.h"
#include "kernels/shape.h"
#include "search/measure/race_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool find_shape(const Workload *workload, const char *key, size_t *index) {
    Shape shape;
    Error unreadable = {0};
    bool readable = shape_parse(workload->op, key, &shape, &unreadable);
    error_clear(&unreadable);
    const WeightedShape *entry = readable ? workload_find(workload, &shape) : NULL;
    if (entry)
        *index = (size_t)(entry - workload->shapes.items);
    return entry != NULL;
}

static bool find_kernel(const Controls *controls, const char *name, size_t *index) {
    for (*index = 0; *index < controls->kernels.count; ++*index) {
        if (strcmp(controls->kernels.items[*index].name, name) == 0)
            return true;
    }
    return false;
}

static double median_of(Outcome outcome, const Samples *samples) {
    return outcome == OUTCOME_OK && samples->count > 0 ? stats_median(samples) : INFINITY;
}

static const char *trial_key(Arena *arena, const Record *record) {
    return arena_printf(arena, "%s\n%s\n%s\n%s", record->shape, record->kernel, record->params,
                        record->flags);
}

bool history_from_recording(Arena *arena, const Controls *controls, const Recording *recording,
                            History *history, Error *error) {
    const Workload *workload = &controls->workload;
    const char *conditions = workload_conditions(arena, workload);
    if (!operation_same(recording->op, workload->op) ||
        strcmp(recording->conditions, conditions) != 0 ||
        strcmp(recording->device.name, controls->device.name) != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is of %s on %s with %s, but %s is for %s on %s with %s", recording->path,
                    recording->op->name, recording->device.name, recording->conditions,
                    controls->path, workload->op->name, controls->device.name, conditions);
    Map overturned = {.arena = arena};
    for (size_t i = 0; i < recording->records.count; i++) {
        Record *record = recording->records.items[i];
        if (record->stage != STAGE_AUDIT || record->verdict.outcome == OUTCOME_OK)
            continue;
        const char *key = trial_key(arena, record);
        map_put(&overturned, key, strlen(key), &record->verdict);
    }
    *history = (History){0};
    for (size_t i = 0; i < recording->records.count; i++) {
        const Record *record = recording->records.items[i];
        PastTrial trial = {(int64_t)i, 0, 0, record->params, record->flags, record->code};
        if (record->stage != STAGE_TRIAL || !find_shape(workload, record->shape, &trial.shape) ||
            !find_kernel(controls, record->kernel, &trial.kernel))
            continue;
        const char *key = trial_key(arena, record);
        const Verdict *later = map_get(&overturned, key, strlen(key));
        trial.verdict = later ? *later : record->verdict;
        trial.ns = median_of(trial.verdict.outcome, &record->samples);
        PUSH(arena, history, trial);
    }
    return true;
}

// NULL if the kernel ships no variant.
static const char *shipped_params(const Controls *controls, size_t kernel) {
    for (size_t i = 0; i < controls->variants.count; i++) {
        if (controls->variants.items[i].kernel == kernel)
            return controls->variants.items[i].params;
    }
    return NULL;
}

// Whether two texts of "NAME=value ..." have the same names.
static bool same_names(const char *a, const char *b) {
    while (*a != '\0' && *b != '\0') {
        if (strncmp(a, b, strcspn(a, "=") + 1) != 0)
            return false;
        a = strchrnul(a + 1, ' ');
        b = strchrnul(b + 1, ' ');
    }
    return *a == *b;
}

static bool add_cached(Arena *arena, const Controls *controls, Cache *cache, size_t kernel,
                       History *history, Error *error) {
    const KernelRecord *record = &controls->kernels.items[kernel];
    const char *op = controls->workload.op->name;
    const char *conditions =
        cache_conditions(arena, race_plan_trial_conditions(arena, &controls->workload),
                         record->has_tolerance ? &record->tolerance : NULL);
    const char *shipped = shipped_params(controls, kernel);
    CachedShapes cached_shapes;
    if (!cache_shapes(cache, arena, op, record->name, &cached_shapes, error))
        return false;
    for (size_t i = 0; i < cached_shapes.count; i++) {
        const CachedShape *cached_shape = &cached_shapes.items[i];
        size_t shape = 0;
        CachedTrials trials;
        if (strcmp(cached_shape->gpu, controls->device.name) != 0 ||
            strcmp(cached_shape->conditions, conditions) != 0 ||
            !find_shape(&controls->workload, cached_shape->shape, &shape))
            continue;
        if (!cache_trials(cache, arena, op, record->name, cached_shape, &trials, error))
            return false;
        for (size_t j = 0; j < trials.count; j++) {
            const CachedTrial *cached = &trials.items[j];
            if (shipped && !same_names(shipped, cached->params))
                continue; // it was of another kernel, under the same name
            Samples samples = {(int64_t *)cached->samples_ns, cached->sample_count};
            PUSH(arena, history,
                 (PastTrial){cached->id,
                             shape,
                             kernel,
                             cached->params,
                             cached->flags,
                             cached->code,
                             {cached->outcome, cached->detail},
                             median_of(cached->outcome, &samples)});
        }
    }
    return true;
}

static int compare_order(const void *a, const void *b) {
    int64_t left = ((const PastTrial *)a)->order;
    int64_t right = ((const PastTrial *)b)->order;
    return (left > right) - (left < right);
}

bool history_from_cache(Arena *arena, const Controls *controls, Cache *cache, History *history,
                        Error *error) {
    *history = (History){0};
    for (size_t i = 0; i < controls->kernels.count; i++) {
        if (!add_cached(arena, controls, cache, i, history, error))
            return false;
    }
    if (history->count > 1)
        qsort(history->items, history->count, sizeof(PastTrial), compare_order);
    return true;
}

size_t history_lacks(const History *history, const Controls *controls) {
    Arena scratch = {0};
    size_t lacking = controls->workload.shapes.count;
    bool *found = NEW_ARRAY(&scratch, bool, lacking);
    for (size_t i = 0; i < history->count; i++) {
        const PastTrial *trial = &history->items[i];
        const Variant *winner = &controls->variants.items[controls->dispatch[trial->shape].variant];
        if (!found[trial->shape] && digest_equal(&trial->code, &winner->code)) {
            found[trial->shape] = true;
            lacking--;
        }
    }
    arena_free(&scratch);
    return lacking;
}
