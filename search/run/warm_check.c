#include "search/run/warm_check.h"

#include "search/run/entrants.h"

static bool applies(const Search *search) {
    return search->op->capture && search->options.objective->workload.cache == L2_COLD;
}

static size_t count_rounds(const RacePlan *race_plan, size_t rounds) {
    size_t of_heat = rounds / race_plan->heat_divisor;
    return of_heat > race_plan->fewest_rounds ? of_heat : race_plan->fewest_rounds;
}

double warm_check_cost(const Search *search, size_t rounds, double call) {
    const RacePlan *race_plan = search->finals.race_plan;
    size_t samples = (race_plan->heat_size + 1) * count_rounds(race_plan, rounds);
    return applies(search) ? race_plan_samples_cost(race_plan, samples, call) : 0;
}

// In a replay, a candidate passes if the recorded search did not race it so.
static bool can_race(const Search *search, const Trial *trial) {
    return !search->replaying || recording_find(search->replaying, STAGE_WARM, trial_shape(trial),
                                                &(Entrant){&trial->candidate});
}

static bool race_unseen(Contest *contest, Trial *original, const Trials *trials, Error *error) {
    Search *search = contest->search;
    Trials entrants = {0};
    PUSH(search->arena, &entrants, original);
    for (size_t i = 0; i < trials->count; i++) {
        if (!trials->items[i]->result->raced_warm && can_race(search, trials->items[i]))
            entrants_enter(search, &entrants, trials->items[i]);
    }
    if (entrants.count == 1)
        return true;
    Race race = {STAGE_WARM, .rounds = count_rounds(search->finals.race_plan, contest->rounds)};
    if (!contest_race(contest, &entrants, &race, error))
        return false;
    for (size_t i = 1; i < entrants.count && !contest_is_off(contest); i++) {
        Measurement *result = entrants.items[i]->result;
        result->raced_warm = true;
        result->loses_warm = stats_beats(&race.samples[0], &race.samples[i], 1);
    }
    return true;
}

bool warm_check(Contest *contest, Trials *trials, Error *error) {
    Search *search = contest->search;
    Trial *original = shape_search_default(contest->shape_search);
    if (!applies(search) || contest_is_off(contest) || !original || !can_race(search, original))
        return true;
    if (!race_unseen(contest, original, trials, error))
        return false;
    Trials kept = {0};
    for (size_t i = 0; i < trials->count; i++) {
        if (trials->items[i]->result->loses_warm)
            search_note(search, "candidates that are slower than the original when their operands "
                                "are in the L2 were passed over");
        else
            PUSH(search->arena, &kept, trials->items[i]);
    }
    contest->voided |= kept.count == 0;
    *trials = kept;
    return true;
}
