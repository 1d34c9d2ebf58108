#include "search/run/prune.h"

#include "base/clock.h"
#include "kernels/candidate/settings.h"
#include "search/run/entrants.h"
#include "search/run/members.h"
#include "search/run/rivals.h"
#include "search/run/trials.h"

#include <math.h>
#include <string.h>

enum {
    MOST_TERMS = 12,
    MOST_PARTS = MAX_RUNNABLES - 2
};

// A flag that may be dropped, or one of the terms between the commas of a pass.
typedef struct {
    const char *flag;
    const char *term; // NULL for the whole flag
    Trial *trial;     // without it; may be NULL
    size_t place;     // of that in the race; 0 if it has the winner's code
} Part;

typedef LIST(Part) Parts;

// The final has weighed fixed sizes and a dependent launch.
static bool is_prunable(const char *flag) {
    return setting_kind(flag) != SETTING_FIXED_SIZES && setting_kind(flag) != SETTING_DEPENDENT;
}

static size_t count_prunable(const Trial *trial) {
    size_t count = 0;
    for (size_t i = 0; i < trial->candidate.flags.count; i++)
        count += is_prunable(trial->candidate.flags.items[i].name);
    return count;
}

// For flags alone, an anchor's races have no time to wait for a compiler.
static bool is_worth_pruning(const Trial *trial) {
    const ShapeSearch *shape_search = trial->kernel_search->shape_search;
    return trial != shape_search->previous &&
           (candidate_has_passes(&trial->candidate) ||
            (count_prunable(trial) > 1 && !entry_is_band(shape_search->entry)));
}

// Too few rounds would make small gains look idle, and bursts cost less than the wait for ptxas.
static size_t count_rounds(const RacePlan *race_plan, size_t rounds) {
    if (race_plan_is_sustained(race_plan))
        return stats_fewest_rounds(1);
    return rounds > race_plan->most_rounds / 2 ? rounds : race_plan->most_rounds / 2;
}

// A long list of terms is one of constants, and stays whole.
static size_t count_divisible(const Setting *flag) {
    size_t terms = 1;
    for (const char *at = flag->value; *at != '\0'; at++)
        terms += *at == ',';
    return setting_kind(flag->name) == SETTING_PASS && terms > 1 && terms <= MOST_TERMS ? terms : 0;
}

static size_t count_parts(const Trial *trial) {
    size_t count = count_prunable(trial);
    for (size_t i = 0; i < trial->candidate.flags.count; i++)
        count += count_divisible(&trial->candidate.flags.items[i]);
    return count < MOST_PARTS ? count : MOST_PARTS;
}

// The wait for a front end, unless ptxas alone can drop any of the trial's settings.
static double translating_cost(const Search *search, const Trial *trial) {
    const Candidate *candidate = &trial->candidate;
    size_t passes = candidate_count(candidate, SETTING_PASS);
    size_t for_ptxas = passes;
    for (size_t i = 0; i < candidate->flags.count && passes > 0; i++)
        for_ptxas += text_starts_with(candidate->flags.items[i].name, TOOL_NAMES[TOOL_PTXAS]);
    return for_ptxas < count_prunable(trial) ? builds_expected_seconds(search->builds) : 0;
}

// Of one race, with the run of ptxas and the trials of its entrants.
static double race_cost(const Search *search, const Trial *trial, size_t rounds) {
    const RacePlan *race_plan = search->finals.race_plan;
    size_t parts = count_parts(trial);
    double call = trial->result->ns * 1e-9;
    return builds_assembly_seconds(search->builds, parts) +
           (double)parts * race_plan_trial_cost(call) +
           race_plan_samples_cost(race_plan, (parts + 1) * count_rounds(race_plan, rounds), call);
}

double prune_cost(const Search *search, const ShapeSearch *shape_search, size_t rounds) {
    static const double MAY_WIN = 0.995; // of its parent's time; a smaller gain ties in the final
    static const double RACES = 2.5;     // since the later ones are smaller
    const Trial *best = shape_search->best;
    if (!best || shape_search->winner.candidate || shape_search->allowed.count > 0 ||
        !is_worth_pruning(best) || count_parts(best) < 2 ||
        (trial_is_sound(best->parent) && best->result->ns > MAY_WIN * best->parent->result->ns))
        return 0;
    return translating_cost(search, best) + RACES * race_cost(search, best, rounds) +
           rivals_passes_cost(search, best, rounds);
}

