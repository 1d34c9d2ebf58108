// Settings that a manifest lists one by one: as the rows of `table`, or as the files of a `source`
// with names in braces. Both come down to expressions that look a setting up.
#include "kernels/manifest/reader.h"

#include "base/file.h"
#include "kernels/capture.h"
#include "kernels/shape.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_KEYS = 12, // each takes two places on the stack of an expression
    MAX_FILES_SOUGHT = 1 << 18
};

// A parameter or a choice field, by which settings are told apart.
typedef struct {
    const char *name;
    Expr expr;
    const Param *param; // one of these two is NULL
    const Field *field;
} Key;

typedef struct {
    int64_t keys[MAX_KEYS];
    int64_t value;
    const Node *node;
} Row;

typedef struct {
    Manifest *manifest;
    LIST(Key) keys; // sorted by name, as the rows are by key, so that no order shows in a digest
    LIST(Row) rows;
} Table;

static bool make_key(const Manifest *manifest, const char *name, Key *key) {
    const Kernel *kernel = manifest->kernel;
    int param = kernel_param(kernel, name);
    int field = operation_field(kernel->op, name);
    if (param >= 0)
        *key = (Key){name, expr_leaf(manifest->arena, TC_OP_PARAM, param), &kernel->params[param]};
    else if (field >= 0 && kernel->op->fields[field].choices)
        *key = (Key){name, expr_leaf(manifest->arena, TC_OP_FIELD, field),
                     .field = &kernel->op->fields[field]};
    else
        return false;
    return true;
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(((const Key *)a)->name, ((const Key *)b)->name);
}

static bool add_key(Table *table, const Node *node, Key key) {
    for (size_t i = 0; i < table->keys.count; i++) {
        if (strcmp(table->keys.items[i].name, key.name) == 0)
            return true;
    }
    PUSH(table->manifest->arena, &table->keys, key);
    qsort(table->keys.items, table->keys.count, sizeof(Key), compare_keys);
    return table->keys.count <= MAX_KEYS ||
           NODE_FAIL(table->manifest->error, node, "may name at most %d parameters", MAX_KEYS);
}

static int compare_rows(const void *a, const void *b) {
    const Row *left = a;
    const Row *right = b;
    for (size_t i = 0; i < MAX_KEYS; i++) {
        if (left->keys[i] != right->keys[i])
            return left->keys[i] < right->keys[i] ? -1 : 1;
    }
    return 0;
}

// The value of the row that matches, or 0. These rows are sorted, and agree before `depth`.
static Expr look_up_rows(const Table *table, const Row *rows, size_t count, size_t depth) {
    Arena *arena = table->manifest->arena;
    if (depth == table->keys.count)
        return expr_constant(arena, rows[0].value);
    Expr sum = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && rows[end].keys[depth] == rows[first].keys[depth])
            end++;
        Expr wanted = expr_constant(arena, rows[first].keys[depth]);
        Expr matches = expr_binary(arena, TC_OP_EQUAL, &table->keys.items[depth].expr, &wanted);
        Expr value = look_up_rows(table, rows + first, end - first, depth + 1);
        Expr term = expr_binary(arena, TC_OP_MULTIPLY, &matches, &value);
        sum = first == 0 ? term : expr_binary(arena, TC_OP_ADD, &sum, &term);
    }
    return sum;
}

// Makes the rows the only settings that are candidates.
static void constrain(Table *table, const Node *node, const char *text) {
    qsort(table->rows.items, table->rows.count, sizeof(Row), compare_rows);
    for (size_t i = 0; i < table->rows.count; i++)
        table->rows.items[i].value = 1;
    Condition listed = {look_up_rows(table, table->rows.items, table->rows.count, 0), text, node};
    PUSH(table->manifest->arena, &table->manifest->rules->constraints, listed);
}

