#include "controls/drift/bounds.h"

#include "controls/drift/kd_tree.h"
#include "kernels/shape.h"

#include <math.h>

// After n trials, a shape's best is at most SHORTFALL_TRIALS / n of its time from the best there
// is.
static const double SHORTFALL_TRIALS = 5;
// No candidate passes the best rates in the evidence by more than this factor.
static const double ROOF_HEADROOM = 1.1;
// How much longer than a larger call a call may take, for its ragged edges and alignment.
static const double IRREGULARITY = 1.15;
// How much slower than its variant a twin may be, where a search was stopped before their race.
static const double UNRACED_TWIN = 2;
// FLOPs per byte up to which memory, not arithmetic, sets a call's time.
static const double MEMORY_BOUND = 16;

// The best rates in the evidence, and the range of calls that it covers.
typedef struct {
    double flops_per_ns;
    double bytes_per_ns;
    double most_flops;
    double most_bytes;
    double least_intensity;
    double most_intensity;
} Roofline;

struct Bounds {
    const Controls *controls;
    Roofline roofline;
    double *floors; // for each tuned shape, the least time of any candidate
    KdTree *tree;
};

static double fastest_ns(const Evidence *evidence) {
    double ns = (double)evidence->time.median_ns;
    for (Rival i = 0; i < RIVAL_COUNT; i++) {
        if (evidence->rivals[i].measured)
            ns = fmin(ns, (double)evidence->rivals[i].time.median_ns);
    }
    return fmax(ns, 1);
}

// Of the best candidate that the search found, whether it ships or not.
static double found_ns(const Evidence *evidence) {
    const Comparison *uncapped = &evidence->rivals[RIVAL_UNCAPPED];
    double ns = (double)evidence->time.median_ns;
    return fmax(uncapped->measured ? fmin(ns, (double)uncapped->time.median_ns) : ns, 1);
}

static Roofline draw_roofline(const Controls *controls) {
    const Workload *workload = &controls->workload;
    Roofline roof = {.least_intensity = INFINITY};
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Shape *shape = &workload->shapes.items[i].shape;
        double flops = workload->op->flops(shape);
        double bytes = shape_bytes(workload->op, shape);
        double ns = fastest_ns(&controls->dispatch[i].evidence);
        roof.flops_per_ns = fmax(roof.flops_per_ns, flops / ns);
        roof.bytes_per_ns = fmax(roof.bytes_per_ns, bytes / ns);
        roof.most_flops = fmax(roof.most_flops, flops);
        roof.most_bytes = fmax(roof.most_bytes, bytes);
        roof.least_intensity = fmin(roof.least_intensity, flops / bytes);
        roof.most_intensity = fmax(roof.most_intensity, flops / bytes);
    }
    return roof;
}

// Outside the range that the evidence covers, the real roof may be higher than was seen. So work
// beyond the largest call's is free, and each rate rises with the intensity that favours it.
static double roofline_ns(const Bounds *bounds, const Shape *shape) {
    const Roofline *roof = &bounds->roofline;
    const Operation *op = bounds->controls->workload.op;
    double flops = op->flops(shape);
    double bytes = shape_bytes(op, shape);
    double intensity = flops / bytes;
    double arithmetic = fmin(flops, roof->most_flops) / roof->flops_per_ns;
    double memory = fmin(bytes, roof->most_bytes) / roof->bytes_per_ns;
    arithmetic *= fmin(1, roof->most_intensity / intensity);
    memory *= fmin(1, fmax(intensity, MEMORY_BOUND) / roof->least_intensity);
    return fmax(arithmetic, memory) / ROOF_HEADROOM;
}

// No fewer than the candidates without flags that one shape can be given.
static double space_size(const Controls *controls, const Kernels *kernels, const Shape *shape) {
    double size = 0;
    for (size_t i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        double product = kernel_takes(kernel, &controls->device, shape, NULL);
        for (size_t j = 0; j < kernel->param_count; j++)
            product *= (double)kernel->params[j].count;
        size += product;
    }
    return size;
}

