// Keeps a captured launch from being tuned for a cold L2 at the cost of a warm one.
//
// A capture does not show whether the program finds a launch's operands in the L2, and a hint or a
// register cap that gains on cold operands can lose far more on warm ones. So a candidate that the
// original beats with a warm L2 cannot win. Other workloads say which they have.
#pragma once

#include "search/run/contest.h"

// An estimate of the seconds that it will add to the races of a shape whose call takes so long.
double warm_check_cost(const Search *search, size_t rounds, double call);

// Races those of the trials that it has not seen yet, and takes the losers out of the list. The
// contest is void if none is left.
bool warm_check(Contest *contest, Trials *trials, Error *error);
