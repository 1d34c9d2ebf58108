#include "cli/print/results.h"

#include "cli/frame/output.h"
#include "cli/print/label.h"
#include "kernels/shape.h"
#include "objectives/shapes_json.h"
#include "search/measure/evidence.h"
#include "search/measure/race_plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static Standing standing(const Controls *controls, Rival rival, Metric metric) {
    Standing total = {0};
    double ours = 0;
    double theirs = 0;
    double logs = 0;
    // These are raced only where they differ from the winner.
    bool implied = rival == RIVAL_NO_FLAGS || rival == RIVAL_UNCAPPED ||
                   rival == RIVAL_DEFAULT_COMPILER || rival == RIVAL_NO_PASSES ||
                   rival == RIVAL_BEST_PLAIN;
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Evidence *evidence = &controls->dispatch[i].evidence;
        const Comparison *comparison = &evidence->rivals[rival];
        int64_t each =
            metric == METRIC_TIME ? evidence->time.median_ns : evidence->energy.median_nj;
        if ((!comparison->measured && !implied) || each == 0)
            continue;
        const Speedup *gain =
            metric == METRIC_TIME ? &comparison->speedup : &comparison->energy_ratio;
        double ratio = comparison->measured ? gain->ratio : 1;
        double cost = controls->workload.shapes.items[i].weight * (double)each;
        ours += cost;
        theirs += cost * ratio;
        logs += log(ratio);
        total.shapes += comparison->measured;
        total.wins += comparison->measured && gain->high < 1;
    }
    if (total.shapes > 0) {
        total.weighted = theirs / ours;
        total.mean = exp(logs / (double)(implied ? controls->workload.shapes.count : total.shapes));
    }
    return total;
}

Standing results_standing(const Controls *controls, Rival rival) {
    return standing(controls, rival, METRIC_TIME);
}

Standing results_energy_standing(const Controls *controls, Rival rival) {
    return standing(controls, rival, METRIC_ENERGY);
}

ShownRivals results_rivals(Arena *arena, const Operation *op) {
    if (!op->vendor)
        return (ShownRivals){1, {RIVAL_DEFAULT}, {label_default(op)}};
    return (ShownRivals){3,
                         {RIVAL_VENDOR_FIRST, RIVAL_VENDOR_BEST, RIVAL_DEFAULT},
                         {arena_printf(arena, "%s first", op->vendor),
                          arena_printf(arena, "%s best", op->vendor), "default"}};
}

const char **results_labels(Arena *arena, const Workload *workload) {
    Labeller labeller = labeller_make(arena, workload);
    const char **labels = NEW_ARRAY(arena, const char *, workload->shapes.count);
    for (size_t i = 0; i < workload->shapes.count; i++)
        labels[i] = label_shape(&labeller, &workload->shapes.items[i].shape);
    return labels;
}

// Arithmetic or bandwidth: whichever is nearer its limit on a data-centre GPU.
static void add_rate(Table *table, const Operation *op, const Shape *shape, double ns) {
    double ridge = op->extent(shape, 0).dtype == DTYPE_F32 ? 20 : 200; // FLOP per byte
    double flops = op->flops(shape);
    double bytes = shape_bytes(op, shape);
    if (flops / bytes >= ridge)
        table_add(table, "%.1f TFLOP/s", flops / ns / 1000);
    else
        table_add(table, "%.0f GB/s", bytes / ns);
}

void results_add_ratio(Table *table, const Speedup *ratio) {
    table_add(table, "%.3fx [%.3f, %.3f]", ratio->ratio, ratio->low, ratio->high);
}

static void add_speedup(Table *table, const Comparison *comparison) {
    if (comparison->measured)
        results_add_ratio(table, &comparison->speedup);
    else
        table_add(table, "-");
}

