// Reads the launches of a manifest, their arguments and their buffers into the steps of a plan.
#include "kernels/manifest/reader.h"

#include "base/file.h"
#include "kernels/shape.h"

#include <string.h>
#include <strings.h>

typedef struct {
    Manifest *manifest;
    const Node *declared; // the map of buffers
    LIST(Step) buffers;   // in the order of first use, so that their names and order do not matter
    LIST(Step) launches;  // with their arguments
    uint32_t operands;    // a bit for each that is passed
    size_t map_count;
    size_t hook_count;
} Reader;

static void add_constant(Reader *reader, Step *step, int64_t value) {
    Arena *arena = reader->manifest->arena;
    PUSH(arena, &step->values, expr_constant(arena, value));
}

// `node` may be NULL.
static bool add_expr(Reader *reader, Step *step, const Node *node, int64_t fallback) {
    if (!node) {
        add_constant(reader, step, fallback);
        return true;
    }
    Expr expr;
    if (!manifest_expr(reader->manifest, node, &expr))
        return false;
    PUSH(reader->manifest->arena, &step->values, expr);
    return true;
}

static bool add_exprs(Reader *reader, Step *step, const Node *list) {
    for (size_t i = 0; i < node_length(list); i++) {
        if (!add_expr(reader, step, node_item(list, i), 0))
            return false;
    }
    return true;
}

static bool read_buffer(Reader *reader, const Node *node) {
    static const char *const KEYS[] = {"bytes", "fill", "type"};
    Manifest *manifest = reader->manifest;
    Step step = {.kind = TC_STEP_BUFFER, .node = node};
    const Node *bytes = NULL;
    if (!node_check_keys(node, KEYS, COUNT_OF(KEYS), manifest->error) ||
        !manifest_need(manifest, node, "bytes", "4 * m * n", &bytes) ||
        !add_expr(reader, &step, bytes, 0))
        return false;
    const Node *fill = node_get(node, "fill");
    const Node *type = node_get(node, "type");
    if (type && !fill)
        return NODE_FAIL(manifest->error, type, "is the type of `fill`; add that, or remove this");
    int64_t bits = 0;
    if (fill && !manifest_read_fill(fill, type, &bits, manifest->error))
        return false;
    if (fill)
        add_constant(reader, &step, bits);
    PUSH(manifest->arena, &reader->buffers, step);
    return true;
}

static int find_operand(const Operation *op, const char *name) {
    for (size_t i = 0; i < op->operand_count; i++) {
        if (strcmp(name, op->operands[i].name) == 0)
            return (int)i;
    }
    return -1;
}

static size_t find_buffer(const Reader *reader, const char *name) {
    size_t index = 0;
    while (index < reader->buffers.count &&
           strcmp(name, reader->buffers.items[index].node->key) != 0)
        index++;
    return index;
}

static bool read_region(Reader *reader, const Node *node, size_t *region) {
    Manifest *manifest = reader->manifest;
    const Operation *op = manifest->kernel->op;
    const char *name = NULL;
    if (!node_string(node, &name, manifest->error))
        return false;
    int operand = find_operand(op, name);
    if (operand >= 0 && !node_get(reader->declared, name)) {
        reader->operands |= UINT32_C(1) << operand;
        *region = tc_operand_region((size_t)operand);
        return true;
    }
    size_t buffer = find_buffer(reader, name);
    *region = TC_FIRST_BUFFER + buffer;
    if (buffer < reader->buffers.count)
        return true;
    Strings names = {0};
    for (size_t i = 0; i < op->operand_count; i++)
        PUSH(manifest->arena, &names, op->operands[i].name);
    for (size_t i = 0; i < reader->declared->count; i++) {
        if (strcmp(name, reader->declared->items[i]->key) == 0)
            return read_buffer(reader, reader->declared->items[i]);
        PUSH(manifest->arena, &names, reader->declared->items[i]->key);
    }
    Expr number;
    if (manifest_expr(manifest, node, &number))
        return NODE_FAIL(manifest->error, node, "a number needs its type, like {i32: %s}", name);
    return NODE_FAIL(manifest->error, node, "'%s' is neither an operand nor a buffer; %s", name,
                     text_suggest(manifest->arena, name, names.items, names.count));
}

