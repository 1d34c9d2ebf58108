#include "search/run/steps.h"

#include "base/clock.h"
#include "kernels/candidate/pass_flags.h"
#include "kernels/candidate/settings.h"
#include "kernels/capture.h"
#include "kernels/shape.h"
#include "search/run/audit.h"
#include "search/run/contest.h"
#include "search/run/dependent.h"
#include "search/run/entrants.h"
#include "search/run/fixed_sizes.h"
#include "search/run/prune.h"
#include "search/run/rivals.h"
#include "search/run/trials.h"
#include "search/run/warm_check.h"

#include <assert.h>
#include <math.h>

// An estimate, in seconds, without the pruning.
static double deciding_cost(const Search *search, const ShapeSearch *shape_search, size_t rounds) {
    if (!shape_search->best || shape_search->winner.candidate)
        return 0;
    const Trial *fallback = shape_search_default(shape_search);
    double call = shape_search->best->result->ns * 1e-9;
    return race_plan_cost(search->finals.race_plan, rounds, call,
                          fallback ? fallback->result->ns * 1e-9 : 0) +
           warm_check_cost(search, rounds, call) + fixed_sizes_audit_cost(shape_search->best) +
           dependent_trials_cost(search, shape_search);
}

static double total_cost(const Search *search, size_t rounds) {
    double cost = 0;
    for (size_t i = 0; i < search->shape_count; i++)
        cost += deciding_cost(search, &search->shapes[i], rounds);
    return cost;
}

static double total_pruning(const Search *search, size_t rounds) {
    double cost = 0;
    for (size_t i = 0; i < search->shape_count; i++)
        cost += prune_cost(search, &search->shapes[i], rounds);
    return cost;
}

static double races_reserve(const Search *search, double budget) {
    static const double SHARE = 0.15;
    static const double MOST_FOR_PRUNING = 0.25; // which makes do with the time that it gets
    // Only windows measure what is asked for, so they get more; but something must be left to race.
    static const double SHARE_IF_SUSTAINED = 0.5;
    static const double MOST_IF_SUSTAINED = 0.8;
    const RacePlan *race_plan = search->finals.race_plan;
    double least =
        total_cost(search, race_plan->fewest_rounds) +
        fmin(total_pruning(search, race_plan->fewest_rounds), MOST_FOR_PRUNING * fmax(budget, 0));
    double most =
        total_cost(search, race_plan->most_rounds) + total_pruning(search, race_plan->most_rounds);
    if (!race_plan_is_sustained(race_plan))
        return fmax(least, fmin(most, SHARE * budget));
    return fmin(fmax(least, fmin(most, SHARE_IF_SUSTAINED * budget)), MOST_IF_SUSTAINED * budget);
}

double finals_reserve(const Search *search, double budget) {
    double racing = races_reserve(search, budget);
    return racing + dependent_reserve(search, budget, racing);
}

// A window is dear, so the default runs in the heat and, if it is far behind, not in the final.
static bool run_heat(Contest *contest, Trials *entrants, Error *error) {
    static const double FAR_BEHIND = 1.1;
    Search *search = contest->search;
    const RacePlan *race_plan = search->finals.race_plan;
    if (entrants->count <= race_plan->finalists)
        return true;
    Trial *fallback =
        race_plan_is_sustained(race_plan) ? shape_search_default(contest->shape_search) : NULL;
    if (shape_search_may_ship(contest->shape_search, fallback))
        entrants_enter(search, entrants, fallback);
    Race race = {STAGE_HEAT, .rounds = contest->rounds / race_plan->heat_divisor};
    if (!contest_race(contest, entrants, &race, error))
        return false;
    if (contest_is_off(contest))
        return true;

    const Samples *scores = race_scores(&race);
    double least = stats_median(&scores[stats_least(scores, race.count, NULL)]);
    for (size_t i = 0; fallback && i < race.count; i++) {
        if (entrants->items[i]->result == fallback->result)
            contest->default_is_out = stats_median(&scores[i]) > FAR_BEHIND * least;
    }
    // The plain candidate that does best in chains need not have had the best trial. Only one that
    // has raced against that may take its place.
    bool passed_over[MOST_IN_HEAT + 1] = {0};
    bool met = false;
    for (size_t i = 0; i < race.count; i++) {
        passed_over[i] = entrants->items[i]->candidate.flags.count > 0;
        met |= entrants->items[i] == contest->best_plain;
    }
    if (met)
        contest->best_plain = entrants->items[stats_least(scores, race.count, passed_over)];
    Trials finalists = {0};
    bool taken[MOST_IN_HEAT + 1] = {0};
    while (finalists.count < race_plan->finalists) {
        size_t place = stats_least(scores, race.count, taken);
        taken[place] = true;
        PUSH(search->arena, &finalists, entrants->items[place]);
    }
    *entrants = finalists;
    return true;
}