static void add_row(Table *table, const Controls *controls, const ShownRivals *rivals,
                    const Dispatch *recorded, const char *label, size_t index) {
    const Workload *workload = &controls->workload;
    const Shape *shape = &workload->shapes.items[index].shape;
    const Evidence *evidence = &controls->dispatch[index].evidence;
    double ns = (double)evidence->time.median_ns;
    table_add(table, "%s", label);
    const Dispatch *rule = &controls->dispatch[index];
    if (rule->has_twin)
        table_add(table, "v%zu (twin v%zu)", rule->variant, rule->twin);
    else
        table_add(table, "v%zu", rule->variant);
    table_add(table, "%.2f", ns / 1000);
    if (recorded) {
        double before = (double)recorded[index].evidence.time.median_ns;
        table_add(table, "%.2f (%+.1f%%)", before / 1000, 100 * (ns / before - 1));
    }
    if (!workload->op->capture)
        add_rate(table, workload->op, shape, ns);
    for (size_t i = 0; i < rivals->count; i++)
        add_speedup(table, &evidence->rivals[rivals->items[i]]);
    if (workload->op->capture)
        table_add(table, "%s", results_launch_match(table->arena, workload->op, shape));
}

static void print_shapes(Arena *arena, const Controls *controls, const Dispatch *recorded,
                         const char **labels) {
    const Workload *workload = &controls->workload;
    bool captured = workload->op->capture != NULL;
    Table table = {arena, arena_printf(arena, "llr%s%s%s", recorded ? "r" : "",
                                       captured ? "rl" : "rr", workload->op->vendor ? "rr" : "")};
    table_add(&table, captured ? "launch" : "shape");
    table_add(&table, "winner");
    table_add(&table, "us");
    if (recorded)
        table_add(&table, "recorded (now)");
    if (!captured)
        table_add(&table, "rate");
    ShownRivals rivals = results_rivals(arena, workload->op);
    for (size_t i = 0; i < rivals.count; i++)
        table_add(&table, "vs %s%s", rivals.names[i], i == rivals.count - 1 ? " [95%]" : "");
    if (captured)
        table_add(&table, "results");
    for (size_t i = 0; i < workload->shapes.count; i++) {
        if (labels[i])
            add_row(&table, controls, &rivals, recorded, labels[i], i);
    }
    table_print(&table);
}

static void print_variant(Arena *arena, const Controls *controls, size_t index) {
    enum {
        LABEL_WIDTH = 4
    };
    const Variant *variant = &controls->variants.items[index];
    const char *text =
        arena_printf(arena, "%s%s%s%s%s", controls->kernels.items[variant->kernel].name,
                     *variant->params ? " " : "", variant->params, *variant->flags ? " " : "",
                     label_settings(arena, variant->flags));
    Strings words = text_split(arena, text, ' ');
    if (variant->tuned_only)
        PUSH(arena, &words, "(tuned shapes only)");
    Strings lines = output_wrap(arena, &words, " ", TABLE_WIDTH - LABEL_WIDTH);
    for (size_t i = 0; i < lines.count; i++)
        printf("%-*s%s\n", LABEL_WIDTH, i == 0 ? arena_printf(arena, "v%zu", index) : "",
               lines.items[i]);
}

// With ranges, only those of the shapes that have a label.
static void print_variants(Arena *arena, const Controls *controls, const char **labels) {
    bool all = !workload_has_bands(&controls->workload);
    bool *shown = NEW_ARRAY(arena, bool, controls->variants.count);
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Dispatch *rule = &controls->dispatch[i];
        shown[rule->variant] |= labels[i] != NULL;
        shown[rule->twin] |= labels[i] && rule->has_twin;
    }
    for (size_t i = 0; i < controls->variants.count; i++) {
        if (all || shown[i])
            print_variant(arena, controls, i);
    }
}

