#include "cli/model/step.h"

#include "controls/router.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"

#include <math.h>

const char *const RUNS_NAMES[RUNS_COUNT] = {"tuned", "vendor", "uncovered"};

// The row that the launcher goes by, if its probes compare times with the vendor library's.
static bool find_row(const Controls *controls, const Shape *shape, TableRow *found) {
    const Workload *workload = &controls->workload;
    const WeightedShape *entry = workload_find(workload, shape);
    if (entry) {
        size_t index = (size_t)(entry - workload->shapes.items);
        const Comparison *vendor = &controls->dispatch[index].evidence.rivals[RIVAL_VENDOR_FIRST];
        *found = router_tuned_row(controls, index);
        found->from.speedup = found->to.speedup = vendor->speedup.ratio;
        return vendor->measured;
    }
    // The speedups of a table are in what is minimized.
    for (size_t i = 0; workload->minimize == METRIC_TIME && i < workload->shapes.count; i++) {
        const BandTable *table = &controls->dispatch[i].table;
        for (size_t j = 0; j < table->rows.count; j++) {
            *found = table->rows.items[j];
            if (router_uses_row(controls, found) && box_contains(&found->box, shape))
                return found->from.speedup > 0 && found->to.speedup > 0;
        }
    }
    return false;
}

// A size within a row is read off the straight line between the row's two probes.
static LayerTime time_layer(const Controls *controls, const LayerCall *call) {
    TableRow row;
    if (call->skipped || !find_row(controls, &call->shape, &row))
        return (LayerTime){*call, RUNS_UNCOVERED};
    int64_t first = row.box.from.field[GEMM_M];
    int64_t width = row.box.to.field[GEMM_M] - first;
    double along = width > 0 ? (double)(call->shape.field[GEMM_M] - first) / (double)width : 1;
    double from = call->count * (1 - along) * (double)row.from.median_ns;
    double to = call->count * along * (double)row.to.median_ns;
    double before = from * row.from.speedup + to * row.to.speedup;
    return row.wins ? (LayerTime){*call, RUNS_TUNED, before, from + to}
                    : (LayerTime){*call, RUNS_VENDOR, before, before};
}

static StepTime time_step(Arena *arena, const Import *import, const Controls *controls,
                          int64_t tokens) {
    StepTime step = {tokens};
    LayerCalls calls = import_step(arena, import, tokens);
    double roofline = 0;
    for (size_t i = 0; i < calls.count; i++) {
        LayerTime layer = time_layer(controls, &calls.items[i]);
        double least = layer.call.count * shape_roofline(&GEMM, &layer.call.shape);
        PUSH(arena, &step.layers, layer);
        step.before += layer.before;
        step.after += layer.after;
        step.uncovered += layer.runs == RUNS_UNCOVERED ? least : 0;
        roofline += least;
    }
    step.uncovered /= roofline;
    return step;
}

// Among the sizes of a family; `wanted` itself if the workload lacks the family.
static int64_t nearest_tuned(const Workload *workload, const Shape *family, int64_t wanted) {
    int64_t nearest = wanted;
    double least = INFINITY;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        Box box = entry_box(&workload->shapes.items[i]);
        Shape own = shape_family(&GEMM, &box.to);
        int64_t size = wanted < box.from.field[GEMM_M] ? box.from.field[GEMM_M] : wanted;
        size = size > box.to.field[GEMM_M] ? box.to.field[GEMM_M] : size;
        double distance = fabs(log((double)size / (double)wanted));
        if (shape_compare(&own, family) == 0 && distance < least) {
            least = distance;
            nearest = size;
        }
    }
    return nearest;
}

StepTimes step_times(Arena *arena, const Import *import, const Controls *controls) {
    static const int64_t WANTED[] = {1, 16, 4096};
    StepTimes steps = {0};
    // Every token passes through the first layer, so its sizes are those of the steps.
    LayerCalls calls = import_step(arena, import, 1);
    Shape family = shape_family(&GEMM, &calls.items[0].shape);
    for (size_t i = 0; i < COUNT_OF(WANTED); i++) {
        int64_t tokens = nearest_tuned(&controls->workload, &family, WANTED[i]);
        if (steps.count == 0 || tokens != steps.items[steps.count - 1].tokens)
            PUSH(arena, &steps, time_step(arena, import, controls, tokens));
    }
    return steps;
}