static bool is_unbeaten(const Race *race, size_t place) {
    const Samples *scores = race_scores(race);
    for (size_t i = 0; i < race->count; i++) {
        if (i != place && stats_beats(&scores[i], &scores[place], race->count - 1))
            return false;
    }
    return true;
}

// A tie goes to the previous winner, then the default, then a plainer form of the leader.
static bool run_final(Contest *contest, const Trials *finalists, Trial **winner, Error *error) {
    Search *search = contest->search;
    const ShapeSearch *shape_search = contest->shape_search;
    Trial *incumbents[] = {shape_search->previous,
                           contest->default_is_out ? NULL : shape_search_default(shape_search)};
    Trials entrants = {0};
    for (size_t i = 0; i < COUNT_OF(incumbents); i++) {
        if (shape_search_may_ship(shape_search, incumbents[i]))
            entrants_enter(search, &entrants, incumbents[i]);
    }
    size_t incumbent_count = entrants.count;
    for (size_t i = 0; i < finalists->count; i++) {
        Trials plainer = rivals_plainer(contest, finalists->items[i]);
        for (size_t j = 0; j < plainer.count; j++) {
            if (shape_search_may_ship(shape_search, plainer.items[j]))
                entrants_enter(search, &entrants, plainer.items[j]);
        }
        entrants_enter(search, &entrants, finalists->items[i]);
    }
    assert(entrants.count > 0); // finalists are sound
    if (entrants.count == 1) {
        *winner = entrants.items[0];
        return true;
    }
    size_t fewest = stats_fewest_rounds(entrants.count - 1);
    Race race = {STAGE_FINAL, .rounds = contest->rounds > fewest ? contest->rounds : fewest};
    if (!contest_race(contest, &entrants, &race, error))
        return false;
    if (contest_is_off(contest))
        return true;

    size_t leader = stats_least(race_scores(&race), race.count, NULL);
    Trials plainer = rivals_plainer(contest, entrants.items[leader]);
    *winner = entrants.items[leader];
    for (size_t i = 0; i < entrants.count; i++) {
        bool preferred = i < incumbent_count;
        for (size_t j = 0; j < plainer.count; j++)
            preferred |= entrants.items[i]->result == plainer.items[j]->result;
        if (preferred && is_unbeaten(&race, i)) {
            *winner = entrants.items[i];
            break;
        }
    }
    return true;
}

// Audits the winner and races it for the report. Sets the shape's winner, unless the attempt is
// void.
static bool crown(Contest *contest, Trial *winner, Error *error) {
    Search *search = contest->search;
    if (!warm_check(contest, &(Trials){&winner, 1, 1}, error) ||
        (!contest->voided && !audit_trial(search, winner, error)))
        return false;
    if (contest->voided || !trial_is_sound(winner))
        return true;

    bool general = false;
    Evidence evidence = {0};
    Winner *twin = NULL;
    if (!audit_ragged(search, winner, &general, error) ||
        !fixed_sizes_twin(search, winner, &twin, error) ||
        (!contest_is_off(contest) && !rivals_race(contest, winner, &evidence, error)))
        return false;
    // Its own audit keeps the sizes that its guards read, so only a twin vouches for others.
    general &= twin || !pass_flags_guarded(&winner->candidate);
    if (evidence.rounds == 0)
        evidence = (Evidence){.time = stats_timing(&winner->result->samples)};
    if (contest->voided)
        return true;
    contest->shape_search->winner = (Winner){
        &winner->candidate, &winner->shared->build, &winner->plan, !general, evidence, twin};
    CapturedLaunch *launch = capture_find(search->op, trial_shape(winner));
    if (launch)
        launch->tolerance =
            winner->result->exact ? launch->variation : captured_tolerance(&winner->candidate);
    return true;
}

