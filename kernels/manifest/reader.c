// Reads a manifest: its top-level keys, and the order in which the parts are read.
#include "kernels/manifest/reader.h"

#include "base/file.h"
#include "kernels/file_kind.h"
#include "kernels/manifest/extends.h"
#include "kernels/shape.h"

#include <ctype.h>
#include <string.h>

// Beside these there is one key for each choice field of the operation.
static const char *const KEYS[] = {
    "name",        "op",        "source",   "entry",
    "defines",     "include",   "options",  "arch",
    "params",      "runtime",   "default",  "derived",
    "constraints", "requires",  "suits",    "tolerance",
    "flags",       "align",     "buffers",  "clear",
    "launch",      "compiler",  "prelude",  "table",
    "language",    "constants", "estimate", "hook",
    "ptxas",       "extends",   "switches", "dependent_launch",
    "passes",      "prefer",
};

const Node *manifest_get(const Node *map, const char *key) {
    const Node *node = node_get(map, key);
    return node && node->kind == NODE_SCALAR && node->text[0] == '\0' ? NULL : node;
}

bool manifest_need(Manifest *manifest, const Node *map, const char *key, const char *example,
                   const Node **node) {
    *node = manifest_get(map, key);
    return *node || NODE_FAIL(manifest->error, map, "'%s' is missing; add it, like `%s: %s`", key,
                              key, example);
}

bool manifest_map(Manifest *manifest, const char *key, const char *example, const Node **map) {
    static const Node EMPTY = {.kind = NODE_MAP};
    const Node *node = manifest_get(manifest->root, key);
    *map = node && node_length(node) > 0 ? node : &EMPTY;
    return (*map)->kind == NODE_MAP ||
           NODE_FAIL(manifest->error, *map, "expected a map, like %s", example);
}

static void add_choice_keys(Arena *arena, const Operation *op, Strings *keys) {
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].choices)
            PUSH(arena, keys, op->fields[i].name);
    }
}

// While the operation is not known, the keys of every operation pass.
static bool check_keys(Manifest *manifest) {
    const Operation *op = manifest->kernel->op;
    Strings keys = {0};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        PUSH(manifest->arena, &keys, KEYS[i]);
    if (manifest->kernel->builtin)
        PUSH(manifest->arena, &keys, "stand_in");
    for (size_t i = 0; OPERATIONS[i]; i++) {
        if (!op || op == OPERATIONS[i])
            add_choice_keys(manifest->arena, OPERATIONS[i], &keys);
    }
    return node_check_keys(manifest->root, keys.items, keys.count, manifest->error);
}

static bool read_operation(Manifest *manifest) {
    const Node *node = NULL;
    const char *name = NULL;
    // A misspelt `op` or `extends` says more than that `op` is missing.
    if (!manifest_get(manifest->root, "op") && !check_keys(manifest))
        return false;
    if (!manifest_need(manifest, manifest->root, "op", OPERATIONS[0]->name, &node) ||
        !node_string(node, &name, manifest->error))
        return false;
    return operation_find(name, &manifest->kernel->op, manifest->error) ||
           NODE_FAIL(manifest->error, node, "%s", manifest->error->message);
}

