#include "objectives/captured.h"

#include "base/file.h"
#include "base/formats/number.h"
#include "kernels/manifest/captured.h"
#include "objectives/capture_file.h"
#include "objectives/compilers.h"

static bool read_file(Arena *arena, const Node *root, Objective *objective, Capture *capture,
                      Error *error) {
    const Node *node = node_get(root, "launches");
    const char *name = NULL;
    if (!node)
        return NODE_FAIL(error, root, "launches: is missing; add `launches: capture.json`");
    if (!node_string(node, &name, error))
        return false;
    const char *folder = path_folder(arena, objective->path);
    const char *path = path_join(arena, folder, name);
    if (!file_exists(path))
        return NODE_FAIL(error, node,
                         "there is no file %s. If the capture did not finish, `tunectl capture -o "
                         "%s` without a program finishes it",
                         path, folder);
    PUSH(arena, &objective->files, path);
    return capture_file_read(arena, path, capture, error);
}

static bool read_options(const Node *root, CapturedOptions *options, Error *error) {
    const Node *configurations = node_get(root, "configurations");
    const Node *dependent = node_get(root, "dependent_launch");
    const Node *tolerance = node_get(root, "tolerance");
    const char *text = NULL;
    if ((configurations && !node_boolean(configurations, &options->configurations, error)) ||
        (dependent && !node_boolean(dependent, &options->dependent, error)))
        return false;
    if (!tolerance)
        return true;
    if (!node_string(tolerance, &text, error))
        return false;
    if (!number_fraction(text, &options->tolerance, error))
        return NODE_FAIL(error, tolerance, "%s", error->message);
    return options->tolerance < 1 ||
           NODE_FAIL(error, tolerance, "'%s' would pass wrong results; write a share such as 1%%",
                     text);
}

static bool add_launch(Arena *arena, const CapturedLaunch *launch, const CapturedOptions *options,
                       Objective *objective, Error *error) {
    Workload *workload = &objective->workload;
    Kernel *kernel = NULL;
    if (!captured_kernel(arena, workload->op, launch, options, &kernel, error))
        return false;
    PUSH(arena, &objective->kernels, kernel);
    PUSH(arena, &workload->shapes,
         (WeightedShape){captured_launch_shape(launch), (double)launch->count, objective->path,
                         node_get(options->root, "launches")->line});
    return true;
}

bool objective_read_launches(Arena *arena, Objective *objective, Error *error) {
    Capture *capture = NEW(arena, Capture);
    CapturedOptions options = {.configurations = true,
                               .relaxed = objective->workload.numerics == NUMERICS_RELAXED,
                               .tolerance = -1};
    // The kernels keep parts of the tree, so it is read into the lasting arena.
    if (!node_read(arena, objective->path, &options.root, error) ||
        !read_options(options.root, &options, error) ||
        !read_file(arena, options.root, objective, capture, error))
        return false;
    objective->workload.op = capture_operation(arena, capture);
    for (size_t i = 0; i < capture->launches.count; i++) {
        const CapturedLaunch *launch = &capture->launches.items[i];
        if (launch->snapshot && !add_launch(arena, launch, &options, objective, error))
            return false;
    }
    if (!objective_read_compilers(arena, options.root, objective, error))
        return false;
    for (size_t i = 0; i < objective->kernels.count; i++)
        capture_find(objective->workload.op, &objective->workload.shapes.items[i].shape)->kernel =
            objective->kernels.items[i];
    return true;
}

bool objective_check_launches(const Objective *objective, Error *error) {
    const Capture *capture = objective->workload.op->capture;
    if (!capture || objective->kernels.count > 0)
        return true;
    return FAIL(error, STATUS_BAD_INPUT, "%s: there is nothing to tune, since %s", capture->path,
                capture->launches.count == 0
                    ? "the program launched no Triton kernel"
                    : "no launch has a snapshot. Each `left_out` in that file says why");
}

bool workload_refuse_capture(const Workload *workload, const char *file, const char *what,
                             Error *error) {
    return !workload->op->capture ||
           FAIL(error, STATUS_BAD_INPUT, "%s: %s does not apply to captured launches", file, what);
}

Objective objective_without_left_out(Arena *arena, const Objective *objective,
                                     const Operation *op) {
    if (!objective->workload.op->capture)
        return *objective;
    Objective rest = *objective;
    rest.kernels = (Kernels){0};
    rest.workload.shapes = (Workload){0}.shapes;
    for (size_t i = 0; i < objective->workload.shapes.count; i++) {
        const WeightedShape *entry = &objective->workload.shapes.items[i];
        const CapturedLaunch *known = capture_find(op, &entry->shape);
        if (known && known->left_out)
            continue;
        PUSH(arena, &rest.workload.shapes, *entry);
        PUSH(arena, &rest.kernels, capture_find(objective->workload.op, &entry->shape)->kernel);
    }
    return rest;
}
