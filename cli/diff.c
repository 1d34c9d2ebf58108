#include "base/file.h"
#include "cli/frame/command.h"
#include "cli/print/diff_markdown.h"
#include "cli/print/results.h"
#include "kernels/file_kind.h"
#include "objectives/shapes_json.h"

static cJSON *add_variant(cJSON *row, const char *key, const char *kernel, const Variant *variant) {
    cJSON *object = cJSON_AddObjectToObject(row, key);
    cJSON_AddStringToObject(object, "kernel", kernel);
    cJSON_AddStringToObject(object, "params", variant->params);
    cJSON_AddStringToObject(object, "flags", variant->flags);
    cJSON_AddStringToObject(object, "code_hash", variant->code.hex);
    return object;
}

static void add_side(cJSON *row, const char *key, const Operation *op, const Shape *shape,
                     const Side *side) {
    if (!side->variant)
        return;
    cJSON *object = add_variant(row, key, side->kernel, side->variant);
    cJSON_AddNumberToObject(object, "share_of_calls", side->share);
    if (entry_is_band(side->entry))
        cJSON_AddItemToObject(object, "band", entry_to_json(op, side->entry));
    results_add_evidence_json(object, op, shape, side->evidence);
}

static void add_stretch_side(cJSON *row, const char *key, const StretchSide *side) {
    if (!side->stretch)
        return;
    cJSON *object = add_variant(row, key, side->kernel, side->variant);
    cJSON_AddBoolToObject(object, "wins", side->stretch->row.wins);
    if (side->speedup > 0)
        results_add_ratio_json(object, "speedup", side->speedup);
}

static void add_range_total(cJSON *total, const char *key, const Operation *op,
                            const Ranges *ranges) {
    if (ranges->families.count > 0)
        results_add_range_summary_json(cJSON_AddObjectToObject(total, key), op, &ranges->total);
}

static void add_ranges(cJSON *json, const Operation *op, const RangeDiff *diff) {
    cJSON *ranges = cJSON_AddObjectToObject(json, "ranges");
    cJSON *families = cJSON_AddArrayToObject(ranges, "families");
    for (size_t i = 0; i < diff->families.count; i++) {
        const FamilyDiff *family = &diff->families.items[i];
        cJSON *row = cJSON_CreateObject();
        if (family->before)
            cJSON_AddItemToObject(row, "old", results_range_json(op, family->before));
        if (family->after)
            cJSON_AddItemToObject(row, "new", results_range_json(op, family->after));
        cJSON_AddItemToArray(families, row);
    }
    cJSON *total = cJSON_AddObjectToObject(ranges, "total");
    add_range_total(total, "old", op, &diff->before);
    add_range_total(total, "new", op, &diff->after);
    cJSON *stretches = cJSON_AddArrayToObject(ranges, "stretches");
    for (size_t i = 0; i < diff->stretches.count; i++) {
        const StretchDiff *stretch = &diff->stretches.items[i];
        cJSON *row = results_box_json(op, &stretch->box);
        if (stretch->speed > 0)
            results_add_ratio_json(row, "speedup", stretch->speed);
        add_stretch_side(row, "old", &stretch->before);
        add_stretch_side(row, "new", &stretch->after);
        cJSON_AddItemToArray(stretches, row);
    }
}

static void print_json(const Diff *diff) {
    const Workload *both = &diff->both;
    cJSON *json = cJSON_CreateObject();
    cJSON *counts = cJSON_AddObjectToObject(json, "counts");
    for (ShapeChange i = 0; i < SHAPE_CHANGE_COUNT; i++)
        cJSON_AddNumberToObject(counts, SHAPE_CHANGE_NAMES[i], (double)diff->counts[i]);
    cJSON_AddBoolToObject(json, "reweighted", diff->reweighted > 0);
    cJSON *changes = cJSON_AddArrayToObject(json, "changes");
    for (size_t i = 0; i < diff->facts.count; i++) {
        const FactDiff *fact = &diff->facts.items[i];
        cJSON *row = cJSON_CreateObject();
        cJSON_AddStringToObject(row, "what", fact->what);
        cJSON_AddStringToObject(row, "old", fact->before);
        cJSON_AddStringToObject(row, "new", fact->after);
        cJSON_AddItemToArray(changes, row);
    }
    cJSON *shapes = cJSON_AddArrayToObject(json, "shapes");
    for (size_t i = 0; i < both->shapes.count; i++) {
        const ShapeDiff *found = &diff->shapes[i];
        const Shape *shape = &both->shapes.items[i].shape;
        cJSON *row = shape_to_json(both->op, shape);
        cJSON_AddStringToObject(row, "verdict", SHAPE_CHANGE_NAMES[found->change]);
        if (found->speed_change.baseline != BASELINE_NONE) {
            cJSON_AddStringToObject(row, "yardstick", BASELINE_NAMES[found->speed_change.baseline]);
            results_add_speedup_json(row, &found->speed_change.speed);
        }
        add_side(row, "old", both->op, shape, &found->before);
        add_side(row, "new", both->op, shape, &found->after);
        cJSON_AddItemToArray(shapes, row);
    }
    if (diff->ranges.families.count > 0)
        add_ranges(json, both->op, &diff->ranges);
    output_json(json);
}

// An empty file stands for none, as `git show` leaves it when the controls are new.
static bool read_earlier(Arena *arena, const char *path, Controls **controls, Error *error) {
    Bytes text = {0};
    if (!file_read(arena, path, CONTROLS_SIZE_LIMIT, &text, error))
        return false;
    *controls = text.size > 0 ? NEW(arena, Controls) : NULL;
    return !*controls || controls_parse(arena, path, text, *controls, error) ||
           file_kind_explain(path, FILE_CONTROLS, error);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    Controls *before = NULL;
    Controls after = {0};
    if (!read_earlier(arena, args->operands.items[0], &before, error) ||
        !controls_read(arena, args->operands.items[1], &after, error))
        return false;
    if (before && !operation_same(before->workload.op, after.workload.op))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is for %s and %s for %s; give two files of one operation", before->path,
                    before->workload.op->name, after.path, after.workload.op->name);
    Diff diff = diff_find(arena, before, &after);
    if (args->json)
        print_json(&diff);
    else
        diff_print_markdown(arena, before, &after, &diff);
    return true;
}

const Command DIFF_COMMAND = {
    .name = "diff",
    .summary = "Compare two controls files, as Markdown for a pull request",
    .operands = "OLD NEW",
    .least_operands = 2,
    .most_operands = 2,
    .example = "tunectl diff <(git show main:controls.json) controls.json",
    .run = run,
};