static bool is_name_character(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

static const char *name_from_path(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    char *name = arena_strdup(arena, slash ? slash + 1 : path);
    char *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
    for (char *at = name; *at != '\0'; at++) {
        if (!is_name_character(*at))
            *at = '_';
    }
    return name;
}

static bool read_name(Manifest *manifest) {
    Kernel *kernel = manifest->kernel;
    const Node *node = manifest_get(manifest->root, "name");
    if (!node) {
        kernel->name = name_from_path(manifest->arena, kernel->path);
        return true;
    }
    if (!node_string(node, &kernel->name, manifest->error))
        return false;
    for (const char *at = kernel->name; *at != '\0'; at++) {
        if (!is_name_character(*at))
            return NODE_FAIL(manifest->error, node, "use only letters, digits, '_', '-' and '.'");
    }
    return true;
}

// `list` may be NULL.
static bool read_strings(Manifest *manifest, const Node *list, Strings *strings) {
    for (size_t i = 0; list && i < node_length(list); i++) {
        const char *text = NULL;
        if (!node_string(node_item(list, i), &text, manifest->error))
            return false;
        PUSH(manifest->arena, strings, text);
    }
    return true;
}

static bool read_sources(Manifest *manifest) {
    Kernel *kernel = manifest->kernel;
    const Node *node = NULL;
    if (!manifest_need(manifest, manifest->root, "source", "kernel.cu", &node) ||
        !node_string(node, &kernel->source, manifest->error))
        return false;
    const char *folder = path_folder(manifest->arena, kernel->path);
    const char *path = path_join(manifest->arena, folder, kernel->source);
    bool is_one_file = !kernel->builtin && !strchr(kernel->source, '{');
    if (is_one_file && !file_is_regular(path))
        return NODE_FAIL(manifest->error, node,
                         "there is no file %s; give its path from the manifest's folder", path);
    return read_strings(manifest, manifest_get(manifest->root, "include"), &kernel->includes) &&
           read_strings(manifest, manifest_get(manifest->root, "options"), &kernel->options);
}

static bool refuse_key(Manifest *manifest, const char *key, const char *language) {
    const Node *node = manifest_get(manifest->root, key);
    return !node || NODE_FAIL(manifest->error, node, "does not apply to %s; remove it", language);
}

static bool read_language(Manifest *manifest) {
    static const char *const NAMES[LANGUAGE_COUNT] = {"cuda", "ptx", "tile"};
    static const char *const FOR_CPP[] = {"compiler", "prelude", "include", "defines"};
    const Node *node = manifest_get(manifest->root, "language");
    const char *suffix = strrchr(manifest->kernel->source, '.');
    size_t language = suffix && strcmp(suffix, ".ptx") == 0 ? LANGUAGE_PTX : LANGUAGE_CUDA;
    if (node && !node_choice(node, NAMES, LANGUAGE_COUNT, &language, manifest->error))
        return false;
    manifest->kernel->language = (Language)language;
    for (size_t i = 0; language == LANGUAGE_PTX && i < COUNT_OF(FOR_CPP); i++) {
        if (!refuse_key(manifest, FOR_CPP[i], "PTX"))
            return false;
    }
    return language != LANGUAGE_TILE || refuse_key(manifest, "compiler", "Tile C++");
}

static bool read_ptxas(Manifest *manifest) {
    Kernel *kernel = manifest->kernel;
    const Node *node = manifest_get(manifest->root, "ptxas");
    if (!node)
        return true;
    if (kernel->language != LANGUAGE_PTX)
        return refuse_key(manifest, "ptxas", "C++");
    if (!node_string(node, &kernel->ptxas, manifest->error))
        return false;
    kernel->toolchain->version = kernel->ptxas;
    return kernel->ptxas[strspn(kernel->ptxas, "0123456789.")] == '\0' ||
           NODE_FAIL(manifest->error, node, "expected a version, like 12.8 or 12.8.93");
}

static bool read_toolchain(Manifest *manifest) {
    static const char *const COMPILERS[] = {"nvrtc", "nvcc"};
    Kernel *kernel = manifest->kernel;
    const Node *prelude = manifest_get(manifest->root, "prelude");
    const Node *compiler = manifest_get(manifest->root, "compiler");
    size_t index = 0;
    if ((prelude && !node_string(prelude, &kernel->prelude, manifest->error)) ||
        (compiler &&
         !node_choice(compiler, COMPILERS, COUNT_OF(COMPILERS), &index, manifest->error)))
        return false;
    kernel->toolchain = NEW(manifest->arena, Toolchain);
    *kernel->toolchain = (Toolchain){.nvcc = index == 1, .fixed = compiler || kernel->builtin};
    return read_ptxas(manifest);
}

static bool read_archs(Manifest *manifest) {
    const Node *list = manifest_get(manifest->root, "arch");
    if (list && node_length(list) == 0)
        return NODE_FAIL(manifest->error, list, "is empty; leave it out to allow any");
    for (size_t i = 0; list && i < node_length(list); i++) {
        const char *name = NULL;
        if (!node_string(node_item(list, i), &name, manifest->error))
            return false;
        Arch arch = {arch_number(name), name[strlen(name) - 1] == 'a'};
        if (arch.number == 0)
            return NODE_FAIL(manifest->error, node_item(list, i),
                             "unknown architecture '%s'; write sm_80 for that or later, or sm_90a "
                             "for exactly that",
                             name);
        PUSH(manifest->arena, &manifest->rules->archs, arch);
    }
    return true;
}

static bool read_choices(Manifest *manifest, const Field *field, uint32_t *choices) {
    const Node *list = manifest_get(manifest->root, field->name);
    if (!list && !field->required) {
        *choices = UINT32_C(1) << field->fallback;
        return true;
    }
    if (!manifest_need(manifest, manifest->root, field->name, field->choices[0].name, &list))
        return false;
    for (size_t i = 0; i < node_length(list); i++) {
        const char *text = NULL;
        int64_t value = 0;
        if (!node_string(node_item(list, i), &text, manifest->error))
            return false;
        if (!field_parse(field, text, &value, manifest->error))
            return NODE_FAIL(manifest->error, node_item(list, i), "%s", manifest->error->message);
        *choices |= UINT32_C(1) << value;
    }
    return *choices != 0 || NODE_FAIL(manifest->error, list, "is empty; list one value or more");
}

static bool read_forms(Manifest *manifest) {
    const Operation *op = manifest->kernel->op;
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].choices &&
            !read_choices(manifest, &op->fields[i], &manifest->rules->forms[i]))
            return false;
    }
    return true;
}