// A narrow lead in the final may not hold among other rivals. Gives a plainer one that has beaten
// the winner in the report's race and may ship, or NULL.
static Trial *find_upset(const Contest *contest, const Trial *crowned) {
    static const Rival PLAINER[] = {RIVAL_DEFAULT, RIVAL_BEST_PLAIN, RIVAL_NO_PASSES};
    const Winner *winner = &contest->shape_search->winner;
    for (size_t i = 0; winner->candidate && i < COUNT_OF(PLAINER); i++) {
        const Comparison *rival = &winner->evidence.rivals[PLAINER[i]];
        const Speedup *gain =
            rival->energy_ratio.ratio > 0 ? &rival->energy_ratio : &rival->speedup;
        Trial *trial = rivals_find(contest, crowned, PLAINER[i]);
        if (rival->measured && stats_is_loss(gain) && entrants_admits(contest->search, trial) &&
            shape_search_may_ship(contest->shape_search, trial))
            return trial;
    }
    return NULL;
}

// Pruning may have used up time that was meant for the report's race.
static bool prune_in_time(Contest *contest, Trial **winner, Error *error) {
    const Search *search = contest->search;
    const RacePlan *race_plan = search->finals.race_plan;
    if (!prune_winner(contest, winner, error))
        return false;
    if (contest_is_off(contest) || (*winner)->candidate.flags.count == 0)
        return true;
    double left =
        contest->deadline - clock_now() - race_plan_audit_cost((*winner)->result->ns * 1e-9);
    while (contest->rounds > race_plan->fewest_rounds &&
           rivals_race_cost(search, *winner, contest->rounds) > left)
        contest->rounds -= race_plan->rounds_step;
    return true;
}

static bool attempt(Contest *contest, Trials entrants, Error *error) {
    Search *search = contest->search;
    ShapeSearch *shape_search = contest->shape_search;
    if (!warm_check(contest, &entrants, error))
        return false;
    if (contest->voided)
        return true;
    // What a stopped search falls back on, since only a race may unseat the previous winner.
    bool keep = entrants_admits(search, shape_search->previous) &&
                shape_search_may_ship(shape_search, shape_search->previous);
    Trial *winner = keep ? shape_search->previous : entrants.items[0];
    if ((!contest_is_off(contest) && !run_heat(contest, &entrants, error)) ||
        (!contest_is_off(contest) && !rivals_try_default_compiler(search, &entrants, error)) ||
        (!contest_is_off(contest) && !run_final(contest, &entrants, &winner, error)) ||
        (shape_search->allowed.count == 0 && !prune_in_time(contest, &winner, error)) ||
        !crown(contest, winner, error))
        return false;
    Trial *upset = contest_is_off(contest) ? NULL : find_upset(contest, winner);
    return !upset || crown(contest, upset, error);
}

static bool decide(Search *search, ShapeSearch *shape_search, size_t rounds, double deadline,
                   Error *error) {
    enum {
        MOST_BREAKDOWNS = 3
    };
    for (int breakdowns = 0; !shape_search->winner.candidate;) {
        Trials entrants = entrants_choose(search, shape_search);
        if (entrants.count == 0 && search->replaying &&
            entrants_ranking(search, shape_search).count > 0)
            return FAIL(error, STATUS_FAILED,
                        "%s has no energy for any candidate that may ship on %s; replay it with "
                        "the objective and limits that it was recorded with",
                        search->replaying->path,
                        shape_describe(search->arena, search->op, shape_search->shape));
        if (entrants.count == 0)
            return true;
        bool late = clock_now() >= search->options.deadline;
        Contest contest = {search, shape_search,
                           late ? search->finals.race_plan->fewest_rounds : rounds, deadline,
                           shape_search_best_plain(shape_search)};
        if (!attempt(&contest, entrants, error))
            return false;
        if (contest.trouble && ++breakdowns == MOST_BREAKDOWNS)
            return FAIL(error, STATUS_FAILED,
                        "the race on %s broke down %d times, and no entrant fails alone: %s",
                        shape_describe(search->arena, search->op, shape_search->shape), breakdowns,
                        contest.trouble);
    }
    return true;
}