static bool read_key_value(const Key *key, const Node *node, int64_t *value, Error *error) {
    if (key->param)
        return node_integer(node, value, error);
    const char *text = NULL;
    return node_string(node, &text, error) && (field_parse(key->field, text, value, error) ||
                                               NODE_FAIL(error, node, "%s", error->message));
}

// Names are as in expressions, where their case matters.
static const Node *cell(const Node *row, const char *column) {
    for (size_t i = 0; i < row->count; i++) {
        if (strcmp(row->items[i]->key, column) == 0)
            return row->items[i];
    }
    return NULL;
}

static bool read_row(Table *table, const Node *first, const Node *node) {
    Error *error = table->manifest->error;
    if (node->kind != NODE_MAP || node->count != first->count)
        return NODE_FAIL(error, node, "every row needs the names of the first, and no others");
    for (size_t i = 0; i < first->count; i++) {
        if (!cell(node, first->items[i]->key))
            return NODE_FAIL(error, node, "this row lacks %s, which the first has; add it",
                             first->items[i]->key);
    }
    Row row = {.node = node};
    for (size_t i = 0; i < table->keys.count; i++) {
        const Key *key = &table->keys.items[i];
        if (!read_key_value(key, cell(node, key->name), &row.keys[i], error))
            return false;
    }
    for (size_t i = 0; i < table->rows.count; i++) {
        const Node *other = table->rows.items[i].node;
        if (compare_rows(&row, &table->rows.items[i]) != 0)
            continue;
        if (strcmp(other->file, node->file) != 0)
            return NODE_FAIL(error, node, "%s:%d has this setting already; remove one of them",
                             other->file, other->line);
        return NODE_FAIL(error, node, "line %d has this setting already; remove one of them",
                         other->line);
    }
    PUSH(table->manifest->arena, &table->rows, row);
    return true;
}

static bool read_fact(Table *table, const Node *heading) {
    Manifest *manifest = table->manifest;
    if (!manifest_check_name(manifest, heading))
        return false;
    for (size_t i = 0; i < table->rows.count; i++) {
        Row *row = &table->rows.items[i];
        if (!node_integer(cell(row->node, heading->key), &row->value, manifest->error))
            return false;
    }
    Derived fact = {heading, look_up_rows(table, table->rows.items, table->rows.count, 0)};
    if (fact.expr.count > EXPR_MAX_WORDS)
        return NODE_FAIL(manifest->error, heading,
                         "the table has too many rows; divide them among several manifests");
    PUSH(manifest->arena, &manifest->derived, fact);
    return true;
}

bool manifest_read_table(Manifest *manifest) {
    const Node *list = manifest_get(manifest->root, "table");
    if (!list)
        return true;
    Table table = {manifest};
    const Node *first = node_length(list) > 0 ? node_item(list, 0) : list;
    Key key;
    for (size_t i = 0; first->kind == NODE_MAP && i < first->count; i++) {
        if (make_key(manifest, first->items[i]->key, &key) && !add_key(&table, first, key))
            return false;
    }
    if (table.keys.count == 0)
        return NODE_FAIL(manifest->error, list,
                         "expected rows that name parameters, like `- {BM: 64, SHARED: 49152}`");
    for (size_t i = 0; i < node_length(list); i++) {
        if (!read_row(&table, first, node_item(list, i)))
            return false;
    }
    constrain(&table, list, "the setting has a row");
    for (size_t i = 0; i < first->count; i++) {
        if (!make_key(manifest, first->items[i]->key, &key) && !read_fact(&table, first->items[i]))
            return false;
    }
    return true;
}

static bool is_source_file(Arena *arena, const Kernel *kernel, const char *source) {
    return file_is_regular(path_join(arena, path_folder(arena, kernel->path), source));
}

