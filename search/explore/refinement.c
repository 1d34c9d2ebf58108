#include "search/explore/refinement.h"

#include "compile/precompiled.h"
#include "kernels/candidate/settings.h"
#include "kernels/candidate/source_flags.h"
#include "search/explore/settings_space.h"
#include "search/run/trials.h"

#include <math.h>
#include <string.h>

typedef struct {
    Point point;
    const Trial *trial;
} Attempt;

typedef struct {
    Point point;
    double time;
} Finding;

struct Refinement {
    Trial *centre;
    const SettingsSpace *space;
    Strategy *strategy;
    size_t trials_read;     // of the shape's
    LIST(Attempt) attempts; // that have yet to finish
    LIST(Finding) findings;
    Finding best;
    size_t steps;
    size_t schedules; // the turns of settings_space_schedule that it has had
    struct {
        const Refinement *guide;
        size_t findings_read;
    } priors[MOST_GUIDES];
};

static bool is_around(const Trial *centre, const Candidate *candidate) {
    return candidate->kernel == centre->candidate.kernel && !candidate_is_dependent(candidate) &&
           memcmp(candidate->params, centre->candidate.params, sizeof candidate->params) == 0;
}

static Candidates list_recorded(Search *search, const Trial *centre) {
    Records records =
        recording_trials(search->replaying, trial_shape(centre), centre->candidate.kernel);
    Candidates recorded = {0};
    for (size_t i = 0; i < records.count; i++) {
        const Record *record = records.items[i];
        Candidate candidate;
        if (*record->flags != '\0' &&
            kernel_search_parse(search->arena, centre->kernel_search, record->params, record->flags,
                                &candidate) &&
            is_around(centre, &candidate))
            PUSH(search->arena, &recorded, candidate);
    }
    return recorded;
}

// `precompile` builds a centre with each compiler, and those with one flag each.
static bool list_precompiled(Search *search, const Trial *centre, Candidates *found, Error *error) {
    Arena *arena = search->arena;
    const BuildAxes *axes = centre->kernel_search->axes;
    Candidates all = {0};
    PUSH(arena, &all, centre->candidate);
    build_axes_vary_compilers(arena, axes, &centre->candidate, &all);
    for (size_t i = all.count; i-- > 0;) {
        Candidate compiled = all.items[i];
        build_axes_vary_flags(arena, axes, &compiled, &all);
    }
    for (size_t i = 0; i < all.count; i++) {
        SharedBuild *shared = NULL;
        if (!builds_find(search->builds, &all.items[i], trial_shape(centre), BUILD_IF_AT_HAND,
                         &shared, error))
            return false;
        if (shared)
            PUSH(arena, found, all.items[i]);
    }
    return true;
}

// The version of the newest ptxas that the objective lists; NULL if it lists none.
static const char *newest_ptxas(const BuildAxes *axes) {
    Compiler newest = {0};
    for (size_t i = 0; i < axes->compilers.count; i++) {
        const Settings *flags = &axes->compilers.items[i];
        Compiler listed = {.version = flags->items[0].value};
        if (flags->count == 1 && strcmp(flags->items[0].name, TOOL_NAMES[TOOL_PTXAS]) == 0 &&
            (!newest.version || compiler_release(&listed) > compiler_release(&newest)))
            newest = listed;
    }
    return newest.version;
}

static bool find_passes(Search *search, const Trial *parent, PassAxes *passes, Error *error) {
    const KernelSearch *kernel_search = parent->kernel_search;
    Shape shapes[MOST_SAMPLED];
    size_t count = shape_search_sample(kernel_search->shape_search, shapes);
    SharedBuild own = *parent->shared; // which may have been compiled for other run-time values
    own.candidate = parent->candidate;
    return builds_pass_axes(search->builds, &own, shapes, count, kernel_search->twins_allowed,
                            passes, error);
}

// Sets `waiting` if the centre has yet to be tried with the newest ptxas.
static bool offer_passes(Search *search, Trial *centre, PassOffers *offers, bool *waiting,
                         Error *error) {
    const char *ptxas = newest_ptxas(centre->kernel_search->axes);
    Trial *newer = NULL;
    if (ptxas) {
        Candidate candidate =
            candidate_with_flag(search->arena, &centre->candidate, TOOL_NAMES[TOOL_PTXAS], ptxas);
        if (!trial_issue(search, centre->kernel_search, &candidate, ISSUE_OPTIONAL, &newer, error))
            return false;
    }
    *waiting = newer && !newer->result;
    if (*waiting) {
        newer->vouched = true;
        return true;
    }
    offers->ptxas = trial_is_sound(newer) ? ptxas : NULL;
    if (!find_passes(search, centre, &offers->own, error) ||
        (trial_is_sound(newer) && !find_passes(search, newer, &offers->newer, error)))
        return false;
    search_note(search, offers->own.unavailable);
    const char *advice = (offers->ptxas ? &offers->newer : &offers->own)->newer_ptxas;
    if (!search->advised_newer) // each kernel would name other passes
        search_note(search, advice);
    search->advised_newer |= advice != NULL;
    return true;
}

// `space` comes back NULL if it must wait.
static bool make_space(Search *search, Trial *centre, bool passes, const SettingsSpace **space,
                       Error *error) {
    if (search->replaying) {
        Candidates recorded = list_recorded(search, centre);
        *space = settings_space_of(search->arena, &centre->candidate, &recorded);
        return true;
    }
    PassOffers offers = {0};
    bool waiting = false;
    Candidates parents = {0};
    if ((passes && !offer_passes(search, centre, &offers, &waiting, error)) ||
        (precompiled_in_use() && !list_precompiled(search, centre, &parents, error)))
        return false;
    if (!waiting)
        *space =
            settings_space_create(search->arena, &centre->candidate, centre->kernel_search->axes,
                                  &offers, precompiled_in_use() ? &parents : NULL);
    return true;
}

