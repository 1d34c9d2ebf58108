#include "objectives/objective.h"

#include "base/file.h"
#include "base/formats/number.h"
#include "kernels/file_kind.h"
#include "kernels/shape.h"
#include "objectives/captured.h"
#include "objectives/compilers.h"
#include "objectives/name.h"
#include "objectives/shapes_csv.h"

#include <inttypes.h>
#include <string.h>

// Beside these, the operation's shape fields.
static const char *const KEYS[] = {
    "name",         "op",  "kernel",   "shapes",          "minimize",  "cache", "regime",
    "max_variants", "sms", "numerics", "drift_tolerance", "compilers", "acf",   DISTRIBUTION_KEY};

typedef struct {
    Arena *arena;   // for the objective
    Arena *scratch; // for the tree, and whatever else ends with the reading
    const Node *root;
    Objective *objective;
    Error *error;
} Reader;

// Places at `node` an error that has no place yet, or that arose in a file which `node` names.
static bool fail_at(const Reader *reader, const Node *node) {
    return NODE_FAIL(reader->error, node, "%s", reader->error->message);
}

static bool check_keys(const Reader *reader, const Node *map, const char *const *others,
                       size_t other_count) {
    const Operation *op = reader->objective->workload.op;
    const char *known[MAX_FIELDS + COUNT_OF(KEYS)];
    size_t count = 0;
    for (size_t i = 0; i < op->field_count; i++)
        known[count++] = op->fields[i].name;
    for (size_t i = 0; i < other_count; i++)
        known[count++] = others[i];
    return node_check_keys(map, known, count, reader->error);
}

static bool check_filled(const Reader *reader, const Node *node) {
    return node_length(node) > 0 ||
           NODE_FAIL(reader->error, node, "the list is empty; give at least one value");
}

static bool read_operation(const Reader *reader) {
    if (reader->root->kind != NODE_MAP)
        return NODE_FAIL(reader->error, reader->root,
                         "not an objective; expected keys such as 'op: gemm' and 'shapes:'");
    const Node *node = node_get(reader->root, "op");
    if (!node)
        return NODE_FAIL(reader->error, reader->root,
                         "op: is missing; add a line such as 'op: gemm'");
    const char *name = NULL;
    if (!node_string(node, &name, reader->error))
        return false;
    const Operation *op = NULL;
    if (!operation_find_stored(name, &op, reader->error))
        return fail_at(reader, node);
    reader->objective->workload.op = op;
    return true;
}

static bool read_name(const Reader *reader) {
    Objective *objective = reader->objective;
    const Node *node = node_get(reader->root, "name");
    if (!node) {
        objective->name = name_from_path(reader->arena, objective->path);
        return true;
    }
    const char *name = NULL;
    if (!node_string(node, &name, reader->error))
        return false;
    const char *problem = name_problem(name);
    if (problem)
        return NODE_FAIL(reader->error, node,
                         "'%s' %s, since it names C symbols and files; write %s", name, problem,
                         name_from_text(reader->scratch, name));
    objective->name = arena_strdup(reader->arena, name);
    return true;
}

// The first name is the default.
static bool read_choice(const Reader *reader, const char *key, const char *const *names,
                        size_t count, size_t *index) {
    const Node *node = node_get(reader->root, key);
    *index = 0;
    return !node || node_choice(node, names, count, index, reader->error);
}

static bool read_cap(const Reader *reader, const char *key, int64_t *value) {
    const Node *node = node_get(reader->root, key);
    if (!node)
        return true;
    if (!node_integer(node, value, reader->error))
        return false;
    return (*value >= 1 && *value <= INT32_MAX) ||
           NODE_FAIL(reader->error, node,
                     "must be from 1 to %d, not %s; remove the key for no limit", INT32_MAX,
                     node->text);
}

static bool read_settings(const Reader *reader) {
    size_t minimize = 0;
    size_t cache = 0;
    size_t regime = 0;
    size_t numerics = 0;
    if (!read_choice(reader, "minimize", METRIC_NAMES, METRIC_COUNT, &minimize) ||
        !read_choice(reader, "cache", L2_NAMES, L2_COUNT, &cache) ||
        !read_choice(reader, "regime", REGIME_NAMES, REGIME_COUNT, &regime) ||
        !read_choice(reader, "numerics", NUMERICS_NAMES, NUMERICS_COUNT, &numerics))
        return false;
    Workload *workload = &reader->objective->workload;
    workload->minimize = (Metric)minimize;
    workload->cache = (L2State)cache;
    workload->regime = (Regime)regime;
    workload->numerics = (Numerics)numerics;
    return read_cap(reader, "max_variants", &workload->max_variants) &&
           read_cap(reader, "sms", &workload->sms);
}