// The first three values of a map: bytes, type and region.
static bool read_map_memory(Reader *reader, const Node *node, Step *step) {
    static const Field TYPE = {"type", DTYPE_CHOICES, DTYPE_COUNT};
    Manifest *manifest = reader->manifest;
    size_t region = 0;
    if (!read_region(reader, node_get(node, "tma"), &region))
        return false;
    const Node *type = node_get(node, "type");
    if (tc_region_operand(region) < MAX_OPERANDS) {
        if (type)
            return NODE_FAIL(manifest->error, type, "an operand has its own type; remove this");
        step->sized = true;
        step->operand = tc_region_operand(region);
    } else {
        const char *name = NULL;
        int64_t dtype = 0;
        if (!manifest_need(manifest, node, "type", "f32", &type) ||
            !node_string(type, &name, manifest->error))
            return false;
        if (!field_parse(&TYPE, name, &dtype, manifest->error))
            return NODE_FAIL(manifest->error, type, "%s", manifest->error->message);
        const Step *buffer = &reader->buffers.items[region - TC_FIRST_BUFFER];
        PUSH(manifest->arena, &step->values, buffer->values.items[0]);
        add_constant(reader, step, dtype);
    }
    add_constant(reader, step, (int64_t)region);
    return true;
}

static bool read_map_sizes(Reader *reader, const Node *node, Step *step) {
    Manifest *manifest = reader->manifest;
    const Node *dims = NULL;
    const Node *box = NULL;
    const Node *strides = manifest_get(node, "strides");
    if (!manifest_need(manifest, node, "dims", "[k, m]", &dims) ||
        !manifest_need(manifest, node, "box", "[64, BM]", &box))
        return false;
    size_t rank = node_length(dims);
    if (rank < 1 || rank > TC_MAX_RANK)
        return NODE_FAIL(manifest->error, dims, "has %zu sizes; list 1 to %d", rank, TC_MAX_RANK);
    if (node_length(box) != rank)
        return NODE_FAIL(manifest->error, box, "needs %zu sizes, one for each of `dims`", rank);
    if (strides && node_length(strides) != rank - 1)
        return NODE_FAIL(manifest->error, strides,
                         "needs %zu, one for each of `dims` but the innermost", rank - 1);
    add_constant(reader, step, (int64_t)rank);
    return add_exprs(reader, step, dims) && add_exprs(reader, step, box) &&
           (!strides || add_exprs(reader, step, strides));
}

static bool read_map(Reader *reader, const Node *node, Step *step) {
    static const char *const KEYS[] = {"tma",     "dims",         "strides", "box",
                                       "swizzle", "l2_promotion", "by",      "type"};
    static const char *const WAYS[] = {"value", "pointer"};
    Error *error = reader->manifest->error;
    if (++reader->map_count > MAX_MAPS)
        return NODE_FAIL(error, node, "a kernel may have %d tensor maps at most", MAX_MAPS);
    const Node *by = node_get(node, "by");
    size_t way = 0;
    if (!node_check_keys(node, KEYS, COUNT_OF(KEYS), error) ||
        (by && !node_choice(by, WAYS, COUNT_OF(WAYS), &way, error)))
        return false;
    step->kind = way == 0 ? TC_STEP_MAP : TC_STEP_MAP_POINTER;
    return read_map_memory(reader, node, step) &&
           add_expr(reader, step, node_get(node, "swizzle"), 0) &&
           add_expr(reader, step, node_get(node, "l2_promotion"), 0) &&
           read_map_sizes(reader, node, step);
}

// The YAML reader gives a plain null as empty text.
static bool is_null(const char *text) {
    return text[0] == '\0' || strcasecmp(text, "null") == 0 || strcmp(text, "nullptr") == 0;
}

static bool read_argument(Reader *reader, const Node *node, Step *step) {
    if (node->kind == NODE_MAP)
        return node_get(node, "tma") ? read_map(reader, node, step)
                                     : manifest_read_scalar(reader->manifest, node, step);
    size_t region = 0;
    bool null = node->kind == NODE_SCALAR && is_null(node->text);
    if (!null && !read_region(reader, node, &region))
        return false;
    step->kind = null ? TC_STEP_U64 : TC_STEP_POINTER;
    add_constant(reader, step, (int64_t)region);
    const Operation *op = reader->manifest->kernel->op;
    size_t operand = tc_region_operand(region);
    if (!null && operand < op->operand_count && op->operands[operand].align > 0)
        add_constant(reader, step, op->operands[operand].align);
    return true;
}

static bool add_argument(Reader *reader, const Node *node) {
    Step argument = {.node = node};
    if (!read_argument(reader, node, &argument))
        return false;
    PUSH(reader->manifest->arena, &reader->launches, argument);
    return true;
}

// A struct's members, or a hook's inputs; NULL for any other argument.
static const Node *members_of(const Node *node) {
    return node_get(node, "hook") ? node_get(node, "hook") : node_get(node, "struct");
}