// Whether one more race leaves time for the audit and the shortest report.
static bool has_time(const Contest *contest, const Trial *trial) {
    const Search *search = contest->search;
    double seconds = translating_cost(search, trial) + race_cost(search, trial, contest->rounds) +
                     race_plan_audit_cost(trial->result->ns * 1e-9) +
                     rivals_race_cost(search, trial, search->finals.race_plan->fewest_rounds);
    return clock_now() + seconds <= contest->deadline;
}

static Candidate drop(Arena *arena, const Candidate *candidate, const Part *part) {
    const char *value = candidate_flag(candidate, part->flag);
    Strings terms = value && part->term ? text_split(arena, value, ',') : (Strings){0};
    Text kept = {.arena = arena};
    for (size_t i = 0; i < terms.count; i++) {
        if (strcmp(terms.items[i], part->term) == 0)
            continue;
        text_separate(&kept, ",");
        text_printf(&kept, "%s", terms.items[i]);
    }
    return candidate_with_flag(arena, candidate, part->flag, kept.size > 0 ? kept.data : "default");
}

// Starts the trial without each part.
static bool issue_parts(Search *search, const Trial *trial, Parts *parts, Error *error) {
    Arena *arena = search->arena;
    for (size_t i = 0; i < trial->candidate.flags.count; i++) {
        const Setting *flag = &trial->candidate.flags.items[i];
        Strings terms = text_split(arena, flag->value, ',');
        if (is_prunable(flag->name))
            PUSH(arena, parts, (Part){flag->name});
        for (size_t j = 0; j < terms.count && count_divisible(flag) > 0; j++)
            PUSH(arena, parts, (Part){flag->name, terms.items[j]});
    }
    parts->count = parts->count < MOST_PARTS ? parts->count : MOST_PARTS;
    for (Part *part = parts->items; part < parts->items + parts->count; part++) {
        Candidate without = drop(arena, &trial->candidate, part);
        if (kernel_search_offers(trial->kernel_search, &without) &&
            !trial_issue(search, trial->kernel_search, &without, ISSUE_REQUIRED, &part->trial,
                         error))
            return false;
    }
    return true;
}

// Gives the trial's place in the race, or SIZE_MAX if it cannot enter. A replay has only those that
// the recorded search raced at this stage.
static size_t enter(Search *search, Stage stage, Trials *entrants, Trial *trial) {
    if (!entrants_admits(search, trial))
        return SIZE_MAX;
    for (size_t i = 0; i < entrants->count; i++) {
        if (entrants->items[i]->result == trial->result)
            return i;
    }
    if (search->replaying && !recording_find(search->replaying, stage, trial_shape(trial),
                                             &(Entrant){&trial->candidate}))
        return SIZE_MAX;
    PUSH(search->arena, entrants, trial);
    return entrants->count - 1;
}

// Whether the pass gains once one of its terms is gone, although it does not as a whole.
static bool has_good_terms(const Parts *parts, const Part *whole, const Samples *scores) {
    for (const Part *part = parts->items; part < parts->items + parts->count; part++) {
        if (part->term && part->flag == whole->flag && part->place != SIZE_MAX &&
            stats_beats(&scores[part->place], &scores[whole->place], 1))
            return true;
    }
    return false;
}

// The races are few, so whole flags go first: terms count only if they do harm, or no flag is idle.
static Parts find_idle(Arena *arena, const Parts *parts, const Samples *scores) {
    Parts first = {0};
    Parts terms = {0};
    for (const Part *part = parts->items; part < parts->items + parts->count; part++) {
        if (part->place == SIZE_MAX || stats_beats(&scores[0], &scores[part->place], 1))
            continue;
        if (part->term ? stats_beats(&scores[part->place], &scores[0], 1)
                       : !has_good_terms(parts, part, scores))
            PUSH(arena, &first, *part);
        else if (part->term)
            PUSH(arena, &terms, *part);
    }
    return first.count > 0 ? first : terms;
}

