#include "cli/print/results.h"

#include "kernels/capture.h"
#include "kernels/shape.h"

const char *results_launch_match(Arena *arena, const Operation *op, const Shape *shape) {
    double tolerance = capture_find(op, shape)->tolerance;
    return tolerance > 0 ? arena_printf(arena, "within %g%%", 100 * tolerance) : "same bits";
}

Strings results_launch_notes(Arena *arena, const Controls *controls) {
    const Operation *op = controls->workload.op;
    Strings notes = {0};
    size_t exact = 0;
    for (size_t i = 0; op->capture && i < controls->workload.shapes.count; i++) {
        const Shape *shape = &controls->workload.shapes.items[i].shape;
        const CapturedLaunch *launch = capture_find(op, shape);
        const char *name = shape_describe(arena, op, shape);
        exact += launch->tolerance == 0;
        if (launch->variation > 0)
            PUSH(
                arena, &notes,
                arena_printf(arena,
                             "%s does not repeat its own bits, so its winner was checked to within "
                             "%g%%.",
                             name, 100 * launch->tolerance));
    }
    size_t count = controls->workload.shapes.count;
    if (op->capture)
        PUSH(arena, &notes,
             arena_printf(arena, "The winners give the original's bits on %zu of %zu launch%s.",
                          exact, count, count == 1 ? "" : "es"));
    for (size_t i = 0; op->capture && i < op->capture->launches.count; i++) {
        const CapturedLaunch *launch = &op->capture->launches.items[i];
        Shape shape = captured_launch_shape(launch);
        if (launch->left_out)
            PUSH(arena, &notes,
                 arena_printf(arena, "%s was left as it is: %s.", shape_describe(arena, op, &shape),
                              launch->left_out));
    }
    return notes;
}

static void add_launch_json(Arena *arena, cJSON *row, const CapturedLaunch *launch) {
    cJSON_AddStringToObject(row, "kernel", captured_launch_name(arena, launch));
    cJSON_AddStringToObject(row, "name", launch->code->name);
    cJSON *grid = cJSON_AddArrayToObject(row, "grid");
    for (size_t i = 0; i < COUNT_OF(launch->grid); i++)
        cJSON_AddItemToArray(grid, cJSON_CreateNumber((double)launch->grid[i]));
}

void results_add_launches_json(cJSON *object, const Controls *controls) {
    const Workload *workload = &controls->workload;
    const Capture *capture = workload->op->capture;
    if (!capture)
        return;
    Arena scratch = {0};
    cJSON *row = cJSON_GetObjectItemCaseSensitive(object, "shapes")->child;
    for (size_t i = 0; i < workload->shapes.count; i++, row = row->next) {
        const CapturedLaunch *launch = capture_find(workload->op, &workload->shapes.items[i].shape);
        add_launch_json(&scratch, row, launch);
        cJSON_AddNumberToObject(row, "tolerance", launch->tolerance);
        cJSON_AddNumberToObject(row, "variation", launch->variation);
    }
    cJSON *left_out = cJSON_AddArrayToObject(object, "left_out");
    for (size_t i = 0; i < capture->launches.count; i++) {
        const CapturedLaunch *launch = &capture->launches.items[i];
        if (!launch->left_out)
            continue;
        row = cJSON_CreateObject();
        add_launch_json(&scratch, row, launch);
        cJSON_AddStringToObject(row, "reason", launch->left_out);
        cJSON_AddItemToArray(left_out, row);
    }
    arena_free(&scratch);
}
