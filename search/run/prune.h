// Drops the settings of a winner that give nothing.
//
// The model changes several settings at once, and trials flatter cache hints, so a winner may carry
// passes and flags that are idle or harmful in chains. It is raced without each. Those that it does
// not beat are dropped together, and a further race shows whether that lost anything.
#pragma once

#include "search/run/contest.h"

// An estimate of the seconds that it will add to the races of a shape that is still open.
double prune_cost(const Search *search, const ShapeSearch *shape_search, size_t rounds);

// Replaces `winner` with a plainer trial that is as fast, if there is one. The previous winner
// stays as it is, so that controls do not churn. No race is started that would keep the contest
// from ending by its deadline.
bool prune_winner(Contest *contest, Trial **winner, Error *error);

// The same under max_variants, for each of the chosen set on its weightiest shape.
bool prune_variants(Search *search, double deadline, Error *error);
