#include "search/run/dependent.h"

#include "base/clock.h"
#include "compile/precompiled.h"
#include "kernels/candidate/settings.h"
#include "kernels/candidate/source_flags.h"
#include "search/measure/evidence.h"
#include "search/run/entrants.h"
#include "search/run/members.h"
#include "search/run/trials.h"

#include <math.h>
#include <string.h>

// Compilations that can be had in a second.
static double compile_rate(const Search *search) {
    static const double BUSY = 0.7; // the compilers are fed only between races
    double one = builds_expected_seconds(search->builds);
    return one > 0 ? BUSY * (double)builds_cores(search->builds) / one : INFINITY;
}

static bool is_capped(const Search *search) {
    return workload_is_capped(&search->options.objective->workload);
}

// The few microseconds between two launches are less than a race could tell of longer ones.
static bool is_short(const Trial *trial) {
    static const double LONGEST_NS = 400e3;
    return trial && trial->result->ns <= LONGEST_NS * (double)trial->use.launch_count;
}

// Whether a race has calls back to back, so that a form could show a gain.
static bool races_overlap(const Search *search) {
    return search->finals.race_plan->chained || race_plan_is_sustained(search->finals.race_plan);
}

Candidate dependent_first_form(Search *search, const Candidate *candidate) {
    Candidates forms = candidate_dependent_forms(search->arena, candidate, search->device);
    return forms.count > 0 && races_overlap(search) && !precompiled_in_use() ? forms.items[0]
                                                                             : *candidate;
}

bool dependent_is_plain_or_first(const Search *search, const Candidate *candidate) {
    const char *trigger = candidate_flag(candidate, DEPENDENT_FLAG);
    if (!trigger)
        return candidate->flags.count == 0;
    return candidate->flags.count == 1 && races_overlap(search) &&
           strcmp(trigger, candidate->kernel->triggers.items[0]) == 0;
}

static bool wants_forms(const Search *search, const ShapeSearch *shape_search) {
    return races_overlap(search) && !shape_search->winner.candidate && is_short(shape_search->best);
}

static size_t count_forms(const Search *search, const ShapeSearch *shape_search) {
    return wants_forms(search, shape_search)
               ? kernel_trigger_count(shape_search->best->candidate.kernel, search->device)
               : 0;
}

double dependent_trials_cost(const Search *search, const ShapeSearch *shape_search) {
    size_t forms = count_forms(search, shape_search);
    return forms > 0 ? (double)forms * race_plan_trial_cost(shape_search->best->result->ns * 1e-9)
                     : 0;
}

double dependent_reserve(const Search *search, double budget, double racing) {
    static const double MOST_OF_BUDGET = 0.2;
    const RacePlan *race_plan = search->finals.race_plan;
    double forms = 0;
    double races = 0;
    for (size_t i = 0; i < search->shape_count; i++) {
        const ShapeSearch *shape_search = &search->shapes[i];
        size_t count = count_forms(search, shape_search);
        forms += (double)count;
        if (count > 0)
            races += race_plan_cost(race_plan, race_plan->fewest_rounds,
                                    shape_search->best->result->ns * 1e-9, 0);
    }
    if (forms == 0)
        return 0;
    double one = builds_expected_seconds(search->builds);
    double all = forms / compile_rate(search);
    double cap = (double)search->options.objective->workload.max_variants;
    // Nothing is raced while the first forms compile. Under a cap that goes for all of them, and
    // each variant has a race of its own.
    double more = is_capped(search) ? (all + races) * cap / (double)search->shape_count
                                    : fmax(all - racing, 0);
    return fmin(one + more, MOST_OF_BUDGET * fmax(budget, 0));
}

// Tries the candidate on the shape of `beside`, if it can be had there. `trial` may come back NULL.
static bool issue(Search *search, const Trial *beside, const Candidate *candidate, Trial **trial,
                  Error *error) {
    if (!trial_issue(search, beside->kernel_search, candidate, ISSUE_OPTIONAL, trial, error))
        return false;
    if (*trial)
        (*trial)->vouched = true;
    return true;
}

// Adds the trials of the leader's forms to `forms`, until that has `most`.
static bool issue_forms(Search *search, const Trial *leader, size_t most, Trials *forms,
                        Error *error) {
    Candidates all = candidate_dependent_forms(search->arena, &leader->candidate, search->device);
    for (size_t i = 0; i < all.count && forms->count < most; i++) {
        Trial *trial = NULL;
        if (!issue(search, leader, &all.items[i], &trial, error))
            return false;
        if (trial)
            PUSH(search->arena, forms, trial);
    }
    return true;
}

// How many forms each shape from `index` on may have, if the compilers are to keep ahead of the
// races.
static size_t affordable(const Search *search, size_t index) {
    size_t places = search->finals.race_plan->heat_size / 2;
    double seconds =
        (search->options.deadline - clock_now()) / (double)(search->shape_count - index);
    return (size_t)fmin(fmax(seconds * compile_rate(search), 1), (double)places);
}

