#include "cli/print/results.h"

#include "cli/print/label.h"
#include "objectives/shapes_json.h"

#include <math.h>
#include <stdio.h>

const char *results_share(Arena *arena, double share) {
    static const double ROUNDING = 1e-12; // of a sum of weights
    if (share <= 0 || share >= 1 - ROUNDING)
        return share <= 0 ? "0%" : "100%";
    return arena_printf(arena, "%.1f%%", fmin(fmax(100 * share, 0.1), 99.9));
}

const char *results_speedup(Arena *arena, double speedup, const char *times, const char *none) {
    return speedup > 0 ? arena_printf(arena, "%.3f%s", speedup, times) : none;
}

static void add_row(Table *table, const Labeller *labeller, const FamilyRange *family) {
    Arena *arena = table->arena;
    const RangeSummary *summary = &family->summary;
    table_add(table, "%s", label_range(labeller, family));
    table_add(table, "%s", results_speedup(arena, summary->speedup, "x", "-"));
    table_add(table, "%s", results_speedup(arena, summary->with_hand_over, "x", "-"));
    if (summary->lowest > 0)
        table_add(table, "%.3fx at %s", summary->lowest,
                  label_place(labeller, &family->box, &summary->lowest_at));
    else
        table_add(table, "-");
    table_add(table, "%s", results_share(arena, summary->own));
    table_add(table, "%s", results_share(arena, summary->uncovered));
    table_add(table, "%zu", summary->rows);
    table_add(table, "%zu", summary->probes);
    table_add(table, "%zu", summary->variants);
}

void results_print_ranges(Arena *arena, const Controls *controls, const Ranges *ranges) {
    if (ranges->families.count == 0)
        return;
    const Workload *workload = &controls->workload;
    const char *const headings[] = {
        "range",
        arena_printf(arena, "%svs %s first",
                     workload->minimize == METRIC_ENERGY ? "calls per joule " : "",
                     label_vendor(workload->op)),
        "with hand-over",
        "lowest",
        "own kernels",
        "uncovered",
        "rows",
        "probes",
        "variants"};
    Table table = {arena, "lrrlrrrrr"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add(&table, "%s", headings[i]);
    Labeller labeller = labeller_make(arena, workload);
    for (size_t i = 0; i < ranges->families.count; i++)
        add_row(&table, &labeller, &ranges->families.items[i]);
    table_print(&table);
    putchar('\n');
}

void results_print_range_totals(Arena *arena, const Controls *controls, const Ranges *ranges) {
    if (ranges->families.count == 0)
        return;
    const Workload *workload = &controls->workload;
    const RangeSummary *total = &ranges->total;
    Labeller labeller = labeller_make(arena, workload);
    if (total->speedup > 0)
        printf("Over the ranges: %.3fx %s's first heuristic%s in the geometric mean, and %.3fx at "
               "the lowest, at %s.\nWith the hand-over the mean is %.3fx, and %s of the calls run "
               "on own kernels.\n",
               total->speedup, workload->op->vendor,
               workload->minimize == METRIC_ENERGY ? " in calls per joule," : "", total->lowest,
               label_shape(&labeller, &total->lowest_at), total->with_hand_over,
               results_share(arena, total->own));
    if (total->unraced > 0 && workload->op->vendor)
        printf("%s was not raced on %s of the ranges' calls, which no mean counts.\n",
               workload->op->vendor, results_share(arena, total->unraced));
    if (total->uncovered > 0)
        printf("No row covers %s of the ranges' calls, which neither mean counts. The launcher "
               "treats those shapes as untuned.\n",
               results_share(arena, total->uncovered));
    printf("The ranges have %zu band%s, %zu row%s and %zu variant%s. `tunectl report` plots them, "
           "and --json lists them.\n\n",
           total->bands, plural(total->bands), total->rows, plural(total->rows), total->variants,
           plural(total->variants));
}

cJSON *results_box_json(const Operation *op, const Box *box) {
    return entry_to_json(op, &(WeightedShape){.shape = box->to, .from = box->from});
}

void results_add_range_summary_json(cJSON *object, const Operation *op,
                                    const RangeSummary *summary) {
    if (summary->speedup > 0) {
        results_add_ratio_json(object, "geometric_mean_speedup", summary->speedup);
        results_add_ratio_json(object, "with_hand_over", summary->with_hand_over);
        results_add_ratio_json(object, "lowest_speedup", summary->lowest);
        cJSON_AddItemToObject(object, "lowest_at", shape_to_json(op, &summary->lowest_at));
    }
    results_add_ratio_json(object, "own_share", summary->own);
    results_add_ratio_json(object, "uncovered_share", summary->uncovered);
    results_add_ratio_json(object, "unraced_share", summary->unraced);
    cJSON_AddNumberToObject(object, "bands", (double)summary->bands);
    cJSON_AddNumberToObject(object, "rows", (double)summary->rows);
    cJSON_AddNumberToObject(object, "probes", (double)summary->probes);
    cJSON_AddNumberToObject(object, "variants", (double)summary->variants);
}

cJSON *results_range_json(const Operation *op, const FamilyRange *family) {
    cJSON *object = results_box_json(op, &family->box);
    cJSON_AddBoolToObject(object, "has_gaps", family->has_gaps);
    results_add_range_summary_json(object, op, &family->summary);
    return object;
}

static void add_corner_json(cJSON *row, const char *key, const Operation *op, const Shape *shape,
                            const Probe *probe) {
    cJSON *object = cJSON_AddObjectToObject(row, key);
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].varies)
            cJSON_AddNumberToObject(object, op->fields[i].name, (double)shape->field[i]);
    }
    cJSON_AddNumberToObject(object, "median_ns", (double)probe->median_ns);
    if (probe->speedup > 0)
        results_add_ratio_json(object, "speedup", probe->speedup);
}

static void add_table_json(cJSON *shape, const Operation *op, const BandTable *table) {
    if (!table->made)
        return;
    cJSON *rows = cJSON_AddArrayToObject(shape, "table");
    for (size_t i = 0; i < table->rows.count; i++) {
        const TableRow *row = &table->rows.items[i];
        cJSON *object = cJSON_CreateObject();
        add_corner_json(object, "from", op, &row->box.from, &row->from);
        add_corner_json(object, "to", op, &row->box.to, &row->to);
        cJSON_AddNumberToObject(object, "variant", (double)row->variant);
        cJSON_AddBoolToObject(object, "wins", row->wins);
        cJSON_AddItemToArray(rows, object);
    }
}

void results_add_ranges_json(cJSON *object, const Controls *controls) {
    const Operation *op = controls->workload.op;
    if (!workload_has_bands(&controls->workload))
        return;
    const Dispatch *rule = controls->dispatch;
    cJSON *shape = NULL;
    cJSON_ArrayForEach (shape, cJSON_GetObjectItemCaseSensitive(object, "shapes"))
        add_table_json(shape, op, &rule++->table);

    Arena scratch = {0};
    Ranges ranges = ranges_find(&scratch, controls);
    cJSON *json = cJSON_AddObjectToObject(object, "ranges");
    cJSON_AddStringToObject(json, "metric", METRIC_NAMES[controls->workload.minimize]);
    cJSON *families = cJSON_AddArrayToObject(json, "families");
    for (size_t i = 0; i < ranges.families.count; i++)
        cJSON_AddItemToArray(families, results_range_json(op, &ranges.families.items[i]));
    results_add_range_summary_json(cJSON_AddObjectToObject(json, "total"), op, &ranges.total);
    arena_free(&scratch);
}
