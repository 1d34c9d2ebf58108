#include "search/explore/refine.h"

#include "search/explore/refinement.h"
#include "search/run/trials.h"

typedef struct Refiner {
    Map refinements[2];  // by centre; without passes and with them
    Refinement *current; // of the best trial
    Refinement *earlier; // which that took over from
    size_t turns;
} Refiner;

// `refinement` comes back NULL while it cannot be made.
static bool find(Search *search, Trial *centre, bool passes, Refinement **refinement,
                 Error *error) {
    Map *known = &centre->kernel_search->refiner->refinements[passes];
    *refinement = map_get(known, (const void *)&centre, sizeof(Trial *));
    if (!*refinement && !refinement_create(search, centre, passes, refinement, error))
        return false;
    if (*refinement)
        map_put(known, (const void *)&centre, sizeof(Trial *), *refinement);
    return true;
}

// Parameters that are faster than the centre's deserve its settings at once, and those a little
// slower when there is time to spare. No more than a few get them, so that this ends.
static bool share(Search *search, const Trial *centre, bool passes, bool spare, bool *issued,
                  Error *error) {
    static const double REACH = 1.1;
    static const double WORTH_SHARING = 0.995;
    enum {
        RUNNERS_UP = 3
    };
    const KernelSearch *kernel_search = centre->kernel_search;
    if (kernel_search->best->result->ns > WORTH_SHARING * centre->result->ns)
        return true;
    Arena scratch = {0};
    Trials near = {0};
    const Trials *trials = &kernel_search->shape_search->trials;
    for (size_t i = 0; i < trials->count; i++) {
        Trial *trial = trials->items[i];
        if (trial->kernel_search == kernel_search && trial->candidate.flags.count == 0 &&
            trial_is_sound(trial) && trial->result->owner == trial &&
            trial->result != centre->result &&
            trial->result->ns < (spare ? REACH : 1) * centre->result->ns)
            PUSH(&scratch, &near, trial);
    }
    near = trials_ranked(&scratch, &near);
    bool ok = true;
    for (size_t i = 0; ok && !*issued && i < near.count && i < (spare ? RUNNERS_UP : 1); i++) {
        Refinement *other = NULL;
        ok = find(search, near.items[i], passes, &other, error) &&
             (!other ||
              refinement_borrow(search, other, kernel_search->refiner->current, issued, error));
    }
    arena_free(&scratch);
    return ok;
}

static bool refine_around(Search *search, Trial *centre, bool passes, bool *issued, Error *error) {
    enum {
        SHARE_EVERY = 4
    };
    const KernelSearch *kernel_search = centre->kernel_search;
    Refiner *refiner = kernel_search->refiner;
    Refinement *refinement = NULL;
    if (!find(search, centre, passes, &refinement, error))
        return false;
    if (!refinement)
        return true;
    if (refinement != refiner->current)
        refiner->earlier = refiner->current;
    refiner->current = refinement;
    Refinement *guides[MOST_GUIDES] = {refiner->earlier};
    for (size_t i = 0; i < LIVE_NEIGHBOURS; i++) {
        const KernelSearch *followed = kernel_search->followed[i];
        guides[i + 1] = followed && followed->refiner ? followed->refiner->current : NULL;
    }
    bool spare = passes && kernel_search->exhausted;
    return (++refiner->turns % SHARE_EVERY != 0 ||
            share(search, centre, passes, spare, issued, error)) &&
           (*issued || refinement_step(search, refinement, guides, issued, error)) &&
           (*issued || share(search, centre, passes, true, issued, error));
}

bool refine_next(Search *search, KernelSearch *kernel_search, bool passes, Error *error) {
    Arena *arena = search->arena;
    if (!kernel_search->refiner) {
        Refiner made = {{{.arena = arena}, {.arena = arena}}};
        kernel_search->refiner = arena_copy(arena, &made, sizeof made);
    }
    Candidate plain = kernel_search->best->candidate;
    plain.flags = (Settings){0};
    Trial *centre = NULL;
    if (!trial_issue(search, kernel_search, &plain, ISSUE_OPTIONAL, &centre, error))
        return false;
    bool issued = false;
    if (trial_is_sound(centre) &&
        !refine_around(search, centre, passes && kernel_search->takes_passes, &issued, error))
        return false;
    if (!issued)
        kernel_search->refined_at = kernel_search->finished;
    return true;
}