bool refinement_create(Search *search, Trial *centre, bool passes, Refinement **refinement,
                       Error *error) {
    const SettingsSpace *space = NULL;
    const StrategyKind *model = NULL;
    *refinement = NULL;
    if (!make_space(search, centre, passes, &space, error) ||
        !strategy_find("model", &model, error))
        return false;
    if (!space)
        return true;
    Refinement made = {centre, space,
                       strategy_create(search->arena, model, settings_space_get(space),
                                       random_next(&search->random)),
                       .best.time = 1};
    *refinement = arena_copy(search->arena, &made, sizeof made);
    strategy_observe(made.strategy, &(Point){0}, 1);
    return true;
}

// Each setting is charged a little, so that the search drifts towards the plainest of equals.
static void note_finding(Arena *arena, Refinement *refinement, const Point *point,
                         const Trial *trial) {
    static const double CHARGE = 1.001;
    Finding finding = {*point,
                       trial ? trial->result->ns / refinement->centre->result->ns : INFINITY};
    for (size_t i = 0; i < MAX_AXES; i++)
        finding.time *= point->index[i] > 0 ? CHARGE : 1;
    strategy_observe(refinement->strategy, point, finding.time);
    PUSH(arena, &refinement->findings, finding);
    if (finding.time < refinement->best.time)
        refinement->best = finding;
}

static bool is_attempted(const Refinement *refinement, const Trial *trial) {
    for (size_t i = 0; i < refinement->attempts.count; i++) {
        if (refinement->attempts.items[i].trial == trial)
            return true;
    }
    return false;
}

static void attempt(Arena *arena, Refinement *refinement, const Point *point, const Trial *trial) {
    strategy_claim(refinement->strategy, point);
    PUSH(arena, &refinement->attempts, (Attempt){*point, trial});
}

static void read_trials(Arena *arena, Refinement *refinement) {
    const Trials *trials = &refinement->centre->kernel_search->shape_search->trials;
    for (; refinement->trials_read < trials->count; refinement->trials_read++) {
        const Trial *trial = trials->items[refinement->trials_read];
        Point point;
        if (is_around(refinement->centre, &trial->candidate) && !is_attempted(refinement, trial) &&
            settings_space_point(refinement->space, &trial->candidate, &point))
            attempt(arena, refinement, &point, trial);
    }
    size_t kept = 0;
    for (size_t i = 0; i < refinement->attempts.count; i++) {
        Attempt open = refinement->attempts.items[i];
        if (open.trial && !open.trial->result)
            refinement->attempts.items[kept++] = open;
        else
            note_finding(arena, refinement, &open.point, open.trial);
    }
    refinement->attempts.count = kept;
}

static void read_guide(Refinement *refinement, size_t prior, const Refinement *guide) {
    size_t *read = &refinement->priors[prior].findings_read;
    if (refinement->priors[prior].guide != guide)
        *read = 0;
    refinement->priors[prior].guide = guide;
    for (; *read < guide->findings.count; ++*read) {
        const Finding *finding = &guide->findings.items[*read];
        Point point;
        if (settings_space_carry(guide->space, &finding->point, refinement->space, &point))
            strategy_recall(refinement->strategy, prior, &point, finding->time);
    }
}

// A register cap may gain although it spills, so nothing is sent to the back.
static bool issue(Search *search, Refinement *refinement, const Point *point, Error *error) {
    Candidate candidate = settings_space_candidate(search->arena, refinement->space, point);
    Trial *trial = NULL;
    if (!trial_issue(search, refinement->centre->kernel_search, &candidate, ISSUE_OPTIONAL, &trial,
                     error))
        return false;
    if (trial)
        trial->vouched = true;
    attempt(search->arena, refinement, point, trial);
    return true;
}

bool refinement_borrow(Search *search, Refinement *refinement, Refinement *guide, bool *issued,
                       Error *error) {
    static const double WORTH_BORROWING = 0.995;
    *issued = false;
    if (!guide)
        return true;
    read_trials(search->arena, refinement);
    read_trials(search->arena, guide);
    Point point;
    settings_space_carry(guide->space, &guide->best.point, refinement->space, &point);
    *issued =
        guide->best.time < WORTH_BORROWING && !strategy_has_taken(refinement->strategy, &point);
    return !*issued || issue(search, refinement, &point, error);
}

static bool next_schedule(Refinement *refinement, Point *point) {
    enum {
        EVERY = 4
    };
    *point = refinement->best.point;
    return ++refinement->steps % EVERY == 0 &&
           settings_space_schedule(refinement->space, refinement->schedules++, point) &&
           !strategy_has_taken(refinement->strategy, point);
}

bool refinement_step(Search *search, Refinement *refinement, Refinement *const guides[MOST_GUIDES],
                     bool *issued, Error *error) {
    for (size_t i = 0; i < MOST_GUIDES; i++) {
        if (!refinement_borrow(search, refinement, guides[i], issued, error))
            return false;
        if (*issued)
            return true;
        if (guides[i])
            read_guide(refinement, i, guides[i]);
    }
    read_trials(search->arena, refinement);
    Point point;
    *issued = next_schedule(refinement, &point) || strategy_propose(refinement->strategy, &point);
    return !*issued || issue(search, refinement, &point, error);
}