static void print_totals(Arena *arena, const Controls *controls) {
    const char *vendor = controls->vendor;
    size_t count = controls->workload.shapes.count;
    Standing fallback = results_standing(controls, RIVAL_DEFAULT);
    Standing flags = results_standing(controls, RIVAL_NO_FLAGS);
    Standing uncapped = results_standing(controls, RIVAL_UNCAPPED);
    Standing first = results_standing(controls, RIVAL_VENDOR_FIRST);
    Standing best = results_standing(controls, RIVAL_VENDOR_BEST);
    bool ranged = workload_has_bands(&controls->workload);
    if (ranged && fallback.shapes + first.shapes + uncapped.shapes > 0)
        printf("The figures below are of the %zu tuned shape%s alone, where each band counts as "
               "its largest shape.\n",
               count, plural(count));
    if (first.shapes > 0 && vendor)
        printf("Against %s%s: %.3fx its first heuristic and %.3fx its best (geometric means %.3fx "
               "and %.3fx).\n",
               vendor, ranged ? ", on the tuned shapes" : "", first.weighted, best.weighted,
               first.mean, best.mean);
    if (best.wins > 0)
        printf("%s is faster on %zu of %zu shape%s.\n", controls->workload.op->vendor, best.wins,
               count, plural(count));
    if (fallback.shapes > 0) {
        printf("Weighted speed: %.3fx the %s's", fallback.weighted,
               label_default(controls->workload.op));
        if (fallback.shapes < count)
            printf(", on the %zu shape%s that it runs", fallback.shapes, plural(fallback.shapes));
        else if (flags.shapes > 0)
            printf(": %.3fx from parameters, %s", fallback.weighted / flags.weighted,
                   results_gains_beyond_parameters(arena, controls, "x"));
        printf(".\n");
    }
    if (uncapped.shapes > 0)
        printf("max_variants costs %.1f%% of the weighted time, on %zu shape%s.\n",
               100 * (1 / uncapped.weighted - 1), uncapped.shapes, plural(uncapped.shapes));
}

const char *results_timing(const Controls *controls) {
    static const char *const WORDS[TIMED_COUNT] = {
        [TIMED_CHAINED] = "calls back to back",
        [TIMED_ALONE] = "each call alone",
        [TIMED_MIXED] = "calls back to back on some shapes, and each call alone on others",
    };
    return WORDS[evidence_timed(controls)];
}

static void print_conditions(const Controls *controls) {
    const Workload *workload = &controls->workload;
    const char *timing = results_timing(controls);
    if (timing)
        printf("Timing: %s.\n", timing);
    else
        printf("Sustained: each entrant ran alone and without a pause.\n");
    if (workload->cache == L2_WARM)
        printf("Warm: every call had the same operands.\n");
    if (workload->sms > 0)
        printf("In a partition of %" PRId64 " SMs, for `sms: %" PRId64 "`.\n", controls->device.sms,
               workload->sms);
}

void results_print(Arena *arena, const Controls *controls, const Dispatch *recorded) {
    const Workload *workload = &controls->workload;
    const char **labels = results_labels(arena, workload);
    size_t rows = 0;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        if (!recorded && entry_is_band(&workload->shapes.items[i]))
            labels[i] = NULL;
        rows += labels[i] != NULL;
    }
    if (rows > 0) {
        print_shapes(arena, controls, recorded, labels);
        putchar('\n');
        results_print_energy(arena, controls, labels);
        print_variants(arena, controls, labels);
        putchar('\n');
        results_print_gains(arena, controls, labels);
        results_print_passes(arena, controls, labels);
    }
    Ranges ranges = recorded ? (Ranges){0} : ranges_find(arena, controls);
    results_print_ranges(arena, controls, &ranges);
    results_print_range_totals(arena, controls, &ranges);
    print_totals(arena, controls);
    results_print_energy_totals(controls);
    print_conditions(controls);
    Strings notes = results_launch_notes(arena, controls);
    for (size_t i = 0; i < notes.count; i++)
        printf("%s\n", notes.items[i]);
}

static void add_timing_json(cJSON *object, const Timing *timing) {
    cJSON_AddNumberToObject(object, "median_ns", (double)timing->median_ns);
    cJSON_AddNumberToObject(object, "low_ns", (double)timing->low_ns);
    cJSON_AddNumberToObject(object, "high_ns", (double)timing->high_ns);
}

void results_add_ratio_json(cJSON *object, const char *key, double ratio) {
    cJSON_AddNumberToObject(object, key, round(ratio * 1e4) / 1e4);
}

