// Unknown keys are ignored, so that the format can gain optional ones; but not in a shape.
#include "controls/controls.h"

#include "base/file.h"
#include "base/formats/json.h"
#include "controls/digest.h"
#include "controls/launches.h"
#include "controls/seal.h"
#include "controls/shard.h"
#include "kernels/file_kind.h"
#include "kernels/shape.h"
#include "objectives/name.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char SETTING_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

// A name or a path: some text on one line.
static const char *read_label(JsonReader *reader, const cJSON *at, const char *key) {
    const cJSON *value = json_member(reader, at, key);
    const char *text = json_string(reader, value, NULL);
    if (*text == '\0')
        json_fail(reader, value, "must not be empty");
    for (const char *c = text; *c != '\0'; c++) {
        if (iscntrl((unsigned char)*c))
            json_fail(reader, value, "must not hold control characters");
    }
    return text;
}

static void read_label_into(JsonReader *reader, const cJSON *at, const char *key, char *buffer,
                            size_t size) {
    const char *text = read_label(reader, at, key);
    if (strlen(text) < size)
        memcpy(buffer, text, strlen(text) + 1);
    else
        json_fail(reader, json_member(reader, at, key), "is longer than %zu bytes", size - 1);
}

static const char *read_path(JsonReader *reader, const cJSON *at, const char *key) {
    const char *folder = path_folder(reader->arena, reader->path);
    return path_join(reader->arena, folder, read_label(reader, at, key));
}

static const cJSON *read_list(JsonReader *reader, const cJSON *at, const char *key) {
    const cJSON *list = json_array(reader, at, key);
    if (list && !list->child)
        json_fail(reader, list, "must not be empty");
    return list;
}

// Takes over a failure of code that knows no place.
static void fail_with(JsonReader *reader, const cJSON *value, Error *cause) {
    json_fail(reader, value, "%s", cause->message);
    error_clear(cause);
}

static int64_t read_field(JsonReader *reader, const cJSON *object, const Field *field,
                          int64_t fallback) {
    if (!field->required && !cJSON_GetObjectItemCaseSensitive(object, field->name))
        return fallback;
    if (!field->choices && field->kind != FIELD_REAL)
        return json_integer(reader, object, field->name, 1);
    const cJSON *value = json_member(reader, object, field->name);
    const char *text = NULL;
    if (cJSON_IsBool(value))
        text = cJSON_IsTrue(value) ? "true" : "false";
    else if (cJSON_IsNumber(value) && field->numbers)
        text = arena_printf(reader->arena, "%.17g", value->valuedouble);
    else
        text = json_string(reader, value, NULL);
    int64_t choice = 0;
    Error cause = {0};
    if (!field_parse(field, text, &choice, &cause))
        fail_with(reader, value, &cause);
    return choice;
}

// A form has no sizes.
static Shape read_shape(JsonReader *reader, const cJSON *at, const char *key, const Operation *op,
                        bool sizes) {
    const cJSON *object = json_object(reader, at, key);
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, object) {
        int index = operation_field(op, member->string);
        const char *known = index < 0 ? "weight" : op->fields[index].name;
        if (strcmp(member->string, known) != 0 && strcmp(member->string, "from") != 0)
            json_fail(reader, member, "this tunectl knows no such field of %s", op->name);
    }
    Shape shape = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        if (sizes || op->fields[i].choices)
            shape.field[i] =
                read_field(reader, object, &op->fields[i], shape_fallback(op, &shape, i));
    }
    Error cause = {0};
    if (sizes && !reader->failed && !op->validate(&shape, &cause))
        fail_with(reader, object, &cause);
    return shape;
}

static uint64_t read_seed(JsonReader *reader, const cJSON *effort) {
    const char *text = json_string(reader, effort, "seed");
    char *end = NULL;
    errno = 0;
    uint64_t seed = strtoull(text, &end, 10);
    if (errno != 0 || !isdigit((unsigned char)*text) || *end != '\0')
        json_fail(reader, json_member(reader, effort, "seed"), "must be from 0 to 2^64 - 1");
    return seed;
}

static void read_effort(JsonReader *reader, const cJSON *object, Effort *effort) {
    effort->budget_ms = json_integer(reader, object, "budget_ms", 0);
    effort->trials = json_integer(reader, object, "trials", 0);
    effort->trials_run = json_integer(reader, object, "trials_run", 0);
    effort->seed = read_seed(reader, object);
    effort->strategy = read_label(reader, object, "strategy");
    effort->trials_reached =
        json_optional(object, "trials_reached") && json_bool(reader, object, "trials_reached");
}

