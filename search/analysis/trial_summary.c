#include "search/analysis/trial_summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The least time on each shape; 0 where there is none.
static double *no_times(Arena *arena, const Controls *controls) {
    return NEW_ARRAY(arena, double, controls->workload.shapes.count);
}

static bool keep_least(double *least, double ns) {
    bool better = isfinite(ns) && (*least == 0 || ns < *least);
    if (better)
        *least = ns;
    return better;
}

BestOverTime trial_summary_best_over_time(Arena *arena, const Controls *controls,
                                          const History *history) {
    const Workload *workload = &controls->workload;
    double *last = no_times(arena, controls);
    for (size_t i = 0; i < history->count; i++)
        keep_least(&last[history->items[i].shape], history->items[i].ns);
    double last_total = 0;
    size_t waiting = 0;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        last_total += workload->shapes.items[i].weight * last[i];
        waiting += last[i] > 0;
    }

    BestOverTime best_over_time = {NEW_ARRAY(arena, Milestones, workload->shapes.count)};
    double *best = no_times(arena, controls);
    double total = 0;
    for (size_t i = 0; i < history->count; i++) {
        const PastTrial *trial = &history->items[i];
        double earlier = best[trial->shape];
        if (!keep_least(&best[trial->shape], trial->ns))
            continue;
        waiting -= earlier == 0;
        total += workload->shapes.items[trial->shape].weight * (trial->ns - earlier);
        PUSH(arena, &best_over_time.shapes[trial->shape],
             (Milestone){i + 1, last[trial->shape] / trial->ns});
        if (waiting == 0)
            PUSH(arena, &best_over_time.weighted, (Milestone){i + 1, last_total / total});
    }
    return best_over_time;
}

// The trials that had one setting, such as BM=128.
typedef struct {
    const char *name;
    const char *value;
    double *least; // for each shape
    size_t trials;
} Group;

typedef struct {
    Arena *arena;
    const Controls *controls;
    Map by_setting;
    LIST(Group *) groups;
} Grouping;

static void group_trial(Grouping *grouping, const PastTrial *trial) {
    Arena *arena = grouping->arena;
    for (const char *word = trial->params; *word != '\0'; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        Group *group = map_get(&grouping->by_setting, word, length);
        if (!group) {
            char *value = arena_copy(arena, word, length);
            const char *name = strsep(&value, "=");
            group = NEW(arena, Group);
            *group = (Group){name, value ? value : "", no_times(arena, grouping->controls)};
            map_put(&grouping->by_setting, word, length, group);
            PUSH(arena, &grouping->groups, group);
        }
        keep_least(&group->least[trial->shape], trial->ns);
        group->trials++;
        word += length;
    }
}

static int compare_groups(const void *a, const void *b) {
    const Group *left = *(Group *const *)a;
    const Group *right = *(Group *const *)b;
    int order = strcmp(left->name, right->name);
    return order != 0 ? order : strverscmp(left->value, right->value);
}

static int compare_worths(const void *a, const void *b) {
    const ParamSensitivity *left = a;
    const ParamSensitivity *right = b;
    if (left->loss != right->loss)
        return left->loss > right->loss ? -1 : 1;
    return strcmp(left->name, right->name);
}

static ValueSensitivity value_sensitivity(const Group *group, const double *best, size_t shapes) {
    ValueSensitivity sensitivity = {group->value, .trials = group->trials};
    double logs = 0;
    for (size_t i = 0; i < shapes; i++) {
        if (group->least[i] == 0)
            continue;
        logs += log(group->least[i] / best[i]);
        sensitivity.shapes++;
    }
    sensitivity.loss = expm1(logs / (double)sensitivity.shapes);
    return sensitivity;
}

ParamSensitivities trial_summary_params(Arena *arena, const Controls *controls,
                                        const History *history, size_t kernel) {
    Grouping grouping = {arena, controls, {.arena = arena}};
    double *best = no_times(arena, controls);
    for (size_t i = 0; i < history->count; i++) {
        const PastTrial *trial = &history->items[i];
        const Variant *winner = &controls->variants.items[controls->dispatch[trial->shape].variant];
        if (trial->kernel != kernel || winner->kernel != kernel || *trial->flags != '\0' ||
            !isfinite(trial->ns))
            continue;
        keep_least(&best[trial->shape], trial->ns);
        group_trial(&grouping, trial);
    }
    Group **groups = grouping.groups.items;
    size_t count = grouping.groups.count;
    if (count > 1)
        qsort((void *)groups, count, sizeof(Group *), compare_groups);
    ParamSensitivities sensitivities = {0};
    for (size_t i = 0; i < count;) {
        ParamSensitivity param = {groups[i]->name};
        for (; i < count && strcmp(groups[i]->name, param.name) == 0; i++) {
            ValueSensitivity value =
                value_sensitivity(groups[i], best, controls->workload.shapes.count);
            PUSH(arena, &param.values, value);
            param.loss += value.loss;
        }
        param.loss /= (double)param.values.count;
        if (param.values.count > 1)
            PUSH(arena, &sensitivities, param);
    }
    if (sensitivities.count > 1)
        qsort(sensitivities.items, sensitivities.count, sizeof(ParamSensitivity), compare_worths);
    return sensitivities;
}

size_t trial_summary_failures(const History *history, FailureCause causes[OUTCOME_COUNT]) {
    size_t failed = 0;
    memset(causes, 0, OUTCOME_COUNT * sizeof *causes);
    for (size_t i = 0; i < history->count; i++) {
        const PastTrial *trial = &history->items[i];
        if (trial->verdict.outcome == OUTCOME_OK || trial->verdict.outcome == OUTCOME_PASS_REFUSED)
            continue;
        failed++;
        if (causes[trial->verdict.outcome].count++ == 0)
            causes[trial->verdict.outcome].first = trial;
    }
    return failed;
}
