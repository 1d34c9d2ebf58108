// Strategies decide which point of a space to try next. They are pure: no clock, no GPU, no files.
//
// A Space (space.h) is a few axes and a test of membership, and a Point is an index on each axis.
// The caller proposes a point, which is then pending, and later observes its time. Several points
// may be pending at once, as many as there are cores to compile on. Times of a related problem are
// recalled as a prior.
//
// strategy.c keeps the books and has the table of kinds (kind.h): random.c has the two that do not
// learn, and model/ has the default. Because nothing here measures, simulation.c can score a kind
// on a space that was measured in full (measured_space.h), which is `tunectl simulate`.
#pragma once

#include "search/strategy/space.h"

enum {
    STRATEGY_MAX_PRIORS = 8
};

typedef struct Strategy Strategy;
typedef struct StrategyKind StrategyKind;

// "model", "random" or "exhaustive"; NULL gives the default. Else STATUS_BAD_INPUT.
bool strategy_find(const char *name, const StrategyKind **kind, Error *error);
const char *strategy_name(const StrategyKind *kind);

// The space must outlive the strategy. The same seed and calls give the same proposals.
Strategy *strategy_create(Arena *arena, const StrategyKind *kind, const Space *space,
                          uint64_t seed);

// Proposes a point that is neither pending nor observed, and makes it pending. Calls without
// observations in between form a diverse batch. False once no such point can be found.
bool strategy_propose(Strategy *strategy, Point *point);

// Makes a point of the caller's own choice pending.
void strategy_claim(Strategy *strategy, const Point *point);

// Whether the point is pending or observed.
bool strategy_has_taken(const Strategy *strategy, const Point *point);

// Reports a time in any unit, or INFINITY for a failure. The point need not be pending, nor belong
// to the space. Observing it again replaces the time.
void strategy_observe(Strategy *strategy, const Point *point, double time);

// Adds knowledge from a related problem with the same axes: another shape, GPU or compiler. Times
// compare only within one `prior`, a small number. May be called at any time, and priors may
// mislead. The point need not belong to this space. Only the first STRATEGY_MAX_PRIORS distinct
// priors count.
void strategy_recall(Strategy *strategy, size_t prior, const Point *point, double time);

// Of the offered points (which belong to the space), the most promising that is neither pending nor
// observed. False if there is none, or if the strategy expects too little of it to be worth even a
// trial that needs no compiling. `picked` is set in that case too. Does not claim the point.
bool strategy_pick(Strategy *strategy, const Point *offers, size_t count, size_t *picked);

// The fraction of the best time that further trials can be expected to save soon, in (0, 1].
// Cheap. It is what the budget is shared by.
double strategy_headroom(const Strategy *strategy);
