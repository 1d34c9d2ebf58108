#include "search/analysis/diff.h"

#include "kernels/capture.h"
#include "kernels/shape.h"
#include "search/measure/evidence.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const SHAPE_CHANGE_NAMES[SHAPE_CHANGE_COUNT] = {
    "better", "worse", "level", "unjudged", "added", "removed", "same", "table"};

typedef struct {
    const char *name;
    const char *value;
} Fact;

typedef LIST(Fact) Facts;

static void add_kernel_facts(Arena *arena, const KernelRecord *kernel, Facts *facts) {
    const char *name = kernel->name;
    PUSH(arena, facts,
         (Fact){arena_printf(arena, "%s: space", name),
                arena_printf(arena, "%.8s", kernel->space.hex)});
    PUSH(arena, facts,
         (Fact){arena_printf(arena, "%s: recipe", name),
                arena_printf(arena, "%.8s", kernel->recipe.hex)});
    Hasher *hasher = hash_begin();
    for (size_t i = 0; i < kernel->sources.count; i++)
        hash_string(hasher, kernel->sources.items[i].digest.hex);
    Digest sources = hash_end(hasher);
    if (kernel->sources.count > 0) // A kernel without variants has none on record.
        PUSH(arena, facts,
             (Fact){arena_printf(arena, "%s: sources", name),
                    arena_printf(arena, "%.8s", sources.hex)});
    PUSH(arena, facts,
         (Fact){arena_printf(arena, "%s: compiler", name),
                kernel->compiler.name ? kernel->compiler.version : "none"});
}

static const char *count_or_none(Arena *arena, int64_t count) {
    return count > 0 ? arena_printf(arena, "%" PRId64, count) : "none";
}

static Facts list_facts(Arena *arena, const Controls *controls) {
    const Workload *workload = &controls->workload;
    Text kernels = {.arena = arena};
    // A capture's kernels are its shapes.
    for (size_t i = 0; i < controls->kernels.count && !workload->op->capture; i++) {
        text_separate(&kernels, ", ");
        text_printf(&kernels, "%s", controls->kernels.items[i].name);
    }
    int64_t tuned_only = 0;
    for (size_t i = 0; i < controls->variants.count; i++)
        tuned_only += controls->variants.items[i].tuned_only;
    const Fact general[] = {
        {"name", controls->name},
        {"format", arena_printf(arena, "%d", controls->format_1 ? 1 : CONTROLS_FORMAT)},
        {"untuned shapes get", controls->format_1
                                   ? "the nearest tuned shape's variant"
                                   : "the variant with the least predicted time, or a hand-over"},
        {"gpu", controls->device.name},
        {"compiler",
         arena_printf(arena, "%s %s", controls->compiler.name, controls->compiler.version)},
        {"vendor", controls->vendor ? controls->vendor : "none"},
        {"conditions", workload_describe_conditions(arena, workload)},
        {"timing", TIMED_NAMES[evidence_timed(controls)]},
        {"numerics", NUMERICS_NAMES[workload->numerics]},
        {"max_variants", count_or_none(arena, workload->max_variants)},
        {"variants", count_or_none(arena, (int64_t)controls->variants.count)},
        {"variants for tuned shapes only", count_or_none(arena, tuned_only)},
        {"kernels", text_string(&kernels)},
    };
    Facts facts = {0};
    for (size_t i = 0; i < COUNT_OF(general); i++)
        PUSH(arena, &facts, general[i]);
    for (size_t i = 0; i < controls->kernels.count; i++)
        add_kernel_facts(arena, &controls->kernels.items[i], &facts);
    return facts;
}

static void compare_facts(Arena *arena, const Controls *before, const Controls *after, Diff *diff) {
    Facts earlier = list_facts(arena, before);
    Facts later = list_facts(arena, after);
    for (size_t i = 0; i < later.count; i++) {
        for (size_t j = 0; j < earlier.count; j++) {
            const Fact *old = &earlier.items[j];
            if (strcmp(old->name, later.items[i].name) == 0 &&
                strcmp(old->value, later.items[i].value) != 0)
                PUSH(arena, &diff->facts, (FactDiff){old->name, old->value, later.items[i].value});
        }
    }
}

// So that a launch which only the earlier controls have still gets its name.
static const Operation *join_launches(Arena *arena, const Operation *before,
                                      const Operation *after) {
    Capture *both = NEW(arena, Capture);
    for (size_t i = 0; i < after->capture->launches.count; i++)
        PUSH(arena, &both->launches, after->capture->launches.items[i]);
    for (size_t i = 0; i < before->capture->launches.count; i++) {
        Shape shape = captured_launch_shape(&before->capture->launches.items[i]);
        if (!capture_find(after, &shape))
            PUSH(arena, &both->launches, before->capture->launches.items[i]);
    }
    capture_sort(both);
    return capture_operation(arena, both);
}