static bool add_struct(Reader *reader, const Node *node) {
    Error *error = reader->manifest->error;
    const Node *members = members_of(node);
    bool is_hook = strcmp(members->key, "hook") == 0;
    if (is_hook && ++reader->hook_count > 1)
        return NODE_FAIL(error, node, "the hook builds one argument; this is a second");
    const Node *type = is_hook ? NULL : node_get(node, "type");
    bool is_named = members->kind == NODE_MAP && !is_hook;
    if (node->count != (type ? 2 : 1) || (members->kind != NODE_LIST && !is_named) ||
        members->count == 0)
        return NODE_FAIL(error, node, "expected its members, like {%s: [A, {i32: m}]}",
                         members->key);
    Step step = {.kind = is_hook ? TC_STEP_HOOK : TC_STEP_STRUCT, .node = node};
    add_constant(reader, &step, (int64_t)members->count);
    PUSH(reader->manifest->arena, &reader->launches, step);
    size_t first = reader->launches.count;
    for (size_t i = 0; i < members->count; i++) {
        const Node *member = members->items[i];
        if (members_of(member))
            return NODE_FAIL(error, member, "structs do not nest; list the inner one's members");
        if (!add_argument(reader, member))
            return false;
        if (reader->launches.items[reader->launches.count - 1].kind == TC_STEP_MAP)
            return NODE_FAIL(error, member, "a struct can hold a tensor map only `by: pointer`");
    }
    return !type ||
           manifest_assert_members(reader->manifest, type, members, &reader->launches.items[first]);
}

// `list` may be NULL. Sizes that are left out are 1.
static bool add_xyz(Reader *reader, Step *step, const Node *list) {
    size_t given = list ? node_length(list) : 0;
    if (list && (given < 1 || given > 3))
        return NODE_FAIL(reader->manifest->error, list,
                         "has %zu sizes; list x, y and z at most, "
                         "and x at least",
                         given);
    for (size_t i = 0; i < 3; i++) {
        if (!add_expr(reader, step, i < given ? node_item(list, i) : NULL, 1))
            return false;
    }
    return true;
}

// The hook may set the sizes of its launch, which then need none here.
static bool has_hook(const Node *args) {
    for (size_t i = 0; args && i < node_length(args); i++) {
        if (node_get(node_item(args, i), "hook"))
            return true;
    }
    return false;
}

static bool read_launch(Reader *reader, const Node *node) {
    static const char *const KEYS[] = {"entry", "grid", "block", "cluster", "shared", "args"};
    Manifest *manifest = reader->manifest;
    const Node *entry = manifest_get(node, "entry");
    const Node *grid = manifest_get(node, "grid");
    const Node *block = manifest_get(node, "block");
    const Node *args = manifest_get(node, "args");
    bool needs_sizes = !has_hook(args);
    Step launch = {.kind = TC_STEP_LAUNCH, .node = node};
    if (!node_check_keys(node, KEYS, COUNT_OF(KEYS), manifest->error) ||
        (!entry && !manifest_need(manifest, manifest->root, "entry", "my_kernel", &entry)) ||
        (needs_sizes &&
         !manifest_need(manifest, node, "grid", "[\"cdiv(n, 64)\", \"cdiv(m, 64)\"]", &grid)) ||
        (needs_sizes && !manifest_need(manifest, node, "block", "[256]", &block)) ||
        !manifest_need(manifest, node, "args", "[A, B, D, {i32: m}]", &args))
        return false;
    if (!manifest_read_entry(manifest, entry) || !add_xyz(reader, &launch, grid) ||
        !add_xyz(reader, &launch, block) ||
        !add_xyz(reader, &launch, manifest_get(node, "cluster")) ||
        !add_expr(reader, &launch, manifest_get(node, "shared"), 0))
        return false;
    PUSH(manifest->arena, &reader->launches, launch);
    size_t first = reader->launches.count;
    for (size_t i = 0; i < node_length(args); i++) {
        const Node *item = node_item(args, i);
        if (!(members_of(item) ? add_struct : add_argument)(reader, item))
            return false;
    }
    return reader->launches.count - first <= MAX_ARGUMENTS ||
           NODE_FAIL(manifest->error, args,
                     "a launch may have %d arguments at most, with the members of structs",
                     MAX_ARGUMENTS);
}

