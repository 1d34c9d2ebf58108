#include "search/run/entrants.h"

#include "kernels/candidate/settings.h"
#include "search/run/trials.h"

#include <math.h>
#include <stdlib.h>

bool entrants_can_race(Search *search, const Trial *trial) {
    if (!trial_is_sound(trial))
        return false;
    if (!search->replaying || !search->finals.race_plan->windows.metered)
        return true;
    Entrant entrant = trial_entrant(search, trial);
    const Record *record =
        recording_find_timed(search->replaying, STAGE_FINAL, trial_shape(trial), &entrant);
    return record && record->energies.count > 0;
}

bool entrants_admits(Search *search, const Trial *trial) {
    return entrants_can_race(search, trial) && !trial->result->loses_warm;
}

void entrants_enter(Search *search, Trials *entrants, Trial *trial) {
    if (!entrants_admits(search, trial))
        return;
    for (size_t i = 0; i < entrants->count; i++) {
        if (entrants->items[i]->result == trial->result)
            return;
    }
    PUSH(search->arena, entrants, trial);
}

// The number of parameters in which the trial differs from the most similar entrant.
static size_t novelty(const Trials *entrants, const Trial *trial) {
    const Candidate *own = &trial->candidate;
    size_t least = MAX_PARAMS + 1;
    for (size_t i = 0; i < entrants->count; i++) {
        const Candidate *other = &entrants->items[i]->candidate;
        if (other->kernel != own->kernel)
            continue;
        size_t differing = 0;
        for (size_t j = 0; j < own->kernel->param_count; j++)
            differing += own->params[j] != other->params[j];
        least = differing < least ? differing : least;
    }
    return least;
}

// The most novel trial in a band of times, and the fastest such; NULL if none is novel.
static Trial *most_novel(const Trials *ranking, const Trials *entrants, double above_ns,
                         double limit_ns) {
    Trial *pick = NULL;
    size_t most = 0;
    for (size_t i = 0; i < ranking->count && ranking->items[i]->result->ns <= limit_ns; i++) {
        size_t own = novelty(entrants, ranking->items[i]);
        if (own > most && ranking->items[i]->result->ns > above_ns) {
            most = own;
            pick = ranking->items[i];
        }
    }
    return pick;
}

// Gives each free place a band of times. The bands widen, and the last ends at the reach.
static void add_unlike(Search *search, const Trials *ranking, size_t size, Trials *entrants) {
    const RacePlan *race_plan = search->finals.race_plan;
    size_t places = size - entrants->count;
    double above_ns = 0;
    for (size_t place = 1; place <= places; place++) {
        double share = (double)place / (double)places;
        double limit_ns = pow(race_plan->reach, share * share) * ranking->items[0]->result->ns;
        entrants_enter(search, entrants, most_novel(ranking, entrants, above_ns, limit_ns));
        above_ns = limit_ns;
    }
}

static void add_fastest(Search *search, const Trials *ranking, size_t size, Trials *entrants) {
    for (size_t i = 0; i < ranking->count && entrants->count < size; i++)
        entrants_enter(search, entrants, ranking->items[i]);
}

// Enters the fastest trial that lacks the flag, if there is a place.
static void add_fastest_without(Search *search, const Trials *ranking, const char *flag,
                                size_t size, Trials *entrants) {
    for (size_t i = 0; i < ranking->count && entrants->count < size; i++) {
        if (!candidate_flag(&ranking->items[i]->candidate, flag)) {
            entrants_enter(search, entrants, ranking->items[i]);
            return;
        }
    }
}

// Of trials that differ by noise, the one with the fewest settings and terms should go ahead.
static double charged_ns(const Trial *trial) {
    static const double CHARGE = 1.001;
    double ns = trial->result->ns;
    for (size_t i = 0; i < trial->candidate.flags.count; i++) {
        ns *= CHARGE;
        for (const char *at = trial->candidate.flags.items[i].value; *at != '\0'; at++)
            ns *= *at == ',' ? CHARGE : 1;
    }
    return ns;
}

static int compare_charged(const void *a, const void *b) {
    double left = charged_ns(*(Trial *const *)a);
    double right = charged_ns(*(Trial *const *)b);
    return (left > right) - (left < right);
}

