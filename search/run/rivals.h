// The trials that a winner is compared with, and the race that gives its evidence.
#pragma once

#include "search/run/contest.h"

// NULL if the trial has no such rival, or that was not tried. The vendor's are never trials.
Trial *rivals_find(const Contest *contest, const Trial *trial, Rival rival);

// Those that a tie with the trial goes to: itself without its flags, from the default compiler,
// without its constants, its dependent launch or its passes and, if it has passes, the best plain
// one.
Trials rivals_plainer(const Contest *contest, const Trial *trial);

// Flags that were found with another compiler may not have been tried with the default one.
bool rivals_try_default_compiler(Search *search, const Trials *trials, Error *error);

// Estimates of the seconds that the report's race takes, and of what the winner's passes add to it.
double rivals_race_cost(const Search *search, const Trial *winner, size_t rounds);
double rivals_passes_cost(const Search *search, const Trial *winner, size_t rounds);

// Races the winner against its rivals, and against itself without each of its passes. Leaves
// `evidence` as it is if the race is cut short or breaks down.
bool rivals_race(Contest *contest, Trial *winner, Evidence *evidence, Error *error);