static void read_shard(JsonReader *reader, const cJSON *object, Shard *shard) {
    shard->index = json_integer(reader, object, "index", 1);
    shard->count = json_integer(reader, object, "count", shard->index);
    if (shard->count > MOST_SHARDS)
        json_fail(reader, object, "there can be at most %d shards", MOST_SHARDS);
    shard->from_revision = json_integer(reader, object, "from_revision", 0);
    shard->shapes = json_integer(reader, object, "shapes", 1);
    shard->max_variants = json_integer(reader, object, "max_variants", 0);
    shard->workload = json_digest(reader, object, "workload");
}

static void read_gpu(JsonReader *reader, const cJSON *object, Device *device) {
    read_label_into(reader, object, "name", device->name, sizeof device->name);
    read_label_into(reader, object, "arch", device->arch, sizeof device->arch);
    if (arch_number(device->arch) == 0)
        json_fail(reader, json_member(reader, object, "arch"), "must be like sm_80 or sm_90a");
    device->sms = json_integer(reader, object, "sms", 1);
    device->shared_max = json_integer(reader, object, "shared_max", 1);
    device->l2_bytes = json_integer(reader, object, "l2_bytes", 0);
}

static void read_compiler(JsonReader *reader, const cJSON *object, Compiler *compiler) {
    compiler->name = read_label(reader, object, "name");
    compiler->version = read_label(reader, object, "version");
    compiler->id = read_label(reader, object, "id");
}

static void read_band(JsonReader *reader, const cJSON *item, const Operation *op,
                      WeightedShape *entry) {
    const cJSON *from = json_object(reader, item, "from");
    entry->from = band_table_read_sizes(reader, from, op, &entry->shape);
    if (!box_contains(&(Box){entry->from, entry->shape}, &entry->shape))
        json_fail(reader, from, "is larger than the shape");
}

static void read_shapes(JsonReader *reader, const cJSON *list, Workload *workload) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        WeightedShape entry = {read_shape(reader, item, NULL, workload->op, true),
                               .file = reader->path};
        entry.weight = json_real(reader, item, "weight");
        if (entry.weight == 0)
            json_fail(reader, json_member(reader, item, "weight"), "must be more than 0");
        if (json_optional(item, "from"))
            read_band(reader, item, workload->op, &entry);
        if (workload->op->capture && !capture_find(workload->op, &entry.shape))
            json_fail(reader, item, "this launch is not among the workload's launches");
        size_t count = workload->shapes.count;
        if (count > 0 && shape_compare(&workload->shapes.items[count - 1], &entry) >= 0)
            json_fail(reader, item, "this shape is repeated or out of order");
        PUSH(reader->arena, &workload->shapes, entry);
    }
}

static void read_workload(JsonReader *reader, const cJSON *object, Workload *workload) {
    Error cause = {0};
    if (!operation_find_stored(json_string(reader, object, "op"), &workload->op, &cause)) {
        fail_with(reader, json_member(reader, object, "op"), &cause);
        return;
    }
    if (workload->op->capture)
        workload->op = launches_read(reader, object);
    workload->minimize = json_choice(reader, object, "minimize", METRIC_NAMES, METRIC_COUNT);
    workload->cache = json_choice(reader, object, "cache", L2_NAMES, L2_COUNT);
    workload->regime = json_choice(reader, object, "regime", REGIME_NAMES, REGIME_COUNT);
    workload->numerics = json_choice(reader, object, "numerics", NUMERICS_NAMES, NUMERICS_COUNT);
    if (json_optional(object, "max_variants"))
        workload->max_variants = json_integer(reader, object, "max_variants", 1);
    if (json_optional(object, "sms"))
        workload->sms = json_integer(reader, object, "sms", 1);
    read_shapes(reader, read_list(reader, object, "shapes"), workload);
}

