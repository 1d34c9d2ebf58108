// How the model starts and ends in a centred space (space.h).
//
// Random points say nothing there, since nearly each has a ruinous value. So every value is first
// put on the best point so far, two at a time, and the model learns from those which to combine.
// The space is far too large to run out. The search ends when the model has stalled and the best
// point has been compared with all its neighbours.
#pragma once

#include "search/strategy/kind.h"

// The best point with values that no point has had yet. False once there are no more.
bool centred_untried(Strategy *strategy, Point *point);

// Whether the last clear gain is more trials ago than the axes have values.
bool centred_has_stalled(const Strategy *strategy);

// The best point with one axis back at 0. False if all those are taken.
bool centred_plainer(Strategy *strategy, Point *point);

// A point that differs from the best on one axis, and first those that are back at 0 on it. False
// if all are taken.
bool centred_neighbour(Strategy *strategy, Point *point);
