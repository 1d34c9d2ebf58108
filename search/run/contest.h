// One attempt to decide a shape, and the races within it.
#pragma once

#include "search/run/state.h"

// It is void if an entrant fails on the way.
typedef struct {
    Search *search;
    ShapeSearch *shape_search;
    size_t rounds;
    double deadline;     // after which the shortest races of the other shapes would be late
    Trial *best_plain;   // of the candidates without flags; may be NULL
    bool default_is_out; // of the final
    bool voided;
    const char *trouble; // why, if no entrant could be blamed
} Contest;

static inline bool contest_is_off(const Contest *contest) {
    return contest->voided || search_stopped(contest->search);
}

// Runs a race that has its stage and rounds. If it breaks down, the contest is void.
bool contest_race(Contest *contest, const Trials *entrants, Race *race, Error *error);

// After a race has broken down: voids the contest and audits the entrants, to find which one fails
// now and then.
bool contest_find_culprit(Contest *contest, const Trials *entrants, Verdict verdict, Error *error);