static KernelRecord read_kernel(JsonReader *reader, const cJSON *object) {
    KernelRecord kernel = {.name = read_label(reader, object, "name")};
    if (!cJSON_IsNull(json_member(reader, object, "manifest")))
        kernel.manifest = read_path(reader, object, "manifest");
    kernel.space = json_digest(reader, object, "space");
    kernel.recipe = json_digest(reader, object, "recipe");
    const cJSON *compiler = json_optional(object, "compiler");
    if (compiler) {
        read_compiler(reader, compiler, &kernel.compiler);
        const char *name = kernel.compiler.name;
        if (strcmp(name, "nvcc") != 0 && strcmp(name, "ptxas") != 0 &&
            strcmp(name, "tileiras") != 0)
            json_fail(reader, compiler,
                      "a kernel's own compiler can only be nvcc, ptxas or tileiras");
    }
    const cJSON *tolerance = json_optional(object, "tolerance");
    if (tolerance) {
        kernel.has_tolerance = true;
        kernel.tolerance.relative = json_real(reader, tolerance, "relative");
        kernel.tolerance.absolute = json_real(reader, tolerance, "absolute");
    }
    if (json_optional(object, "lookups"))
        kernel.lookups = json_digest(reader, object, "lookups");
    SourceFiles files = {0};
    const cJSON *sources = json_object(reader, object, "sources");
    const cJSON *source = NULL;
    cJSON_ArrayForEach (source, sources) {
        PUSH(reader->arena, &files,
             (SourceFile){source->string, json_digest(reader, source, NULL)});
    }
    kernel_record_add_sources(reader->arena, &kernel, &files);
    return kernel;
}

// The count of kernels if none has the name.
static size_t kernel_index(const Controls *controls, const char *name) {
    size_t index = 0;
    while (index < controls->kernels.count &&
           strcmp(controls->kernels.items[index].name, name) != 0)
        index++;
    return index;
}

static void read_kernels(JsonReader *reader, const cJSON *list, Controls *controls) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        KernelRecord kernel = read_kernel(reader, item);
        if (kernel_index(controls, kernel.name) < controls->kernels.count)
            json_fail(reader, item, "the kernel '%s' is listed twice", kernel.name);
        PUSH(reader->arena, &controls->kernels, kernel);
    }
}

// An object as "BM=128 BN=256".
static const char *read_settings(JsonReader *reader, const cJSON *object, bool integers) {
    Text text = {.arena = reader->arena};
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, object) {
        const char *name = member->string;
        const char *value = integers ? arena_printf(reader->arena, "%" PRId64,
                                                    json_integer(reader, member, NULL, INT64_MIN))
                                     : read_label(reader, member, NULL);
        if (*name == '\0' || name[strspn(name, SETTING_CHARACTERS)] != '\0')
            json_fail(reader, member, "is not the name of a %s", integers ? "parameter" : "flag");
        if (strchr(value, ' '))
            json_fail(reader, member, "must not hold spaces");
        text_separate(&text, " ");
        text_printf(&text, "%s=%s", name, value);
    }
    return text_string(&text);
}

static void read_variant(JsonReader *reader, const cJSON *object, Controls *controls) {
    if (json_integer(reader, object, "id", 0) != (int64_t)controls->variants.count)
        json_fail(reader, json_member(reader, object, "id"), "must be %zu, its place in the list",
                  controls->variants.count);
    const char *kernel = json_string(reader, object, "kernel");
    Variant variant = {.kernel = kernel_index(controls, kernel)};
    if (variant.kernel == controls->kernels.count)
        json_fail(reader, json_member(reader, object, "kernel"), "'%s' is not among the kernels",
                  kernel);
    variant.form = read_shape(reader, object, "form", controls->workload.op, false);
    variant.params = read_settings(reader, json_object(reader, object, "params"), true);
    variant.flags = read_settings(reader, json_object(reader, object, "flags"), false);
    const cJSON *versions = json_optional(object, "pass_versions")
                                ? json_object(reader, object, "pass_versions")
                                : NULL;
    variant_passes_check(reader, json_object(reader, object, "flags"), versions);
    if (versions && versions->child)
        variant.passes.versions = read_settings(reader, versions, true);
    if (json_optional(object, "pass_ptxas"))
        variant.passes.ptxas = read_label(reader, object, "pass_ptxas");
    const char *ptxas = variant.passes.ptxas;
    if (ptxas && ptxas[strspn(ptxas, "0123456789.")] != '\0')
        json_fail(reader, json_member(reader, object, "pass_ptxas"),
                  "must be a version, like 13.0.88");
    variant.code = json_digest(reader, object, "code_hash");
    variant.launch = json_digest(reader, object, "launch_hash");
    variant.tuned_only = json_bool(reader, object, "tuned_only");
    PUSH(reader->arena, &controls->variants, variant);
}