static bool read_drift_tolerance(const Reader *reader) {
    const Node *node = node_get(reader->root, "drift_tolerance");
    const char *text = NULL;
    if (!node)
        return true;
    if (!node_string(node, &text, reader->error))
        return false;
    if (!number_fraction(text, &reader->objective->drift_tolerance, reader->error))
        return fail_at(reader, node);
    return reader->objective->drift_tolerance <= 1 ||
           NODE_FAIL(reader->error, node,
                     "'%s' is more than all of the time; write at most 100%%, such as 2%%", text);
}

static bool read_field_value(const Reader *reader, const Field *field, const Node *node,
                             int64_t *value) {
    if (field_is_size(field) && !field->unlimited) {
        if (!node_integer(node, value, reader->error))
            return false;
        return *value > 0 ||
               NODE_FAIL(reader->error, node, "must be 1 or more, not %" PRId64, *value);
    }
    const char *text = NULL;
    if (!node_string(node, &text, reader->error))
        return false;
    return field_parse(field, text, value, reader->error) || fail_at(reader, node);
}

// Each end is read as it would be if it stood alone.
static bool read_range(const Reader *reader, const Node *node, RangeEnds ends, int64_t *low,
                       int64_t *high) {
    Node first = *node;
    Node last = *node;
    first.text = ends.low;
    last.text = ends.high;
    return node_integer(&first, low, reader->error) && node_integer(&last, high, reader->error) &&
           (range_check(*low, *high, reader->error) || fail_at(reader, node));
}

static bool read_value_or_range(const Reader *reader, const Field *field, const Node *node,
                                int64_t *low, int64_t *high) {
    const Operation *op = reader->objective->workload.op;
    RangeEnds ends = {0};
    if (node->kind == NODE_SCALAR &&
        !range_split(reader->scratch, op, field, node->text, &ends, reader->error))
        return fail_at(reader, node);
    if (ends.low)
        return read_range(reader, node, ends, low, high);
    const char *text = node->kind == NODE_SCALAR ? node->text : NULL;
    if (text && range_follows_q_len(field, text))
        *high = RANGE_AS_Q_LEN;
    else if (!read_field_value(reader, field, node, high))
        return range_advise(field, text, reader->error);
    *low = *high;
    return true;
}

static bool read_distribution(const Reader *reader, const Node *map, Pattern *pattern) {
    const Node *node = node_get(map, DISTRIBUTION_KEY);
    int64_t choice = pattern->distribution;
    if (node && !read_field_value(reader, &DISTRIBUTION_FIELD, node, &choice))
        return false;
    pattern->distribution = (Distribution)choice;
    return true;
}

// Replaces the pattern's values for the fields that `map` sets, and its distribution.
static bool read_fields(const Reader *reader, const Node *map, Pattern *pattern) {
    const Operation *op = reader->objective->workload.op;
    for (size_t i = 0; i < op->field_count; i++) {
        const Node *node = node_get(map, op->fields[i].name);
        if (!node)
            continue;
        if (!check_filled(reader, node))
            return false;
        size_t count = node_length(node);
        int64_t *lows = NEW_ARRAY(reader->scratch, int64_t, count);
        int64_t *highs = NEW_ARRAY(reader->scratch, int64_t, count);
        for (size_t j = 0; j < count; j++) {
            if (!read_value_or_range(reader, &op->fields[i], node_item(node, j), &lows[j],
                                     &highs[j]))
                return false;
        }
        pattern->fields[i] = (FieldValues){highs, count, lows};
    }
    return read_distribution(reader, map, pattern);
}

static bool read_shape(const Reader *reader, const Node *map, Pattern pattern, ShapeSet *set) {
    static const char *const OTHERS[] = {"weight", DISTRIBUTION_KEY};
    if (!check_keys(reader, map, OTHERS, COUNT_OF(OTHERS)) || !read_fields(reader, map, &pattern))
        return false;
    const Node *weight = node_get(map, "weight");
    if (weight && !node_number(weight, &pattern.weight, reader->error))
        return false;
    if (weight && !shape_set_check_weight(pattern.weight, reader->error))
        return fail_at(reader, weight);
    pattern.line = map->line;
    return shape_set_add(set, &pattern, reader->error);
}

static bool read_shape_table(const Reader *reader, const Node *node, const Pattern *defaults,
                             ShapeSet *set) {
    Objective *objective = reader->objective;
    const char *folder = path_folder(reader->scratch, objective->path);
    const char *path = arena_strdup(reader->arena, path_join(reader->scratch, folder, node->text));
    if (!file_exists(path))
        return NODE_FAIL(reader->error, node,
                         "there is no file %s; give a list of shapes, or a CSV file's path from "
                         "the objective's folder",
                         path);
    PUSH(reader->arena, &objective->files, path);
    if (!shapes_csv_read(path, defaults, set, reader->error))
        return file_kind_explain(path, FILE_SHAPES, reader->error);
    if (set->warning)
        objective->warning = arena_printf(reader->arena, "%s: %s", path, set->warning);
    return true;
}