// A search gives trials to shapes by the square root of their share of the time.
static double *estimate_trials(Arena *arena, const Controls *controls) {
    const Workload *workload = &controls->workload;
    double *trials = NEW_ARRAY(arena, double, workload->shapes.count);
    double total = 0;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        double weight = workload->shapes.items[i].weight;
        trials[i] = sqrt(weight) * sqrt(found_ns(&controls->dispatch[i].evidence));
        total += trials[i];
    }
    for (size_t i = 0; i < workload->shapes.count; i++)
        trials[i] *= (double)controls->effort.trials_run / total;
    return trials;
}

static bool ran_out_of_candidates(const Controls *controls) {
    const Effort *effort = &controls->effort;
    return controls->complete && effort->budget_ms == 0 && effort->trials > 0 &&
           !effort_reached_trials(effort);
}

Bounds *bounds_create(Arena *arena, const Controls *controls, const Kernels *kernels) {
    const Workload *workload = &controls->workload;
    Bounds *bounds = NEW(arena, Bounds);
    *bounds = (Bounds){controls, draw_roofline(controls),
                       NEW_ARRAY(arena, double, workload->shapes.count),
                       kd_tree_create(arena, workload, NULL)};
    const double *trials = estimate_trials(arena, controls);
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Shape *shape = &workload->shapes.items[i].shape;
        double found = found_ns(&controls->dispatch[i].evidence);
        bool exhausted =
            ran_out_of_candidates(controls) || trials[i] >= space_size(controls, kernels, shape);
        double searched = exhausted ? found : found * (1 - SHORTFALL_TRIALS / trials[i]);
        bounds->floors[i] = fmin(found, fmax(searched, roofline_ns(bounds, shape)));
    }
    return bounds;
}

double bounds_shortfall(const Bounds *bounds, size_t tuned) {
    return 1 - bounds->floors[tuned] / found_ns(&bounds->controls->dispatch[tuned].evidence);
}

// How many calls of `piece` do at least the work of `whole`. Whole numbers allow for tiles and
// waves that are only partly filled.
static double pieces(const Operation *op, const Shape *whole, const Shape *piece) {
    double count = 1;
    for (size_t i = 0; i < op->field_count; i++) {
        if (field_is_size(&op->fields[i]))
            count *= ceil((double)whole->field[i] / (double)piece->field[i]);
    }
    return fmax(count, op->flops(whole) / op->flops(piece));
}

// The variant's time on the tuned shape; INFINITY if the evidence does not hold it.
static double measured_ns(const Dispatch *rule, size_t variant) {
    const Comparison *plain = &rule->evidence.rivals[RIVAL_NO_FLAGS];
    if (rule->variant == variant)
        return (double)rule->evidence.time.high_ns;
    if (!rule->has_twin || rule->twin != variant)
        return INFINITY;
    return plain->measured ? (double)plain->time.high_ns
                           : (double)rule->evidence.time.high_ns * UNRACED_TWIN;
}

static double ceiling_from(const Controls *controls, const Shape *shape, Route route) {
    const Workload *workload = &controls->workload;
    const Dispatch *rule = &controls->dispatch[route.tuned];
    // A table has another variant than the anchor's only where that was faster.
    double ns = fmax(measured_ns(rule, route.tabled ? rule->variant : route.variant), 1);
    const Shape *tuned = &workload->shapes.items[route.tuned].shape;
    return ns * pieces(workload->op, shape, tuned) * IRREGULARITY;
}

UntunedBounds bounds_untuned(const Bounds *bounds, const Shape *shape, Route route) {
    const Controls *controls = bounds->controls;
    const Workload *workload = &controls->workload;
    double kept = ceiling_from(controls, shape, route);
    double retuned = roofline_ns(bounds, shape);
    Nearest nearest = kd_tree_nearest(bounds->tree, shape);
    for (size_t i = 0; i < nearest.count; i++) {
        size_t tuned = nearest.items[i];
        kept = fmin(kept, ceiling_from(controls, shape, (Route){tuned, route.variant}));
        double count = pieces(workload->op, &workload->shapes.items[tuned].shape, shape);
        retuned = fmax(retuned, bounds->floors[tuned] / count / IRREGULARITY);
    }
    return (UntunedBounds){kept, fmin(kept, retuned)};
}