static size_t read_variant_id(JsonReader *reader, const cJSON *row, const char *key,
                              const Controls *controls, size_t index) {
    const Workload *workload = &controls->workload;
    size_t variant = (size_t)json_integer(reader, row, key, 0);
    Shape form = shape_form(workload->op, &workload->shapes.items[index].shape);
    if (variant >= controls->variants.count)
        json_fail(reader, json_member(reader, row, key), "there is no variant %zu", variant);
    else if (shape_compare(&form, &controls->variants.items[variant].form) != 0)
        json_fail(reader, row, "variant %zu is for another type or layout than the shape", variant);
    return variant;
}

static void read_rule(JsonReader *reader, const cJSON *row, Controls *controls, size_t index) {
    Dispatch *rule = &controls->dispatch[index];
    rule->variant = read_variant_id(reader, row, "variant", controls, index);
    rule->has_twin = json_optional(row, "twin") != NULL;
    if (rule->has_twin)
        rule->twin = read_variant_id(reader, row, "twin", controls, index);
    const WeightedShape *entry = &controls->workload.shapes.items[index];
    if (!entry_is_band(entry))
        return;
    Box band = entry_box(entry);
    band_table_read_rows(reader, row, controls->workload.op, &band, &rule->table);
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, json_optional(row, "table"))
        read_variant_id(reader, item, "variant", controls, index);
}

static void read_evidence(JsonReader *reader, const cJSON *row, Controls *controls, size_t index) {
    evidence_read(reader, row, &controls->dispatch[index].evidence);
    band_table_read_probes(reader, row, &controls->dispatch[index].table);
}

typedef void ReadRow(JsonReader *reader, const cJSON *row, Controls *controls, size_t index);

// A list with a row for each of the workload's shapes, in their order.
static void read_rows(JsonReader *reader, const cJSON *list, Controls *controls,
                      ReadRow *read_row) {
    const Workload *workload = &controls->workload;
    size_t count = (size_t)cJSON_GetArraySize(list);
    if (count != workload->shapes.count)
        json_fail(reader, list, "needs a row for each of the workload's %zu shapes, but has %zu",
                  workload->shapes.count, count);
    const cJSON *row = list ? list->child : NULL;
    for (size_t i = 0; row && !reader->failed; i++, row = row->next) {
        Shape shape = read_shape(reader, row, "shape", workload->op, true);
        const Shape *expected = &workload->shapes.items[i].shape;
        if (shape_compare(&shape, expected) != 0)
            json_fail(reader, row, "expected the row for %s",
                      shape_describe(reader->arena, workload->op, expected));
        read_row(reader, row, controls, i);
    }
}

static Digest read_fingerprint(JsonReader *reader, const char *key) {
    return json_digest(reader, json_object(reader, reader->root, "fingerprints"), key);
}

// Says whether it holds. If not, that is a fault unless the file is to be repaired.
static bool check_fingerprint(JsonReader *reader, const char *key, Digest actual, bool repairing) {
    Digest stored = read_fingerprint(reader, key);
    bool holds = digest_equal(&stored, &actual);
    if (!holds && !repairing)
        json_fail(reader, json_member(reader, reader->root, key),
                  "does not match its fingerprint, so it was edited or badly merged; restore the "
                  "file, or repair it with `tunectl search`");
    return holds;
}

// `rows` are those of the evidence. A file of format 1 has seals if any row has one.
static void check_seals(JsonReader *reader, const cJSON *rows, Controls *controls) {
    const cJSON *row = NULL;
    controls->unsealed = controls->format_1;
    cJSON_ArrayForEach (row, rows)
        controls->unsealed &= !json_optional(row, "seal");
    Digest stored = read_fingerprint(reader, "variants");
    if (controls->unsealed) {
        for (size_t i = 0; i < controls->workload.shapes.count; i++)
            controls->dispatch[i].unverified = controls->edited;
        Digest actual = digest_variants(controls);
        if (!digest_equal(&stored, &actual)) {
            controls->unmatched_variants = stored;
            controls->edited = true;
        }
        return;
    }
    const Digest *seal = seals_compute(reader->arena, controls);
    Dispatch *rule = controls->dispatch;
    cJSON_ArrayForEach (row, rows) {
        stored = json_optional(row, "seal") ? json_digest(reader, row, "seal") : (Digest){0};
        rule->unverified = !digest_equal(&stored, seal++);
        controls->edited |= rule++->unverified;
    }
}