static void add_energy_json(cJSON *object, const Energy *energy) {
    if (energy->median_nj == 0)
        return;
    cJSON_AddNumberToObject(object, "joules", (double)energy->median_nj / 1e9);
    cJSON_AddNumberToObject(object, "joules_low", (double)energy->low_nj / 1e9);
    cJSON_AddNumberToObject(object, "joules_high", (double)energy->high_nj / 1e9);
}

void results_add_speedup_json(cJSON *object, const Speedup *speedup) {
    results_add_ratio_json(object, "speedup", speedup->ratio);
    results_add_ratio_json(object, "speedup_low", speedup->low);
    results_add_ratio_json(object, "speedup_high", speedup->high);
}

static void add_comparison_json(cJSON *rival, const Comparison *comparison) {
    add_timing_json(rival, &comparison->time);
    results_add_speedup_json(rival, &comparison->speedup);
    add_energy_json(rival, &comparison->energy);
    if (comparison->energy.median_nj == 0)
        return;
    results_add_ratio_json(rival, "energy_ratio", comparison->energy_ratio.ratio);
    results_add_ratio_json(rival, "energy_ratio_low", comparison->energy_ratio.low);
    results_add_ratio_json(rival, "energy_ratio_high", comparison->energy_ratio.high);
}

void results_add_evidence_json(cJSON *row, const Operation *op, const Shape *shape,
                               const Evidence *evidence) {
    double ns = (double)evidence->time.median_ns;
    add_timing_json(row, &evidence->time);
    add_energy_json(row, &evidence->energy);
    if (!op->capture) {
        results_add_ratio_json(row, "tflops", op->flops(shape) / ns / 1000);
        results_add_ratio_json(row, "gb_per_s", shape_bytes(op, shape) / ns);
    }
    cJSON_AddNumberToObject(row, "rounds", (double)evidence->rounds);
    if (evidence->chain > 0)
        cJSON_AddNumberToObject(row, "chain", (double)evidence->chain);
    cJSON_AddBoolToObject(row, "disturbed", evidence->disturbed);
    for (Rival i = 0; i < RIVAL_COUNT; i++) {
        if (evidence->rivals[i].measured)
            add_comparison_json(cJSON_AddObjectToObject(row, RIVAL_NAMES[i]), &evidence->rivals[i]);
    }
    cJSON *without = evidence->without.count > 0 ? cJSON_AddArrayToObject(row, "without") : NULL;
    for (size_t i = 0; i < evidence->without.count; i++) {
        cJSON *omission = cJSON_CreateObject();
        cJSON_AddStringToObject(omission, "setting", evidence->without.items[i].setting);
        add_comparison_json(omission, &evidence->without.items[i].comparison);
        cJSON_AddItemToArray(without, omission);
    }
}

static cJSON *variant_json(const Controls *controls, const Variant *variant) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "kernel", controls->kernels.items[variant->kernel].name);
    cJSON_AddStringToObject(object, "params", variant->params);
    cJSON_AddStringToObject(object, "flags", variant->flags);
    cJSON_AddStringToObject(object, "code_hash", variant->code.hex);
    cJSON_AddBoolToObject(object, "tuned_only", variant->tuned_only);
    return object;
}

