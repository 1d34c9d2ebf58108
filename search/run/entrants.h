// Which of a shape's trials enter its races.
#pragma once

#include "search/run/state.h"

// Whether the trial is sound and the source can race it: a replay has no energy for a candidate
// that the recorded search did not race.
bool entrants_can_race(Search *search, const Trial *trial);

// Whether it may also win, which one that has lost with a warm L2 may not.
bool entrants_admits(Search *search, const Trial *trial);

// Adds a trial that is admitted, unless one with the same code and launch is there.
void entrants_enter(Search *search, Trials *entrants, Trial *trial);

// The shape's sound trials that may ship, fastest first.
Trials entrants_ranking(Search *search, const ShapeSearch *shape_search);

// The trials that may ship and are worth a heat, with the fastest first. For bursts they are simply
// the fastest. Windows may be won by a slower candidate that draws less power, which no trial
// shows, so half of their places go to candidates that are unlike the others. In either case the
// leaders' dependent forms come last, in up to half of the places. Trials with passes are
// kept from taking all the places, and bring the best plain ones with them.
Trials entrants_choose(Search *search, const ShapeSearch *shape_search);
