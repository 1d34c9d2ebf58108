#include "controls/staleness/changes.h"

#include "kernels/shape.h"

#include <stdlib.h>

enum {
    CAUSES_NAMED = 5
};

// A loss below this would be printed as 0.00%.
static const double LEAST_NAMED = 5e-5;

// Unsupported shapes by their work, then the others by their loss.
static double blame(const ShapeDrift *shape) {
    return shape->cause == DRIFT_UNSUPPORTED ? 1 + shape->work : shape->loss;
}

static int by_falling_blame(const void *a, const void *b) {
    const ShapeDrift *left = *(const ShapeDrift *const *)a;
    const ShapeDrift *right = *(const ShapeDrift *const *)b;
    if (blame(left) != blame(right))
        return blame(left) > blame(right) ? -1 : 1;
    return (left > right) - (left < right);
}

static const char *describe_cause(Arena *arena, const Controls *controls, const ShapeDrift *shape) {
    const Workload *tuned = &controls->workload;
    if (shape->cause == DRIFT_UNTUNED) {
        const Route *route = &shape->route;
        const WeightedShape *lender = &tuned->shapes.items[route->tuned];
        if (route->tabled)
            return arena_printf(arena, "untuned, but in the table of %s",
                                entry_describe(arena, tuned->op, lender));
        bool twin = controls->dispatch[route->tuned].variant != route->variant;
        return arena_printf(arena, "untuned, it gets the %s of %s",
                            twin ? "general twin" : "variant",
                            shape_describe(arena, tuned->op, &lender->shape));
    }
    if (shape->cause == DRIFT_CAPPED)
        return "max_variants left out its best candidate";
    return arena_printf(arena, "it has %.3g times the share that it was searched for",
                        shape->growth);
}

static const char *describe_shape(Arena *arena, const Controls *controls, const Drift *drift,
                                  const ShapeDrift *shape) {
    const Workload *workload = drift->workload;
    const WeightedShape *entry = &workload->shapes.items[shape - drift->shapes];
    const char *name = entry_describe(arena, workload->op, entry);
    if (shape->cause == DRIFT_UNSUPPORTED)
        return arena_printf(arena, "the launcher refuses %s (%.2f%% of the work)", name,
                            100 * shape->work);
    return arena_printf(arena, "up to %.2f%% on %s (%.2f%% of the work): %s", 100 * shape->loss,
                        name, 100 * shape->work, describe_cause(arena, controls, shape));
}

static void name_causes(Arena *arena, const Controls *controls, const Drift *drift,
                        Strings *lines) {
    LIST(const ShapeDrift *) ranking = {0};
    for (size_t i = 0; i < drift->workload->shapes.count; i++) {
        if (blame(&drift->shapes[i]) > 0)
            PUSH(arena, &ranking, &drift->shapes[i]);
    }
    if (ranking.count > 0)
        qsort(ranking.items, ranking.count, sizeof(const ShapeDrift *), by_falling_blame);
    double rest = 0;
    size_t others = 0;
    for (size_t i = 0; i < ranking.count; i++) {
        const ShapeDrift *shape = ranking.items[i];
        if (i < CAUSES_NAMED && blame(shape) >= LEAST_NAMED) {
            PUSH(arena, lines, describe_shape(arena, controls, drift, shape));
        } else {
            rest += shape->loss;
            others += shape->loss > 0;
        }
    }
    if (rest >= LEAST_NAMED)
        PUSH(arena, lines,
             arena_printf(arena, "up to %.2f%% on %zu more shape%s", 100 * rest, others,
                          others == 1 ? "" : "s"));
}

static const char *describe_interval(Arena *arena, const Drift *drift) {
    const char *verdict = drift->tolerated ? "within" : "which may pass";
    if (drift->unsupported.shapes > 0)
        return "the launcher does not support every shape, so the loss may be anything up to 100%, "
               "whatever the drift_tolerance";
    return arena_printf(arena,
                        "keeping the controls loses %.2f%% to %.2f%% of the time against retuning, "
                        "%s the drift_tolerance of %g%%",
                        100 * drift->low, 100 * drift->high, verdict, 100 * drift->tolerance);
}

static void name_share(Arena *arena, const DriftShare *share, const char *kind, Strings *lines) {
    if (share->shapes > 0)
        PUSH(arena, lines,
             arena_printf(arena, "%.2f%% of the work is on %zu %s shape%s", 100 * share->work,
                          share->shapes, kind, share->shapes == 1 ? "" : "s"));
}

void judge_drift(Arena *arena, const Controls *controls, const Objective *objective,
                 Staleness *staleness) {
    if (objective->drift_tolerance < 0 || staleness->changes != CHANGE_SHAPES ||
        objective->workload.op->capture)
        return;
    if (objective->workload.minimize != METRIC_TIME) {
        staleness_note(arena, staleness,
                       "drift_tolerance has no effect: drift is estimated in time");
        return;
    }
    Drift *drift = NEW(arena, Drift);
    Error why = {0};
    if (!drift_estimate(arena, controls, objective, drift, &why)) {
        error_clear(&why); // judge_code names the variant that cannot be made
        return;
    }
    staleness->drift = drift;
    Strings *lines = &staleness->reasons;
    PUSH(arena, lines, describe_interval(arena, drift));
    name_share(arena, &drift->untuned, "untuned", lines);
    name_share(arena, &drift->unsupported, "unsupported", lines);
    name_causes(arena, controls, drift, lines);
    if (drift->tolerated)
        staleness_forgive(arena, staleness);
}