// A leader whose forms were not recorded or precompiled leaves its turn to the next. Without
// `runners_up`, only one leader has its turn.
static bool issue_for_leaders(Search *search, const ShapeSearch *shape_search, size_t most,
                              bool runners_up, Error *error) {
    if (!wants_forms(search, shape_search))
        return true;
    Arena scratch = {0};
    Trials ranking = shape_search_ranking(&scratch, shape_search);
    double limit_ns = search->finals.race_plan->reach * shape_search->best->result->ns;
    size_t enough = runners_up ? most : 1;
    Trials forms = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < ranking.count && forms.count < enough; i++) {
        // Runners-up with passes are mostly near-copies of the leader.
        bool copy = i > 0 && candidate_has_passes(&ranking.items[i]->candidate);
        if (!copy && ranking.items[i]->result->ns <= limit_ns)
            ok = issue_forms(search, ranking.items[i], most, &forms, error);
    }
    arena_free(&scratch);
    return ok;
}

// A required trial in the finals has all optional ones given up.
static bool revive(Search *search, const ShapeSearch *shape_search, Error *error) {
    for (size_t i = 0; i < shape_search->dependents.count; i++) {
        Trial *form = shape_search->dependents.items[i];
        if (!form->result && !form->queued && !issue(search, form, &form->candidate, &form, error))
            return false;
    }
    return true;
}

static bool issue_ahead(Search *search, size_t index, double deadline, Error *error) {
    static const double SPARE_FOR_RUNNERS_UP = 0.05; // seconds for each shape
    enum {
        TRIALS_PER_CORE = 4
    };
    size_t *next = &search->finals.forms_issued;
    for (size_t i = index; i < *next; i++) {
        if (!revive(search, &search->shapes[i], error))
            return false;
    }
    size_t most = affordable(search, index);
    double spare = (deadline - clock_now()) / (double)(search->shape_count - index);
    bool runners_up = search->options.trials == 0 && spare > SPARE_FOR_RUNNERS_UP;
    size_t room = TRIALS_PER_CORE * builds_cores(search->builds);
    for (*next = *next > index ? *next : index;
         *next < search->shape_count && (*next == index || trials_unfinished(search) < room);
         ++*next) {
        if (!issue_for_leaders(search, &search->shapes[*next], most, runners_up, error))
            return false;
    }
    return true;
}

// Windows need the host to keep up with the GPU, so nothing is compiled beside them.
static bool must_wait(const Search *search, const ShapeSearch *shape_search) {
    for (size_t i = 0; i < shape_search->dependents.count; i++) {
        if (shape_search->dependents.items[i]->queued)
            return true;
    }
    return race_plan_is_sustained(search->finals.race_plan) && trials_unfinished(search) > 0;
}

static bool is_over(const Search *search) {
    return search_stopped(search) || clock_now() >= search->options.deadline;
}

bool dependent_try(Search *search, size_t index, double deadline, Error *error) {
    static const double WAIT = 0.02;
    if (is_capped(search) || is_over(search))
        return true;
    if (!issue_ahead(search, index, deadline, error) || !trials_collect(search, 0, error))
        return false;
    while (must_wait(search, &search->shapes[index]) && !is_over(search)) {
        Trial *ran = NULL;
        if (!trials_run_next(search, &ran, error))
            return false;
        if (!ran && clock_now() >= deadline)
            break;
        if (!trials_collect(search, ran ? 0 : WAIT, error))
            return false;
        search_progress(search);
    }
    return true;
}

// A member that is a dependent form is an earlier winner, and meets its base again.
static bool issue_rivals(Search *search, Member *member, Error *error) {
    if (!member->judge || member->settled)
        return true;
    PUSH(search->arena, &member->forms, member->judge);
    PUSH(search->arena, &member->forms, member->judge->base);
    return issue_forms(search, member->judge, SIZE_MAX, &member->forms, error);
}

// The member keeps its place in a tie, and if the race breaks down.
static bool race_forms(Search *search, Member *member, double deadline, Error *error) {
    const RacePlan *race_plan = search->finals.race_plan;
    Trials forms = {0};
    for (size_t i = 0; i < member->forms.count; i++)
        entrants_enter(search, &forms, member->forms.items[i]);
    if (forms.count < 2 || forms.items[0] != member->judge || is_over(search))
        return true;
    Entrant *entrants = NEW_ARRAY(search->arena, Entrant, forms.count);
    for (size_t i = 0; i < forms.count; i++)
        entrants[i] = trial_entrant(search, forms.items[i]);
    bool brief = race_plan_is_sustained(race_plan) || clock_now() >= deadline;
    size_t rounds = brief ? race_plan->fewest_rounds : race_plan->most_rounds / 2;
    size_t fewest = stats_fewest_rounds(forms.count - 1);
    Race race = {STAGE_TRIGGER, entrants, forms.count, rounds > fewest ? rounds : fewest};
    if (!race_recorded(search->options.source, search->options.recording,
                       trial_shape(member->judge), &race, error))
        return false;
    if (race.verdict.outcome != OUTCOME_OK || search_stopped(search))
        return true;
    const Samples *scores = race_scores(&race);
    size_t leader = stats_least(scores, race.count, NULL);
    if (leader > 0 && stats_beats(&scores[leader], &scores[0], race.count - 1))
        member->successor = forms.items[leader];
    return true;
}

bool dependent_replace_variants(Search *search, double deadline, Error *error) {
    if (!is_capped(search) || !races_overlap(search) || is_over(search))
        return true;
    Members members = members_list(search, is_short);
    for (size_t i = 0; i < members.count; i++) {
        if (!issue_rivals(search, members.items[i], error))
            return false;
    }
    if (!trials_drain(search, deadline, error))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        if (!race_forms(search, members.items[i], deadline, error) ||
            !member_replace(search, members.items[i], error))
            return false;
    }
    return true;
}