static bool read_source_pattern(Table *table, const Node *node) {
    Manifest *manifest = table->manifest;
    Template *source = &manifest->rules->source;
    for (const char *rest = node->text; *rest != '\0';) {
        size_t length = strcspn(rest, "{");
        if (length > 0) {
            PUSH(manifest->arena, &source->pieces,
                 (Piece){.text = arena_copy(manifest->arena, rest, length)});
            rest += length;
            continue;
        }
        length = strcspn(rest, "}");
        Key key;
        if (rest[length] != '}' ||
            !make_key(manifest, arena_copy(manifest->arena, rest + 1, length - 1), &key))
            return NODE_FAIL(manifest->error, node,
                             "expected a parameter, or a field such as dtype, in braces at '%s'",
                             rest);
        if (key.param && key.param->runtime)
            return NODE_FAIL(manifest->error, node,
                             "'%s' is needed when compiling; take it out of `runtime`", key.name);
        key.expr.choice = key.field;
        PUSH(manifest->arena, &source->pieces, (Piece){.value = key.expr});
        if (!add_key(table, node, key))
            return false;
        rest += length + 1;
    }
    return true;
}

static size_t count_values(const Key *key) {
    return key->param ? key->param->count : key->field->choice_count;
}

// Adds the combination with this number, if it has a file.
static void seek_file(Table *table, size_t number) {
    const Kernel *kernel = table->manifest->kernel;
    int64_t params[MAX_PARAMS] = {0};
    Shape form = {{0}};
    Row row = {0};
    for (size_t i = 0; i < table->keys.count; i++) {
        const Key *key = &table->keys.items[i];
        size_t index = number % count_values(key);
        number /= count_values(key);
        row.keys[i] = key->param ? key->param->values[index] : (int64_t)index;
        if (key->param)
            params[key->param - kernel->params] = row.keys[i];
        else
            form.field[key->field - kernel->op->fields] = row.keys[i];
    }
    Arena scratch = {0};
    if (is_source_file(&scratch, kernel, kernel_source(&scratch, kernel, params, &form)))
        PUSH(table->manifest->arena, &table->rows, row);
    arena_free(&scratch);
}

bool manifest_find_sources(Manifest *manifest) {
    Arena *arena = manifest->arena;
    const Kernel *kernel = manifest->kernel;
    const Node *node = manifest_get(manifest->root, "source");
    if (kernel->builtin || is_source_file(arena, kernel, kernel->source))
        return true;
    Table table = {manifest};
    if (!read_source_pattern(&table, node))
        return false;
    size_t combinations = 1;
    for (size_t i = 0; i < table.keys.count && combinations <= MAX_FILES_SOUGHT; i++)
        combinations *= count_values(&table.keys.items[i]);
    if (combinations > MAX_FILES_SOUGHT)
        return NODE_FAIL(manifest->error, node,
                         "stands for more than %d files; list fewer values under `params`",
                         MAX_FILES_SOUGHT);
    for (size_t i = 0; i < combinations; i++)
        seek_file(&table, i);
    if (table.rows.count == 0)
        return NODE_FAIL(manifest->error, node,
                         "there is no file %s for any setting; give its path from the manifest's "
                         "folder",
                         path_join(arena, path_folder(arena, kernel->path), kernel->source));
    constrain(&table, node, "the setting has a file");
    return true;
}

const char *kernel_source(Arena *arena, const Kernel *kernel, const int64_t *params,
                          const Shape *form) {
    const Configuration *configuration = kernel_configuration(kernel, params);
    if (configuration)
        return configuration->captured->ptx;
    const Template *source = &kernel->rules->source;
    Text path = {.arena = arena};
    for (size_t i = 0; i < source->pieces.count; i++) {
        const Piece *piece = &source->pieces.items[i];
        int64_t value =
            piece->text ? 0
                        : expr_evaluate(&piece->value, &(tc_inputs){form->field, params}).number;
        if (piece->text)
            text_printf(&path, "%s", piece->text);
        else if (piece->value.choice)
            text_printf(&path, "%s", piece->value.choice->choices[value].name);
        else
            text_printf(&path, "%lld", (long long)value);
    }
    return path.data ? path.data : kernel->source;
}
