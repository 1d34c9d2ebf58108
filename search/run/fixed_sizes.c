#include "search/run/fixed_sizes.h"

#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/pass_flags.h"
#include "kernels/candidate/source_flags.h"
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
    const Candidate *candidate = &trial->candidate;
    if (!candidate_needs_twin(candidate))
        return 0;
    double calls = pass_flags_guarded(candidate)
                       ? fixed_sizes_ragged_calls(candidate, trial_shape(trial))
                       : trial->kernel_search->ragged_calls;
    return race_plan_audit_cost(trial->result->ns * 1e-9 * (1 + calls));
}

// Leaves `twin` NULL unless the candidate is right on every shape that it is checked on.
static bool try_twin(Search *search, const Trial *winner, const Candidate *candidate, Winner **twin,
                     Error *error) {
    Trial *trial = NULL;
    if (!trial_issue(search, winner->kernel_search, candidate, ISSUE_REQUIRED, &trial, error) ||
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

// Without its guards, a winner has its parent's PTX, so that twin costs only a run of ptxas.
bool fixed_sizes_twin(Search *search, const Trial *winner, Winner **twin, Error *error) {
    *twin = NULL;
    if (!candidate_needs_twin(&winner->candidate))
        return true;
    Candidate base = candidate_base(search->arena, &winner->candidate);
    Candidate unguarded = pass_flags_unguarded(search->arena, &base);
    if (!candidate_needs_twin(&unguarded) && !try_twin(search, winner, &unguarded, twin, error))
        return false;
    Candidate plain = winner->candidate;
    plain.flags = (Settings){0};
    return *twin || try_twin(search, winner, &plain, twin, error);
}