static bool read_clear(Reader *reader) {
    Manifest *manifest = reader->manifest;
    const Node *list = manifest_get(manifest->root, "clear");
    if (!list || node_length(list) == 0)
        return true;
    size_t output = operation_output(manifest->kernel->op);
    const char *name = manifest->kernel->op->operands[output].name;
    const Node *item = node_item(list, 0);
    if (node_length(list) > 1 || item->kind != NODE_SCALAR || strcmp(item->text, name) != 0)
        return NODE_FAIL(manifest->error, list,
                         "only the output, %s, can be cleared; give a buffer `fill: 0`", name);
    Step step = {.kind = TC_STEP_CLEAR, .sized = true, .operand = output, .node = list};
    add_constant(reader, &step, (int64_t)tc_operand_region(output));
    PUSH(manifest->arena, &manifest->rules->steps, step);
    return true;
}

static bool check_buffer_names(const Reader *reader) {
    const Manifest *manifest = reader->manifest;
    if (reader->declared->count > TC_MAX_BUFFERS)
        return NODE_FAIL(manifest->error, reader->declared, "a kernel may have %d buffers at most",
                         TC_MAX_BUFFERS);
    for (size_t i = 0; i < reader->declared->count; i++) {
        const Node *node = reader->declared->items[i];
        // A buffer may stand in for an optional operand, under its name.
        int operand = find_operand(manifest->kernel->op, node->key);
        if ((operand >= 0 && !manifest->kernel->op->operands[operand].optional) ||
            is_null(node->key))
            return NODE_FAIL(manifest->error, node,
                             "that has a meaning in `args` already; choose another name");
    }
    return true;
}

static bool check_optional_passed(const Reader *reader, const Node *launches) {
    const Operation *op = reader->manifest->kernel->op;
    const char *passed = NULL;
    const char *missing = NULL;
    for (size_t i = 0; i < op->operand_count; i++) {
        if (op->operands[i].optional)
            *(reader->operands >> i & 1 ? &passed : &missing) = op->operands[i].name;
    }
    return !passed || !missing ||
           NODE_FAIL(reader->manifest->error, launches,
                     "%s is in `args` and %s is not; pass both or neither", passed, missing);
}

static bool check_all_passed(const Reader *reader, const Node *launches) {
    const Manifest *manifest = reader->manifest;
    for (size_t i = 0; i < reader->declared->count; i++) {
        const Node *node = reader->declared->items[i];
        if (find_buffer(reader, node->key) == reader->buffers.count)
            return NODE_FAIL(manifest->error, node, "no launch has this buffer in its `args`");
    }
    size_t output = operation_output(manifest->kernel->op);
    if (!(reader->operands >> output & 1))
        return NODE_FAIL(manifest->error, launches, "no launch has the output, %s, in its `args`",
                         manifest->kernel->op->operands[output].name);
    return check_optional_passed(reader, launches);
}

static bool read_hook(const Reader *reader) {
    Manifest *manifest = reader->manifest;
    Kernel *kernel = manifest->kernel;
    const Node *node = manifest_get(manifest->root, "hook");
    if (reader->hook_count == 0)
        return !node || NODE_FAIL(manifest->error, node,
                                  "no launch has an argument like {hook: [A, {i32: m}]}; add one");
    if (!manifest_need(manifest, manifest->root, "hook", "params.cpp", &node) ||
        !node_string(node, &kernel->hook, manifest->error))
        return false;
    const char *folder = path_folder(manifest->arena, kernel->path);
    const char *path = path_join(manifest->arena, folder, kernel->hook);
    return file_exists(path) ||
           NODE_FAIL(manifest->error, node,
                     "there is no file %s; give its path from the manifest's folder", path);
}

bool manifest_read_launches(Manifest *manifest) {
    Reader reader = {.manifest = manifest};
    const Node *list = NULL;
    if (!manifest_map(manifest, "buffers", "{sums: {bytes: 4 * m, fill: 0}}", &reader.declared) ||
        !check_buffer_names(&reader) ||
        !manifest_need(manifest, manifest->root, "launch", "{grid: ..., block: ..., args: ...}",
                       &list))
        return false;
    if (node_length(list) < 1 || node_length(list) > MAX_LAUNCHES)
        return NODE_FAIL(manifest->error, list, "has %zu launches; list 1 to %d", node_length(list),
                         MAX_LAUNCHES);
    for (size_t i = 0; i < node_length(list); i++) {
        if (!read_launch(&reader, node_item(list, i)))
            return false;
    }
    if (!check_all_passed(&reader, list) || !read_clear(&reader) || !read_hook(&reader))
        return false;
    for (size_t i = 0; i < reader.buffers.count; i++)
        PUSH(manifest->arena, &manifest->rules->steps, reader.buffers.items[i]);
    for (size_t i = 0; i < reader.launches.count; i++)
        PUSH(manifest->arena, &manifest->rules->steps, reader.launches.items[i]);
    return true;
}