static Workload join_shapes(Arena *arena, const Controls *before, const Controls *after) {
    Workload both = {.op = after->workload.op};
    if (before && both.op->capture)
        both.op = join_launches(arena, before->workload.op, after->workload.op);
    for (size_t i = 0; i < after->workload.shapes.count; i++)
        PUSH(arena, &both.shapes, after->workload.shapes.items[i]);
    for (size_t i = 0; before && i < before->workload.shapes.count; i++) {
        const WeightedShape *entry = &before->workload.shapes.items[i];
        if (!workload_find(&after->workload, &entry->shape))
            PUSH(arena, &both.shapes, *entry);
    }
    if (both.shapes.count > 1)
        qsort(both.shapes.items, both.shapes.count, sizeof(WeightedShape), shape_compare);
    return both;
}

static double total_weight(const Controls *controls) {
    double total = 0;
    for (size_t i = 0; controls && i < controls->workload.shapes.count; i++)
        total += controls->workload.shapes.items[i].weight;
    return total;
}

static Side side_of(const Controls *controls, double total, const Shape *shape) {
    const WeightedShape *entry = controls ? workload_find(&controls->workload, shape) : NULL;
    if (!entry)
        return (Side){0};
    const Dispatch *rule = &controls->dispatch[entry - controls->workload.shapes.items];
    const Variant *variant = &controls->variants.items[rule->variant];
    return (Side){variant, controls->kernels.items[variant->kernel].name, &rule->evidence,
                  entry->weight / total, entry};
}

static void judge(const SharedSetting *shared, ShapeDiff *shape) {
    // Intervals hold the noise within a race, but not that between cards and days.
    static const double MARGIN = 1.01;
    const Variant *before = shape->before.variant;
    const Variant *after = shape->after.variant;
    shape->speed_change = (SpeedChange){BASELINE_NONE};
    if (!before || !after) {
        shape->change = after ? SHAPE_ADDED : SHAPE_REMOVED;
        return;
    }
    if (variants_run_alike(before, after)) {
        bool same_band = shape_compare(&shape->before.entry->from, &shape->after.entry->from) == 0;
        shape->change = same_band ? SHAPE_SAME : SHAPE_TABLE;
        return;
    }
    SpeedChange speed_change =
        regression_speed_change(shared, shape->before.evidence, shape->after.evidence);
    if (speed_change.baseline == BASELINE_BARE || speed_change.baseline == BASELINE_NONE) {
        shape->change = SHAPE_UNJUDGED;
        return;
    }
    shape->speed_change = speed_change;
    if (speed_change.speed.low > MARGIN)
        shape->change = SHAPE_BETTER;
    else
        shape->change = speed_change.speed.high < 1 / MARGIN ? SHAPE_WORSE : SHAPE_LEVEL;
}

static void mark_table(const Controls *controls, const Stretch *stretch, Diff *diff) {
    if (!stretch || !entry_is_band(&controls->workload.shapes.items[stretch->entry]))
        return;
    const WeightedShape *entry =
        workload_find(&diff->both, &controls->workload.shapes.items[stretch->entry].shape);
    ShapeDiff *shape = &diff->shapes[entry - diff->both.shapes.items];
    if (shape->change == SHAPE_SAME)
        shape->change = SHAPE_TABLE;
}

// Adding a shape changes every share, so the shapes of both files are compared among themselves.
static size_t count_reweighted(const Diff *diff) {
    double before = 0;
    double after = 0;
    for (size_t i = 0; i < diff->both.shapes.count; i++) {
        const ShapeDiff *shape = &diff->shapes[i];
        before += shape->after.variant ? shape->before.share : 0;
        after += shape->before.variant ? shape->after.share : 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < diff->both.shapes.count; i++) {
        const ShapeDiff *shape = &diff->shapes[i];
        if (shape->before.variant && shape->after.variant)
            count +=
                fabs(log((shape->after.share / after) / (shape->before.share / before))) > 1e-9;
    }
    return count;
}

Diff diff_find(Arena *arena, const Controls *before, const Controls *after) {
    Diff diff = {join_shapes(arena, before, after)};
    SharedSetting shared = before ? regression_shared_setting(before, after) : (SharedSetting){0};
    double totals[] = {total_weight(before), total_weight(after)};
    diff.shapes = NEW_ARRAY(arena, ShapeDiff, diff.both.shapes.count);
    for (size_t i = 0; i < diff.both.shapes.count; i++) {
        const Shape *shape = &diff.both.shapes.items[i].shape;
        ShapeDiff *row = &diff.shapes[i];
        row->before = side_of(before, totals[0], shape);
        row->after = side_of(after, totals[1], shape);
        judge(&shared, row);
    }
    diff.ranges = range_diff_find(arena, before, after);
    for (size_t i = 0; before && i < diff.ranges.stretches.count; i++) {
        mark_table(before, diff.ranges.stretches.items[i].before.stretch, &diff);
        mark_table(after, diff.ranges.stretches.items[i].after.stretch, &diff);
    }
    for (size_t i = 0; i < diff.both.shapes.count; i++)
        diff.counts[diff.shapes[i].change]++;
    diff.reweighted = count_reweighted(&diff);
    if (before)
        compare_facts(arena, before, after, &diff);
    return diff;
}