static bool read_flags(Manifest *manifest) {
    const Node *map = NULL;
    if (!manifest_map(manifest, "flags", "{maxrregcount: [default, 128]}", &map))
        return false;
    manifest->kernel->has_flags = node_get(manifest->root, "flags") != NULL;
    for (size_t i = 0; i < map->count; i++) {
        FlagRow row = {.name = map->items[i]->key, .node = map->items[i]};
        if (!read_strings(manifest, row.node, &row.values))
            return false;
        if (row.values.count == 0)
            return NODE_FAIL(manifest->error, row.node, "is empty; list one value or more");
        PUSH(manifest->arena, &manifest->kernel->flags, row);
    }
    return true;
}

static bool read_constants(Manifest *manifest) {
    const Operation *op = manifest->kernel->op;
    Strings sizes = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        if (field_is_size(&op->fields[i]))
            PUSH(manifest->arena, &sizes, op->fields[i].name);
    }
    const Node *list = manifest_get(manifest->root, "constants");
    for (size_t i = 0; list && i < node_length(list); i++) {
        const char *name = NULL;
        if (!node_string(node_item(list, i), &name, manifest->error))
            return false;
        int index = operation_field(op, name);
        if (index < 0 || !field_is_size(&op->fields[index]))
            return NODE_FAIL(manifest->error, node_item(list, i), "'%s' is not a size of %s; %s",
                             name, op->name,
                             text_suggest(manifest->arena, name, sizes.items, sizes.count));
        manifest->kernel->constants |= UINT32_C(1) << index;
    }
    return true;
}

static bool read_bound(Manifest *manifest, const Node *map, const char *key, double *bound) {
    const Node *node = NULL;
    if (!manifest_need(manifest, map, key, "0.001", &node) ||
        !node_number(node, bound, manifest->error))
        return false;
    return *bound >= 0 || NODE_FAIL(manifest->error, node, "must be 0 or more, not %s", node->text);
}

static bool read_tolerance(Manifest *manifest) {
    static const char *const BOUNDS[] = {"relative", "absolute"};
    Kernel *kernel = manifest->kernel;
    const Node *map = manifest_get(manifest->root, "tolerance");
    kernel->has_tolerance = map != NULL;
    return !map || (node_check_keys(map, BOUNDS, COUNT_OF(BOUNDS), manifest->error) &&
                    read_bound(manifest, map, "relative", &kernel->tolerance.relative) &&
                    read_bound(manifest, map, "absolute", &kernel->tolerance.absolute));
}

static bool read_align(Manifest *manifest) {
    const Node *node = manifest_get(manifest->root, "align");
    int64_t align = 16;
    if (node && !node_integer(node, &align, manifest->error))
        return false;
    if (align < 1 || align > TC_WORKSPACE_ALIGN || (align & (align - 1)) != 0)
        return NODE_FAIL(manifest->error, node, "must be a power of two from 1 to %d",
                         TC_WORKSPACE_ALIGN);
    manifest->rules->align = align;
    return true;
}

static bool read_conditions(Manifest *manifest, const char *key, Conditions *conditions) {
    const Node *list = manifest_get(manifest->root, key);
    for (size_t i = 0; list && i < node_length(list); i++) {
        const Node *node = node_item(list, i);
        Condition condition = {.text = node->text, .node = node};
        if (!manifest_expr(manifest, node, &condition.expr))
            return false;
        const Field *size = manifest_size_used(manifest, &condition.expr);
        if (size && conditions == &manifest->rules->constraints)
            return NODE_FAIL(manifest->error, node,
                             "'%s' depends on the shape's %s; move it to `requires`", node->text,
                             size->name);
        PUSH(manifest->arena, conditions, condition);
    }
    return true;
}