// The fastest trials with passes are near-copies of each other, and may all owe their times to a
// hint that gains only when a call runs alone. So they get half of the places, and the fastest
// without each of the leader's passes come first. `all` also has the trials that are out of reach.
static void add_with_passes(Search *search, const Trials *all, const Trials *ranking, size_t size,
                            Trials *entrants) {
    enum {
        PLAIN = 2
    };
    const Candidate *leader = &ranking->items[0]->candidate;
    size_t half = (size + 1) / 2;
    Trials rewritten = {0};
    Trials plain = {0};
    for (size_t i = 0; i < ranking->count; i++) {
        if (candidate_has_passes(&ranking->items[i]->candidate))
            PUSH(search->arena, &rewritten, ranking->items[i]);
    }
    for (size_t i = 0; i < all->count && rewritten.count > 0; i++) {
        if (all->items[i]->candidate.flags.count == 0)
            PUSH(search->arena, &plain, all->items[i]);
    }
    if (rewritten.count > 0)
        qsort((void *)rewritten.items, rewritten.count, sizeof(Trial *), compare_charged);
    entrants_enter(search, entrants, ranking->items[0]);
    for (size_t i = 0; i < leader->flags.count; i++) {
        if (setting_kind(leader->flags.items[i].name) == SETTING_PASS)
            add_fastest_without(search, &rewritten, leader->flags.items[i].name, half, entrants);
    }
    add_fastest(search, &rewritten, half, entrants);
    add_fastest(search, &plain, entrants->count + PLAIN < size ? entrants->count + PLAIN : size,
                entrants);
}

Trials entrants_ranking(Search *search, const ShapeSearch *shape_search) {
    return shape_search->allowed.count > 0 ? trials_ranked(search->arena, &shape_search->allowed)
                                           : shape_search_ranking(search->arena, shape_search);
}

// Under max_variants, those that may ship are in the ranking already. One that was tried without
// its base, for the inside of a band, could not be raced against that.
static Trials dependent_forms(Search *search, const ShapeSearch *shape_search, double limit_ns) {
    Trials all = trials_ranked(search->arena, &shape_search->dependents);
    Trials ranking = {0};
    for (size_t i = 0; i < all.count && all.items[i]->result->ns <= limit_ns; i++) {
        if (all.items[i]->base)
            PUSH(search->arena, &ranking, all.items[i]);
    }
    Trials forms = {0};
    if (shape_search->allowed.count == 0)
        add_fastest(search, &ranking, search->finals.race_plan->heat_size / 2, &forms);
    return forms;
}

// The recorded search made further trials to prune its winner and to report on its passes. They
// never had a heat, and so would turn a replay's into a comparison of trials. Gives none unless
// that is a danger.
static Trials recorded_heat(Search *search, const ShapeSearch *shape_search) {
    Trials entrants = {0};
    if (!search->replaying || shape_search->allowed.count > 0)
        return entrants;
    Trials ranking = trials_ranked(search->arena, &shape_search->trials);
    bool danger = false;
    for (size_t i = 0; i < ranking.count; i++) {
        Entrant entrant = {&ranking.items[i]->candidate};
        danger |= recording_find(search->replaying, STAGE_PRUNE, shape_search->shape, &entrant) ||
                  (candidate_has_passes(&ranking.items[i]->candidate) &&
                   recording_find(search->replaying, STAGE_REPORT, shape_search->shape, &entrant));
        if (entrants.count < MOST_IN_HEAT &&
            recording_find(search->replaying, STAGE_HEAT, shape_search->shape, &entrant))
            entrants_enter(search, &entrants, ranking.items[i]);
    }
    return danger ? entrants : (Trials){0};
}

Trials entrants_choose(Search *search, const ShapeSearch *shape_search) {
    const RacePlan *race_plan = search->finals.race_plan;
    Trials entrants = recorded_heat(search, shape_search);
    if (entrants.count > 0)
        return entrants;
    Trials all = entrants_ranking(search, shape_search);
    Trials ranking = {0};
    for (size_t i = 0; i < all.count; i++) {
        if (ranking.count > 0 &&
            all.items[i]->result->ns > race_plan->reach * ranking.items[0]->result->ns)
            break;
        if (entrants_admits(search, all.items[i]))
            PUSH(search->arena, &ranking, all.items[i]);
    }
    if (ranking.count == 0)
        return entrants;
    Trials forms =
        dependent_forms(search, shape_search, race_plan->reach * ranking.items[0]->result->ns);
    size_t size = race_plan->heat_size - forms.count;
    add_with_passes(search, &all, &ranking, size, &entrants);
    Trials others = {0};
    for (size_t i = 0; i < ranking.count; i++) {
        if (i == 0 || !candidate_has_passes(&ranking.items[i]->candidate))
            PUSH(search->arena, &others, ranking.items[i]);
    }
    if (race_plan_is_sustained(race_plan)) {
        add_fastest(search, &others, (size + 1) / 2, &entrants);
        add_unlike(search, &others, size, &entrants);
    }
    add_fastest(search, &others, size, &entrants);
    add_fastest(search, &ranking, size, &entrants);
    add_fastest(search, &forms, race_plan->heat_size, &entrants);
    return entrants;
}