void results_add_json(cJSON *object, const Controls *controls, const Dispatch *recorded) {
    const Workload *workload = &controls->workload;
    cJSON_AddStringToObject(object, "gpu", controls->device.name);
    cJSON_AddNumberToObject(object, "sms", (double)controls->device.sms);
    bool sustained = race_plan_is_sustained(race_plan_of(workload));
    cJSON_AddStringToObject(object, "regime",
                            REGIME_NAMES[sustained ? REGIME_SUSTAINED : REGIME_BURST]);
    cJSON_AddStringToObject(object, "timing", TIMED_NAMES[evidence_timed(controls)]);
    if (controls->vendor)
        cJSON_AddStringToObject(object, "vendor", controls->vendor);
    cJSON *shapes = workload_shapes_json(workload);
    cJSON_AddItemToObject(object, "shapes", shapes);
    cJSON *row = shapes->child;
    for (size_t i = 0; i < workload->shapes.count; i++, row = row->next) {
        const Dispatch *rule = &controls->dispatch[i];
        cJSON_AddNumberToObject(row, "variant", (double)rule->variant);
        if (rule->has_twin)
            cJSON_AddNumberToObject(row, "twin", (double)rule->twin);
        results_add_evidence_json(row, workload->op, &workload->shapes.items[i].shape,
                                  &rule->evidence);
        results_add_gains_json(row, controls, i);
        if (recorded)
            cJSON_AddNumberToObject(row, "recorded_ns",
                                    (double)recorded[i].evidence.time.median_ns);
    }
    results_add_launches_json(object, controls);
    cJSON *variants = cJSON_AddArrayToObject(object, "variants");
    for (size_t i = 0; i < controls->variants.count; i++)
        cJSON_AddItemToArray(variants, variant_json(controls, &controls->variants.items[i]));
    if (!recorded)
        results_add_ranges_json(object, controls);
    cJSON *totals = cJSON_AddObjectToObject(object, "total");
    for (Rival i = 0; i < RIVAL_COUNT; i++) {
        Standing total = results_standing(controls, i);
        if (total.shapes == 0)
            continue;
        cJSON *rival = cJSON_AddObjectToObject(totals, RIVAL_NAMES[i]);
        cJSON_AddNumberToObject(rival, "shapes", (double)total.shapes);
        results_add_ratio_json(rival, "weighted_speedup", total.weighted);
        results_add_ratio_json(rival, "geometric_mean_speedup", total.mean);
        Standing energy = standing(controls, i, METRIC_ENERGY);
        if (energy.shapes > 0)
            results_add_ratio_json(rival, "weighted_energy_ratio", energy.weighted);
    }
}

Strings results_caveats(Arena *arena, const Controls *controls) {
    bool disturbed = false;
    for (size_t i = 0; i < controls->workload.shapes.count; i++)
        disturbed |= controls->dispatch[i].evidence.disturbed;
    Strings caveats = {0};
    if (controls->replayed)
        PUSH(arena, &caveats, "Replayed: the figures are those of a recording.");
    if (!controls->complete)
        PUSH(arena, &caveats,
             "The search was interrupted, so some winners may not have been raced.");
    if (controls->edited)
        PUSH(arena, &caveats,
             "The controls were edited, so the figures may not be their variants'.");
    if (disturbed)
        PUSH(arena, &caveats,
             "The GPU was throttled or shared during a race. Speedups are paired and stand; times "
             "may be too high.");
    return caveats;
}

void results_warn(const Controls *controls) {
    size_t disturbed = 0;
    for (size_t i = 0; i < controls->workload.shapes.count; i++)
        disturbed += controls->dispatch[i].evidence.disturbed;
    if (disturbed > 0 && race_plan_is_sustained(race_plan_of(&controls->workload)))
        output_warning("the GPU was open in another process during the race%s on %zu shape%s. "
                       "Whatever that ran took its share of the time and the power.",
                       plural(disturbed), disturbed, plural(disturbed));
    else if (disturbed > 0)
        output_warning(
            "the GPU was throttled, or open in another process, during the race%s on %zu "
            "shape%s. Speedups are paired and stand; the times may be too high.",
            plural(disturbed), disturbed, plural(disturbed));
}

void failures_print(Arena *arena, const FailureTally failures[OUTCOME_COUNT]) {
    bool any = false;
    for (Outcome i = 0; i < OUTCOME_COUNT; i++) {
        if (failures[i].count == 0)
            continue;
        if (!any)
            printf("Failed trials:\n");
        any = true;
        printf("  %zu x %s, such as %s\n", failures[i].count, outcome_label(i),
               label_settings(arena, failures[i].example));
    }
}

cJSON *failures_json(const FailureTally failures[OUTCOME_COUNT]) {
    cJSON *object = cJSON_CreateObject();
    for (Outcome i = 0; i < OUTCOME_COUNT; i++) {
        if (failures[i].count == 0)
            continue;
        cJSON *tally = cJSON_AddObjectToObject(object, outcome_name(i));
        cJSON_AddNumberToObject(tally, "count", (double)failures[i].count);
        cJSON_AddStringToObject(tally, "example", failures[i].example);
    }
    return object;
}
