#include "search/run/fixed_sizes.h"

#include "kernels/candidate/fixed_sizes.h"
#include "kernels/shape.h"
#include "search/run/audit.h"
#include "search/run/trials.h"

#include <stdlib.h>

typedef struct {
    const ShapeSearch *shape_search;
    double cost; // its share of the objective, as far as that is known before any trial
} Claim;

static int compare_claims(const void *a, const void *b) {
    const Claim *left = a;
    const Claim *right = b;
    if (left->cost != right->cost)
        return left->cost > right->cost ? -1 : 1;
    return (left->shape_search > right->shape_search) - (left->shape_search < right->shape_search);
}

static void offer(Arena *arena, KernelSearch *kernel_search) {
    kernel_search->twins_allowed = true;
    const char *sizes = fixed_sizes_text(arena, kernel_search->kernel_space->base.kernel,
                                         kernel_search->shape_search->shape);
    if (!sizes)
        return;
    Candidate fixed =
        candidate_with_flag(arena, &kernel_search->kernel_space->base, CONSTANTS_FLAG, sizes);
    kernel_search->ragged_calls =
        fixed_sizes_ragged_calls(&fixed, kernel_search->shape_search->shape);
    FlagAxis constants = {.name = CONSTANTS_FLAG};
    PUSH(arena, &constants.values, sizes);
    BuildAxes *axes = arena_copy(arena, kernel_search->axes, sizeof *axes);
    axes->flags = (FlagAxes){0};
    PUSH(arena, &axes->flags, constants);
    for (size_t i = 0; i < kernel_search->axes->flags.count; i++)
        PUSH(arena, &axes->flags, kernel_search->axes->flags.items[i]);
    kernel_search->axes = axes;
}

void fixed_sizes_offer(Search *search) {
    size_t count = search->shape_count;
    size_t cap = (size_t)search->options.objective->workload.max_variants;
    Claim *claims = NEW_ARRAY(search->arena, Claim, count);
    for (size_t i = 0; i < count; i++) {
        const ShapeSearch *shape_search = &search->shapes[i];
        claims[i] = (Claim){shape_search,
                            shape_search->weight * shape_cost(search->op, shape_search->shape)};
    }
    qsort(claims, count, sizeof *claims, compare_claims);
    // Each shape may need a place under the cap, and the places that are left go to twins.
    for (size_t i = 0; i < count && (cap == 0 || count + i < cap); i++) {
        const ShapeSearch *shape_search = claims[i].shape_search;
        for (size_t j = 0; j < shape_search->kernel_searches.count; j++)
            offer(search->arena, shape_search->kernel_searches.items[j]);
    }
}

Trial *fixed_sizes_sibling(const Trial *trial) {
    if (!candidate_fixed_sizes(&trial->candidate, NULL))
        return NULL;
    Arena scratch = {0};
    Candidate general = candidate_with_flag(&scratch, &trial->candidate, CONSTANTS_FLAG, "default");
    Trial *sibling = trial_find(trial->kernel_search->shape_search, &general);
    arena_free(&scratch);
    return sibling;
}

double fixed_sizes_audit_cost(const Trial *trial) {
    if (!candidate_fixed_sizes(&trial->candidate, NULL))
        return 0;
    return race_plan_audit_cost(trial->result->ns * 1e-9 *
                                (1 + trial->kernel_search->ragged_calls));
}

bool fixed_sizes_twin(Search *search, const Trial *winner, Winner **twin, Error *error) {
    *twin = NULL;
    if (!candidate_needs_twin(&winner->candidate))
        return true;
    Candidate plain = winner->candidate;
    plain.flags = (Settings){0};
    // It has had its trial, unless the winner came from a cache that has lost the twin's code.
    Trial *trial = NULL;
    if (!trial_issue(search, winner->kernel_search, &plain, ISSUE_REQUIRED, &trial, error) ||
        (trial && !trial->result && !trials_drain(search, 0, error)) ||
        (trial_is_sound(trial) && !audit_trial(search, trial, error)))
        return false;
    bool general = false;
    if (trial_is_sound(trial) && !audit_ragged(search, trial, &general, error))
        return false;
    if (general) {
        Winner found = {&trial->candidate, &trial->shared->build, &trial->plan};
        *twin = arena_copy(search->arena, &found, sizeof found);
    }
    return true;
}