static bool read_estimate(Manifest *manifest) {
    enum {
        MOST_ESTIMATES = 1 << 20
    };
    const Node *node = manifest_get(manifest->root, "estimate");
    if (!node)
        return true;
    if (!manifest_expr(manifest, node, &manifest->rules->estimate))
        return false;
    uint32_t read = expr_uses(&manifest->rules->estimate, TC_OP_PARAM);
    double settings = 1;
    for (size_t i = 0; i < manifest->kernel->param_count; i++)
        settings *= read >> i & 1 ? (double)manifest->kernel->params[i].count : 1;
    if (read == 0)
        return NODE_FAIL(manifest->error, node, "reads no parameter, so it cannot rank candidates");
    if (settings > MOST_ESTIMATES)
        return NODE_FAIL(
            manifest->error, node,
            "its parameters have %.0f combinations, and the limit is %d; leave some out", settings,
            MOST_ESTIMATES);
    return true;
}

static uint32_t fields_mentioned(const Rules *rules) {
    uint32_t fields = 0;
    for (size_t i = 0; i < rules->requirements.count; i++)
        fields |= expr_uses(&rules->requirements.items[i].expr, TC_OP_FIELD);
    for (size_t i = 0; i < rules->steps.count; i++) {
        const Step *step = &rules->steps.items[i];
        for (size_t j = 0; step->kind != TC_STEP_BUFFER && j < step->values.count; j++)
            fields |= expr_uses(&step->values.items[j], TC_OP_FIELD);
    }
    return fields;
}

// A kernel that is never told of `batch` would compute the first batch and skip the rest.
static void require_unmentioned_fallbacks(Manifest *manifest) {
    Arena *arena = manifest->arena;
    const Operation *op = manifest->kernel->op;
    uint32_t mentioned = fields_mentioned(manifest->rules);
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        if (field->choices || field->required || field->kind == FIELD_TRAFFIC ||
            (mentioned >> i & 1))
            continue;
        Expr size = expr_leaf(arena, TC_OP_FIELD, (int64_t)i);
        Expr fallback = field->follows
                            ? expr_leaf(arena, TC_OP_FIELD, operation_field(op, field->follows))
                            : expr_constant(arena, field->fallback);
        const char *value =
            field->follows ? field->follows : field_format(arena, field, field->fallback);
        const char *text =
            arena_printf(arena, "%s == %s (no launch uses %s)", field->name, value, field->name);
        PUSH(arena, &manifest->rules->requirements,
             (Condition){expr_binary(arena, TC_OP_EQUAL, &size, &fallback), text});
    }
}

static bool read_expressions(Manifest *manifest) {
    Rules *rules = manifest->rules;
    return manifest_read_params(manifest) && manifest_find_sources(manifest) &&
           manifest_read_table(manifest) && manifest_read_derived(manifest) &&
           manifest_read_defaults(manifest) &&
           read_conditions(manifest, "constraints", &rules->constraints) &&
           read_conditions(manifest, "requires", &rules->requirements) &&
           read_conditions(manifest, "suits", &rules->suits) && read_estimate(manifest) &&
           manifest_read_preferred(manifest) && manifest_read_launches(manifest) &&
           manifest_read_defines(manifest);
}

static bool read_manifest(Arena *arena, const char *path, bool builtin, Kernel **kernel,
                          Error *error) {
    const Node *root = NULL;
    Strings files;
    if (!extends_read(arena, path, builtin, &root, &files, error))
        return false;
    Manifest manifest = {arena, error, root, NEW(arena, Kernel), NEW(arena, Rules)};
    *manifest.kernel = (Kernel){.path = files.items[0],
                                .files = files,
                                .document = root,
                                .builtin = builtin,
                                .rules = manifest.rules};
    if (!read_operation(&manifest) || !check_keys(&manifest) || !read_name(&manifest) ||
        !read_sources(&manifest) || !read_language(&manifest) || !read_toolchain(&manifest) ||
        !read_archs(&manifest) || !read_forms(&manifest) || !read_flags(&manifest) ||
        !read_tolerance(&manifest) || !read_constants(&manifest) ||
        !manifest_read_source_flags(&manifest) || !read_align(&manifest) ||
        !read_expressions(&manifest) || !manifest_read_passes(&manifest))
        return false;
    const Node *stand_in = manifest_get(root, "stand_in");
    manifest.kernel->stand_in = stand_in && strcmp(stand_in->text, "true") == 0;
    require_unmentioned_fallbacks(&manifest);
    digest_kernel(manifest.kernel);
    *kernel = manifest.kernel;
    return true;
}

bool kernel_read(Arena *arena, const char *path, Kernel **kernel, Error *error) {
    return read_manifest(arena, path, false, kernel, error) ||
           file_kind_explain(path, FILE_MANIFEST, error);
}

bool kernel_read_embedded(Arena *arena, const char *path, Kernel **kernel, Error *error) {
    return read_manifest(arena, path, true, kernel, error);
}