static bool tally_shapes(const Reader *reader, ShapeSet *set) {
    static const char ADVICE[] = "give a list of shapes, or the path of a CSV file";
    Pattern defaults = {.weight = 1, .file = reader->objective->path};
    if (!read_fields(reader, reader->root, &defaults))
        return false;
    const Node *node = node_get(reader->root, "shapes");
    if (!node)
        return NODE_FAIL(reader->error, reader->root, "shapes: is missing; %s", ADVICE);
    if (node->kind == NODE_SCALAR ? *node->text == '\0' : node_length(node) == 0)
        return NODE_FAIL(reader->error, node, "is empty; %s", ADVICE);
    if (node->kind == NODE_SCALAR)
        return read_shape_table(reader, node, &defaults, set);
    for (size_t i = 0; i < node_length(node); i++) {
        if (!read_shape(reader, node_item(node, i), defaults, set))
            return false;
    }
    return true;
}

static bool read_shapes(const Reader *reader) {
    Workload *workload = &reader->objective->workload;
    ShapeSet set = {workload->op, {.arena = reader->scratch}};
    return tally_shapes(reader, &set) &&
           shape_set_finish(reader->arena, &set, workload, reader->error);
}

static bool add_kernel(const Reader *reader, const char *name, const char *folder) {
    Objective *objective = reader->objective;
    return kernel_resolve(reader->arena, objective->workload.op, arena_strdup(reader->arena, name),
                          folder, &objective->kernels, reader->error);
}

static bool read_own_kernels(const Reader *reader) {
    const char *folder = path_folder(reader->arena, reader->objective->path);
    const Node *node = node_get(reader->root, "kernel");
    if (!node)
        return add_kernel(reader, "builtin", folder) ||
               fail_at(reader, node_get(reader->root, "op"));
    if (!check_filled(reader, node))
        return false;
    for (size_t i = 0; i < node_length(node); i++) {
        const Node *item = node_item(node, i);
        const char *name = NULL;
        if (!node_string(item, &name, reader->error))
            return false;
        if (!add_kernel(reader, name, folder))
            return fail_at(reader, item);
    }
    return true;
}

static bool read_kernels(const Reader *reader, const Strings *replacements) {
    if (!replacements || replacements->count == 0)
        return read_own_kernels(reader);
    for (size_t i = 0; i < replacements->count; i++) {
        if (!add_kernel(reader, replacements->items[i], "."))
            return false;
    }
    return true;
}

static bool read_described(const Reader *reader, const Strings *kernels) {
    return check_keys(reader, reader->root, KEYS, COUNT_OF(KEYS)) && read_name(reader) &&
           read_settings(reader) && read_drift_tolerance(reader) && read_shapes(reader) &&
           read_kernels(reader, kernels) &&
           objective_read_compilers(reader->arena, reader->root, reader->objective, reader->error);
}

static bool read_captured(const Reader *reader, const Strings *kernels) {
    static const char *const CAPTURE_KEYS[] = {
        "name",      "op",     "launches",        "configurations",
        "tolerance", "passes", "numerics",        "cache",
        "compilers", "acf",    "drift_tolerance", "dependent_launch"};
    Objective *objective = reader->objective;
    return (!kernels || kernels->count == 0 ||
            workload_refuse_capture(&objective->workload, objective->path, "--kernel",
                                    reader->error)) &&
           node_check_keys(reader->root, CAPTURE_KEYS, COUNT_OF(CAPTURE_KEYS), reader->error) &&
           read_name(reader) && read_settings(reader) && read_drift_tolerance(reader) &&
           objective_read_launches(reader->arena, objective, reader->error);
}

// `text` stands in for the file, unless it is NULL.
static bool read_objective(Arena *arena, const char *path, const char *text, const Strings *kernels,
                           Objective *objective, Error *error) {
    *objective = (Objective){.path = arena_strdup(arena, path), .drift_tolerance = -1};
    PUSH(arena, &objective->files, objective->path);
    Arena scratch = {0};
    Reader reader = {arena, &scratch, .objective = objective, .error = error};
    bool ok = (text ? node_parse(&scratch, path, (Bytes){text, strlen(text)}, &reader.root, error)
                    : node_read(&scratch, path, &reader.root, error)) &&
              read_operation(&reader) &&
              (objective->workload.op->capture ? read_captured : read_described)(&reader, kernels);
    arena_free(&scratch);
    return ok || file_kind_explain(path, FILE_OBJECTIVE, error);
}

bool objective_read(Arena *arena, const char *path, const Strings *kernels, Objective *objective,
                    Error *error) {
    return read_objective(arena, path, NULL, kernels, objective, error);
}

bool objective_parse(Arena *arena, const char *path, const char *text, Objective *objective,
                     Error *error) {
    return read_objective(arena, path, text, NULL, objective, error);
}
