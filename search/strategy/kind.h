// What a kind of strategy provides, and the bookkeeping that all kinds share.
#pragma once

#include "search/strategy/enumerate.h"
#include "search/strategy/observations.h"
#include "search/strategy/strategy.h"

struct Strategy {
    Arena *arena;
    const StrategyKind *kind;
    const Space *space;
    Random random;
    Observations observed;
    LIST(Point) pending;   // oldest first
    Map taken;             // the points that are pending or observed
    Map members;           // of a listed space, filled on first use
    Enumerator enumerator; // every point behind it is taken
    double headroom;
    void *state; // the kind's own
};

// The functions are those of strategy.h, but leave it to the caller to make a point pending.
struct StrategyKind {
    const char *name;
    bool in_order; // of the strategy's enumerator
    bool (*propose)(Strategy *strategy, Point *point);
    bool (*pick)(Strategy *strategy, const Point *offers, size_t count, size_t *picked);
    void (*recall)(Strategy *strategy, size_t prior, const Point *point, double time); // optional
};

extern const StrategyKind MODEL_STRATEGY;
extern const StrategyKind RANDOM_STRATEGY;
extern const StrategyKind EXHAUSTIVE_STRATEGY;

// Whether the point belongs to the space.
bool strategy_allows(Strategy *strategy, const Point *point);

// The next point of the enumerator that is not taken, which the caller must propose. False at the
// end.
bool strategy_enumerate(Strategy *strategy, Point *point);
