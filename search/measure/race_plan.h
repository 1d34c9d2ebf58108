// How races are run under a workload's conditions, how large they are, and what they cost.
#pragma once

#include "gpu/protocol.h"
#include "objectives/objective.h"

typedef struct {
    Windows windows;  // all zero if races are run in bursts
    double reach;     // a trial further behind the best than this is not worth racing
    size_t heat_size; // at most MOST_IN_HEAT
    size_t finalists;
    size_t fewest_rounds;
    size_t most_rounds;
    size_t rounds_step;
    size_t heat_divisor; // a heat has the rounds of a final, divided by this
    size_t bench_rounds;
    size_t vendor_rounds; // in which the library's algorithms are compared
    bool chained;         // its bursts are of chains
} RacePlan;

enum {
    MOST_IN_HEAT = 16
};

// Energy is measured in windows whatever the regime, since the counter is too slow for bursts.
const RacePlan *race_plan_of(const Workload *workload);

// The same for a source that times every call alone.
const RacePlan *race_plan_alone(Arena *arena, const Workload *workload);

// The calls in a chain, from the seconds of a call of the fastest entrant and of the slowest.
size_t race_plan_chain(double fastest, double slowest);

static inline bool race_plan_is_sustained(const RacePlan *race_plan) {
    return race_plan->windows.window_ms > 0;
}

// What one entrant takes in one round of a sustained race.
double race_plan_window_seconds(const RacePlan *race_plan);

// An estimate of the seconds that it takes to decide one shape, from the seconds of a call of its
// best trial and of its default (0 if it has none).
double race_plan_cost(const RacePlan *race_plan, size_t rounds, double call, double default_call);

// The part of that which is the audit of one candidate.
double race_plan_audit_cost(double call);

// Likewise of so many samples of a race, which are its entrants times its rounds, and of a trial.
double race_plan_samples_cost(const RacePlan *race_plan, size_t samples, double call);
double race_plan_trial_cost(double call);

// What the cache knows the workload's trials by. They are timed in bursts under every regime and
// metric, so those share them.
const char *race_plan_trial_conditions(Arena *arena, const Workload *workload);