// What one race shows of a trial.
typedef struct {
    bool raced;
    bool lost;      // to the trial that it was pruned from
    Trial *plainer; // the fastest without one idle part; NULL if no part is idle
    Candidate bare; // without all the idle parts
} Judgement;

// `whole` is what the trial was pruned from, or NULL.
static bool judge(Contest *contest, Stage stage, Trial *trial, Trial *whole, Judgement *judgement,
                  Error *error) {
    Search *search = contest->search;
    Parts parts = {0};
    *judgement = (Judgement){.bare = trial->candidate};
    if (!issue_parts(search, trial, &parts, error) || !trials_await(search, error))
        return false;
    Trials entrants = {0};
    if (contest_is_off(contest) || enter(search, stage, &entrants, trial) == SIZE_MAX)
        return true;
    size_t whole_place = whole ? enter(search, stage, &entrants, whole) : SIZE_MAX;
    for (size_t i = 0; i < parts.count; i++)
        parts.items[i].place = enter(search, stage, &entrants, parts.items[i].trial);
    Race race = {stage, .rounds = count_rounds(search->finals.race_plan, contest->rounds)};
    if (!contest_race(contest, &entrants, &race, error))
        return false;
    if (contest_is_off(contest))
        return true;

    const Samples *scores = race_scores(&race);
    judgement->raced = true;
    judgement->lost = whole_place != SIZE_MAX && stats_beats(&scores[whole_place], &scores[0], 1);
    Parts idle = find_idle(search->arena, &parts, scores);
    double least = INFINITY;
    for (const Part *part = idle.items; part < idle.items + idle.count; part++) {
        judgement->bare = drop(search->arena, &judgement->bare, part);
        if (stats_median(&scores[part->place]) < least) {
            least = stats_median(&scores[part->place]);
            judgement->plainer = part->trial;
        }
    }
    return true;
}

// Two parts may each be idle only because the other does the same work. Dropping both then loses,
// and only one is dropped.
static bool run_races(Contest *contest, Trial **winner, Error *error) {
    Search *search = contest->search;
    Candidate bare = {0}; // of `whole`, while the winner has lost only one of the parts
    Trial *whole = NULL;
    for (Stage stage = STAGE_PRUNE;
         stage <= STAGE_PRUNE_3 && !contest_is_off(contest) && has_time(contest, *winner);
         stage++) {
        Trial *plainest = NULL;
        if (whole && kernel_search_offers(whole->kernel_search, &bare) &&
            !trial_issue(search, whole->kernel_search, &bare, ISSUE_REQUIRED, &plainest, error))
            return false;
        Trial *judged = plainest ? plainest : *winner;
        Judgement judgement;
        if (!judge(contest, stage, judged, plainest ? whole : NULL, &judgement, error))
            return false;
        if (judgement.lost && judged->result == (*winner)->result) {
            *winner = whole; // even that one part was not idle
            break;
        }
        whole = NULL;
        if (!judgement.raced || judgement.lost)
            continue;
        whole = judged;
        bare = judgement.bare;
        *winner = judgement.plainer ? judgement.plainer : judged;
        if (!judgement.plainer || count_prunable(*winner) == 0)
            break;
    }
    return true;
}

bool prune_winner(Contest *contest, Trial **winner, Error *error) {
    double start = clock_now();
    bool ok =
        contest_is_off(contest) || !is_worth_pruning(*winner) || run_races(contest, winner, error);
    contest->search->finals.pruning += clock_now() - start;
    return ok;
}

bool prune_variants(Search *search, double deadline, Error *error) {
    if (!workload_is_capped(&search->options.objective->workload))
        return true;
    Members members = members_list(search, is_worth_pruning);
    for (size_t i = 0; i < members.count; i++) {
        Member *member = members.items[i];
        Trial *winner = member->judge;
        if (!winner || member->settled)
            continue;
        Contest contest = {search, winner->kernel_search->shape_search, .deadline = deadline};
        if (!prune_winner(&contest, &winner, error))
            return false;
        member->successor = contest_is_off(&contest) || winner == member->judge ? NULL : winner;
        if (!member_replace(search, member, error))
            return false;
    }
    return true;
}
