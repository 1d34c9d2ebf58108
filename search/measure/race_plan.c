#include "search/measure/race_plan.h"

#include "search/measure/pacer.h"

#include <math.h>

// A chain averages over its calls, so it needs fewer rounds than a call alone.
static const RacePlan IN_BURSTS = {
    .reach = 1.1,
    .heat_size = MOST_IN_HEAT,
    .finalists = 4,
    .fewest_rounds = 12,
    .most_rounds = 40,
    .rounds_step = 4,
    .heat_divisor = 3,
    .bench_rounds = 100,
    .vendor_rounds = 9,
    .chained = true,
};

// Bands are many, and their winners are raced again across each band.
static const RacePlan FOR_BANDS = {
    .reach = 1.1,
    .heat_size = 6,
    .finalists = 2,
    .fewest_rounds = 8,
    .most_rounds = 24,
    .rounds_step = 4,
    .heat_divisor = 3,
    .bench_rounds = 24,
    .vendor_rounds = 3,
    .chained = true,
};

// Six rounds are the fewest that give a 95% interval.
static const RacePlan SUSTAINED = {
    .windows = {.lead_in_ms = 300, .settle_ms = 100, .window_ms = 50},
    .reach = 1.15,
    .heat_size = 6,
    .finalists = 2,
    .fewest_rounds = 6,
    .most_rounds = 24,
    .rounds_step = 2,
    .heat_divisor = 4,
    .bench_rounds = 8,
    .vendor_rounds = 9,
};

// A window opens at the counter's first step after the settling, which makes that about 200 ms.
static const RacePlan METERED = {
    .windows = {.lead_in_ms = 300, .settle_ms = 110, .window_ms = 300, .metered = true},
    .reach = 1.3,
    .heat_size = 8,
    .finalists = 2,
    .fewest_rounds = 6,
    .most_rounds = 24,
    .rounds_step = 2,
    .heat_divisor = 4,
    .bench_rounds = 8,
    .vendor_rounds = 9,
};

const RacePlan *race_plan_of(const Workload *workload) {
    if (workload->minimize == METRIC_ENERGY)
        return &METERED;
    if (workload->regime == REGIME_SUSTAINED)
        return &SUSTAINED;
    return workload_has_bands(workload) ? &FOR_BANDS : &IN_BURSTS;
}

const RacePlan *race_plan_alone(Arena *arena, const Workload *workload) {
    RacePlan *race_plan = arena_copy(arena, race_plan_of(workload), sizeof *race_plan);
    if (race_plan->chained)
        race_plan->most_rounds = race_plan->bench_rounds;
    race_plan->chained = false;
    return race_plan;
}

size_t race_plan_chain(double fastest, double slowest) {
    static const double WANTED = 250e-6;  // beside which the launch of a graph is little
    static const double LONGEST = 4e-3;   // so that a very slow default does not take the budget
    static const double LONG_CALL = 1e-3; // beside which a gap or an overlap is nothing
    if (fastest >= LONG_CALL)
        return 1;
    size_t calls = 2;
    while (calls < MAX_CHAIN && M_SQRT2 * (double)calls * fastest < WANTED &&
           2 * (double)calls * slowest <= LONGEST)
        calls *= 2;
    return calls;
}

static const double BURST = 0.002;
static const double EVICTION = 30e-6; // before each sample
static const double GRAPH = 100e-6;   // to make, upload and destroy
static const double CAPTURE = 10e-6;  // of each call
static const double FEWEST_CALLS = 8; // in a window

// The host makes a burst's graphs while the GPU rests, so the greater of the two counts.
static double bursts_cost(const RacePlan *race_plan, size_t rounds, double call,
                          double default_call) {
    static const double RACES = 3;
    double chain = race_plan->chained ? (double)race_plan_chain(call, default_call) : 0;
    size_t heat_rounds = rounds / race_plan->heat_divisor;
    double in_heat = (double)race_plan->heat_size + 1;
    double in_others = 2 * (double)race_plan->finalists + 3;
    double heat_busy = in_heat * call; // in a round of single calls
    double others_busy = in_others * call + 2 * default_call;
    double samples = (double)heat_rounds * in_heat + (double)rounds * in_others;
    double busy = (chain + 1) * ((double)heat_rounds * heat_busy + (double)rounds * others_busy);
    double bursts = fmin(samples / 64 + busy / 0.003, (double)(2 * rounds + heat_rounds));
    double overhead = samples * EVICTION + bursts * BURST;
    if (race_plan->chained) { // with the round that sets the length of each race's chains
        busy += heat_busy + others_busy;
        overhead += samples * (GRAPH + chain * CAPTURE) + RACES * BURST;
    }
    return fmax(PACER_DUTY * busy, busy + overhead);
}

double race_plan_window_seconds(const RacePlan *race_plan) {
    static const double OVERRUN = 0.015; // what is queued when a window's time is up
    static const double WAIT_FOR_STEP = 0.08;
    const Windows *windows = &race_plan->windows;
    return 1e-3 * (double)(windows->settle_ms + windows->window_ms) + OVERRUN +
           (windows->metered ? WAIT_FOR_STEP : 0);
}

static double windows_cost(const RacePlan *race_plan, size_t rounds, double call) {
    static const double IN_FINAL = 2.5; // entrants, as a rule
    static const double IN_REPORT = 3.5;
    static const double SHORTEST_FINAL = 7.5; // rounds, for the test to have a chance
    size_t in_heat = rounds / race_plan->heat_divisor * (race_plan->heat_size + 1);
    double count = (double)in_heat + IN_FINAL * fmax((double)rounds, SHORTEST_FINAL) +
                   IN_REPORT * (double)rounds;
    return count * fmax(race_plan_window_seconds(race_plan), FEWEST_CALLS * call) +
           2e-3 * (double)race_plan->windows.lead_in_ms;
}

double race_plan_audit_cost(double call) {
    static const double AUDIT = 0.05;
    static const double AUDIT_CALLS = 120; // mostly the reference on fresh data
    return AUDIT + AUDIT_CALLS * call;
}

double race_plan_cost(const RacePlan *race_plan, size_t rounds, double call, double default_call) {
    return race_plan_audit_cost(call) + (race_plan_is_sustained(race_plan)
                                             ? windows_cost(race_plan, rounds, call)
                                             : bursts_cost(race_plan, rounds, call, default_call));
}

double race_plan_samples_cost(const RacePlan *race_plan, size_t samples, double call) {
    if (race_plan_is_sustained(race_plan))
        return (double)samples * fmax(race_plan_window_seconds(race_plan), FEWEST_CALLS * call);
    double chain = race_plan->chained ? (double)race_plan_chain(call, call) : 0;
    double busy = (chain + 1) * call;
    double overhead = EVICTION + (race_plan->chained ? GRAPH + chain * CAPTURE : 0);
    return (double)samples * fmax(PACER_DUTY * busy, busy + overhead);
}

double race_plan_trial_cost(double call) {
    static const double TRIAL = 0.006;
    static const double CALLS = 24; // with the checks and the rests
    return TRIAL + CALLS * call;
}

const char *race_plan_trial_conditions(Arena *arena, const Workload *workload) {
    Workload screened = *workload;
    screened.minimize = METRIC_TIME;
    screened.regime = REGIME_BURST;
    return workload_conditions(arena, &screened);
}
