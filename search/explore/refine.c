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

// The few fastest other settings of the parameters, of those within `reach` times the centre's
// time.
static Trials list_runners_up(Arena *arena, const Trial *centre, double reach, size_t most) {
    Trials near = {0};
    const Trials *trials = &centre->kernel_search->shape_search->trials;
    for (size_t i = 0; i < trials->count; i++) {
        Trial *trial = trials->items[i];
        if (trial->kernel_search == centre->kernel_search && trial->candidate.flags.count == 0 &&
            trial_is_sound(trial) && trial->result->owner == trial &&
            trial->result != centre->result && trial->result->ns < reach * centre->result->ns)
            PUSH(arena, &near, trial);
    }
    near = trials_ranked(arena, &near);
    near.count = near.count < most ? near.count : most;
    return near;
}

// How far what the centre has learnt is carried.
typedef struct {
    double reach;
    size_t most;   // runners-up
    bool searched; // each gets a whole search, and not just the centre's best settings
} Sharing;

static const Sharing WITH_FASTER = {1, 1};
static const Sharing WITH_SLOWER = {1.1, 3};
static const Sharing IN_FULL = {1.04, 2, true};

static bool share(Search *search, const Trial *centre, bool passes, const Sharing *sharing,
                  bool *issued, Error *error) {
    static const double WORTH_SHARING = 0.995;
    const KernelSearch *kernel_search = centre->kernel_search;
    if (kernel_search->best->result->ns > WORTH_SHARING * centre->result->ns)
        return true;
    Arena scratch = {0};
    Trials near = list_runners_up(&scratch, centre, sharing->reach, sharing->most);
    Refinement *guides[MOST_GUIDES] = {kernel_search->refiner->current};
    bool ok = true;
    for (size_t i = 0; ok && !*issued && i < near.count; i++) {
        Refinement *other = NULL;
        ok = find(search, near.items[i], passes, &other, error) &&
             (!other ||
              (sharing->searched ? refinement_step(search, other, guides, issued, error)
                                 : refinement_borrow(search, other, guides[0], issued, error)));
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
            share(search, centre, passes, spare ? &WITH_SLOWER : &WITH_FASTER, issued, error)) &&
           (*issued || refinement_step(search, refinement, guides, issued, error)) &&
           (*issued || share(search, centre, passes, &WITH_SLOWER, issued, error)) &&
           (*issued || !spare || share(search, centre, passes, &IN_FULL, issued, error));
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