// Windows can overrun a budget by minutes, which is not to come as a surprise.
static void warn_if_late(Search *search) {
    static const double NOTICEABLE = 5;
    double needed = total_cost(search, search->finals.race_plan->fewest_rounds);
    double overrun = clock_now() + needed - search->options.deadline;
    if (race_plan_is_sustained(search->finals.race_plan) && overrun > NOTICEABLE &&
        !search_stopped(search))
        search_warn(search,
                    "the shortest races under these conditions take about %.0f s, and will overrun "
                    "the budget by %.0f s; raise it, or tune fewer shapes",
                    needed, overrun);
}

// What the shapes that are still open will cost, for each number of rounds from the most down.
typedef struct {
    size_t rounds;
    double seconds;
} Pace;

typedef LIST(Pace) Paces;

static Paces list_paces(const Search *search) {
    const RacePlan *race_plan = search->finals.race_plan;
    Paces paces = {0};
    for (size_t rounds = race_plan->most_rounds; rounds >= race_plan->fewest_rounds;
         rounds -= race_plan->rounds_step)
        PUSH(search->arena, &paces,
             (Pace){rounds, total_cost(search, rounds) + total_pruning(search, rounds)});
    return paces;
}

// The most rounds that all the open shapes could have in `seconds`, or else the fewest. The shape
// then no longer counts as open.
static size_t take_rounds(const Search *search, const ShapeSearch *shape_search, Paces *paces,
                          double seconds) {
    size_t rounds = search->finals.race_plan->fewest_rounds;
    for (size_t i = 0; i < paces->count; i++) {
        Pace *pace = &paces->items[i];
        if (pace->seconds <= seconds && pace->rounds > rounds)
            rounds = pace->rounds;
        pace->seconds -= deciding_cost(search, shape_search, pace->rounds) +
                         prune_cost(search, shape_search, pace->rounds);
    }
    return rounds;
}

// Until when dependent forms may be waited for: while the `shortest` races of the open shapes still
// fit. The first compilations are given their time in any case.
static double forms_deadline(const Search *search, double shortest, double began) {
    static const double FIRST_COMPILATIONS = 2; // times the mean
    double first = began + FIRST_COMPILATIONS * builds_expected_seconds(search->builds);
    return fmin(fmax(search->options.deadline - shortest, first), search->options.deadline);
}

bool finals_run(Search *search, Error *error) {
    warn_if_late(search);
    Paces paces = list_paces(search);
    double began = clock_now();
    size_t fewest = search->finals.race_plan->fewest_rounds;
    double shortest = total_cost(search, fewest); // of the shapes that are still open
    if (!prune_variants(search, search->options.deadline - shortest, error) ||
        !dependent_replace_variants(search, forms_deadline(search, shortest, began), error))
        return false;
    // The estimates are corrected by how they have fared so far.
    double estimated = 0.2;
    double taken = 0.2;
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        if (shape_search->winner.candidate)
            continue;
        if (!dependent_try(search, i, forms_deadline(search, shortest * taken / estimated, began),
                           error))
            return false;
        double start = clock_now();
        double left = (search->options.deadline - start) * estimated / taken;
        size_t rounds = take_rounds(search, shape_search, &paces, left);
        shortest -= deciding_cost(search, shape_search, fewest);
        double deadline = search->options.deadline - shortest * taken / estimated;
        estimated += deciding_cost(search, shape_search, rounds);
        taken += dependent_trials_cost(search, shape_search); // their waits tell nothing of races
        double pruning = search->finals.pruning;
        if (!decide(search, shape_search, rounds, deadline, error))
            return false;
        taken += clock_now() - start - (search->finals.pruning - pruning);
    }
    return trials_unfinished(search) == 0 || trials_drain(search, 0, error);
}