static int64_t read_format(JsonReader *reader, const cJSON *root) {
    if (!json_optional(root, "format"))
        json_fail(reader, root, "not a controls file: the key 'format' is missing");
    int64_t format = json_integer(reader, root, "format", 1);
    if (format > CONTROLS_FORMAT)
        json_fail(reader, json_member(reader, root, "format"),
                  "format %" PRId64 " is newer than format %d, which tunectl %s reads; upgrade "
                  "tunectl",
                  format, CONTROLS_FORMAT, TUNECTL_VERSION);
    return format;
}

static void read_header(JsonReader *reader, const cJSON *root, Controls *controls) {
    controls->revision = json_integer(reader, root, "revision", 1);
    controls->name = read_label(reader, root, "name");
    const char *problem = name_problem(controls->name);
    if (problem)
        json_fail(reader, json_member(reader, root, "name"), "'%s' %s", controls->name, problem);
    controls->objective = read_path(reader, root, "objective");
    controls->kernels_given = json_bool(reader, root, "kernels_given");
    controls->complete = json_bool(reader, root, "complete");
    controls->replayed = json_bool(reader, root, "replayed");
    read_effort(reader, json_object(reader, root, "effort"), &controls->effort);
    read_gpu(reader, json_object(reader, root, "gpu"), &controls->device);
    read_compiler(reader, json_object(reader, root, "compiler"), &controls->compiler);
}

static void read_controls(JsonReader *reader, const cJSON *root, bool repairing,
                          Controls *controls) {
    controls->format_1 = read_format(reader, root) == 1;
    if (json_optional(root, "shard"))
        read_shard(reader, json_object(reader, root, "shard"), &controls->shard);
    if (shard_is_idle(&controls->shard)) {
        controls->complete = true;
        return;
    }
    read_header(reader, root, controls);
    read_workload(reader, json_object(reader, root, "workload"), &controls->workload);
    if (reader->failed)
        return;
    controls->edited =
        !check_fingerprint(reader, "workload", digest_workload(&controls->workload), repairing);
    read_kernels(reader, read_list(reader, root, "kernels"), controls);
    const cJSON *variants = read_list(reader, root, "variants");
    const cJSON *variant = NULL;
    cJSON_ArrayForEach (variant, variants)
        read_variant(reader, variant, controls);
    controls->dispatch = NEW_ARRAY(reader->arena, Dispatch, controls->workload.shapes.count);
    read_rows(reader, json_array(reader, root, "dispatch"), controls, read_rule);
    const cJSON *evidence = json_object(reader, root, "evidence");
    controls->timer = read_label(reader, evidence, "timer");
    if (json_optional(evidence, "vendor"))
        controls->vendor = read_label(reader, evidence, "vendor");
    read_rows(reader, json_array(reader, evidence, "shapes"), controls, read_evidence);
    if (reader->failed)
        return;
    controls->edited |=
        !check_fingerprint(reader, "dispatch", digest_dispatch(controls), repairing);
    check_seals(reader, json_array(reader, evidence, "shapes"), controls);
}

static bool parse(Arena *arena, const char *path, Bytes text, bool repairing, Controls *controls,
                  Error *error) {
    *controls = (Controls){.path = arena_strdup(arena, path)};
    JsonReader reader;
    if (json_open(&reader, arena, controls->path, text, error))
        read_controls(&reader, reader.root, repairing, controls);
    return json_close(&reader);
}

bool controls_parse_any(Arena *arena, const char *path, Bytes text, Controls *controls,
                        Error *error) {
    return parse(arena, path, text, false, controls, error);
}

static bool read_file(Arena *arena, const char *path, bool repairing, Controls *controls,
                      Error *error) {
    Bytes text = {0};
    return file_read(arena, path, CONTROLS_SIZE_LIMIT, &text, error) &&
           (parse(arena, path, text, repairing, controls, error) ||
            file_kind_explain(path, FILE_CONTROLS, error));
}

bool controls_read_any(Arena *arena, const char *path, Controls *controls, Error *error) {
    return read_file(arena, path, false, controls, error);
}

bool controls_read_to_repair(Arena *arena, const char *path, Controls *controls, Error *error) {
    return read_file(arena, path, true, controls, error);
}
