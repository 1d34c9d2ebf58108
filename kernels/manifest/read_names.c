// What the names in a manifest's expressions, entries and defines stand for.
#include "kernels/manifest/reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DERIVED = 128
};

// A name that every manifest of the operation has.
typedef struct {
    const char *name;
    const char *role;
    int64_t op;
    int64_t argument;
    const Field *choice;
} Given;

typedef LIST(Given) Givens;

static Givens given_names(Arena *arena, const Operation *op) {
    Givens names = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        PUSH(arena, &names,
             (Given){field->name, "a shape field", TC_OP_FIELD, (int64_t)i,
                     field->choices ? field : NULL});
        for (size_t j = 0; field->choices && j < field->choice_count; j++) {
            if (expr_is_name(field->choices[j].name))
                PUSH(arena, &names,
                     (Given){field->choices[j].name, "a value of a shape field", TC_OP_CONSTANT,
                             field->numbers ? field->numbers[j] : (int64_t)j, field});
        }
    }
    PUSH(arena, &names, (Given){"sms", "a device fact", TC_OP_SMS});
    PUSH(arena, &names, (Given){"shared_max", "a device fact", TC_OP_SHARED_MAX});
    return names;
}

static bool find_given(const Operation *op, const char *name, Given *given) {
    Arena scratch = {0};
    Givens names = given_names(&scratch, op);
    size_t i = 0;
    while (i < names.count && strcmp(name, names.items[i].name) != 0)
        i++;
    if (i < names.count)
        *given = names.items[i];
    arena_free(&scratch);
    return i < names.count;
}

bool manifest_check_name(Manifest *manifest, const Node *node) {
    if (!expr_is_name(node->key))
        return NODE_FAIL(manifest->error, node,
                         "not a name; use letters, digits and '_', and start with a letter");
    const char *role = NULL;
    Given given;
    if (expr_is_keyword(node->key))
        role = "a word of the expression language";
    else if (find_given(manifest->kernel->op, node->key, &given))
        role = given.role;
    else if (kernel_param(manifest->kernel, node->key) >= 0)
        role = "a parameter";
    for (size_t i = 0; i < manifest->derived.count; i++) {
        if (strcmp(node->key, manifest->derived.items[i].node->key) == 0)
            role = "a column of `table`";
    }
    return !role || NODE_FAIL(manifest->error, node, "that is %s; choose another name", role);
}

static bool refuse_name(Manifest *manifest, const Node *node, const char *name) {
    Arena *arena = manifest->arena;
    Strings names = {0};
    for (size_t i = 0; i < manifest->kernel->param_count; i++)
        PUSH(arena, &names, manifest->kernel->params[i].name);
    for (size_t i = 0; i < manifest->derived.count; i++)
        PUSH(arena, &names, manifest->derived.items[i].node->key);
    Givens givens = given_names(arena, manifest->kernel->op);
    for (size_t i = 0; i < givens.count; i++)
        PUSH(arena, &names, givens.items[i].name);
    return NODE_FAIL(manifest->error, node, "unknown name '%s'; %s", name,
                     text_suggest(arena, name, names.items, names.count));
}

static bool parse_derived(Manifest *manifest, Derived *derived) {
    if (derived->expr.words)
        return true;
    if (derived->parsing)
        return NODE_FAIL(manifest->error, derived->node, "depends on itself; break the cycle");
    derived->parsing = true;
    return manifest_expr(manifest, derived->node, &derived->expr);
}

// A shape holds the index of a choice. This adds what takes each index to its number.
static Expr number_of_choice(Arena *arena, const Field *field, const Expr *index) {
    Expr number = *index;
    for (size_t i = 0; i < field->choice_count; i++) {
        if (field->numbers[i] == (int64_t)i)
            continue;
        Expr choice = expr_constant(arena, (int64_t)i);
        Expr chosen = expr_binary(arena, TC_OP_EQUAL, index, &choice);
        Expr difference = expr_constant(arena, field->numbers[i] - (int64_t)i);
        Expr term = expr_binary(arena, TC_OP_MULTIPLY, &chosen, &difference);
        number = expr_binary(arena, TC_OP_ADD, &number, &term);
    }
    return number;
}

static bool look_up(void *context, const Node *node, const char *name, Expr *expr, Error *error) {
    (void)error; // the manifest's own
    Manifest *manifest = context;
    int param = kernel_param(manifest->kernel, name);
    if (param >= 0) {
        *expr = expr_leaf(manifest->arena, TC_OP_PARAM, param);
        return true;
    }
    for (size_t i = 0; i < manifest->derived.count; i++) {
        Derived *derived = &manifest->derived.items[i];
        if (strcmp(name, derived->node->key) == 0) {
            bool ok = parse_derived(manifest, derived);
            *expr = derived->expr;
            return ok;
        }
    }
    Given given;
    if (!find_given(manifest->kernel->op, name, &given))
        return refuse_name(manifest, node, name);
    if (given.op == TC_OP_FIELD &&
        manifest->kernel->op->fields[given.argument].kind == FIELD_TRAFFIC)
        return NODE_FAIL(manifest->error, node,
                         "%s describes the data that a shape is timed with, and callers do not "
                         "give it, so a kernel cannot depend on it",
                         name);
    *expr = expr_leaf(manifest->arena, given.op, given.argument);
    expr->choice = given.choice;
    if (given.op == TC_OP_FIELD && given.choice && given.choice->numbers)
        *expr = number_of_choice(manifest->arena, given.choice, expr);
    return true;
}

bool manifest_expr(Manifest *manifest, const Node *node, Expr *expr) {
    return expr_parse(manifest->arena, node, look_up, manifest, expr, manifest->error);
}

bool manifest_read_derived(Manifest *manifest) {
    const Node *map = NULL;
    if (!manifest_map(manifest, "derived", "{THREADS: BM * BN / 16}", &map))
        return false;
    if (map->count > MAX_DERIVED)
        return NODE_FAIL(manifest->error, map, "has more than %d names", MAX_DERIVED);
    for (size_t i = 0; i < map->count; i++) {
        if (!manifest_check_name(manifest, map->items[i]))
            return false;
        PUSH(manifest->arena, &manifest->derived, (Derived){.node = map->items[i]});
    }
    for (size_t i = 0; i < manifest->derived.count; i++) {
        if (!parse_derived(manifest, &manifest->derived.items[i]))
            return false;
    }
    return true;
}

const Field *manifest_size_used(const Manifest *manifest, const Expr *expr) {
    const Operation *op = manifest->kernel->op;
    uint32_t uses = expr_uses(expr, TC_OP_FIELD);
    for (size_t i = 0; i < op->field_count; i++) {
        if ((uses >> i & 1) && !op->fields[i].choices)
            return &op->fields[i];
    }
    return NULL;
}

static bool add_value(Manifest *manifest, Template *template, const char *text, const Expr *value) {
    const Field *size = manifest_size_used(manifest, value);
    if (size)
        return NODE_FAIL(manifest->error, template->node,
                         "'%s' depends on the shape's %s, which is not known when compiling; use a "
                         "parameter P, and add `%s == P` to `requires`",
                         text, size->name, size->name);
    uint32_t uses = expr_uses(value, TC_OP_PARAM);
    for (size_t i = 0; i < manifest->kernel->param_count; i++) {
        const Param *param = &manifest->kernel->params[i];
        if ((uses >> i & 1) && param->runtime)
            return NODE_FAIL(manifest->error, template->node,
                             "'%s' is needed when compiling; take %s out of `runtime`", text,
                             param->name);
    }
    PUSH(manifest->arena, &template->pieces, (Piece){.value = *value});
    return true;
}

// Sets a bit in `named` for each parameter that stands in braces.
static bool read_template(Manifest *manifest, const Node *node, Template *template,
                          uint32_t *named) {
    Arena *arena = manifest->arena;
    *template = (Template){.node = node};
    for (const char *rest = node->text; *rest != '\0'; rest++) {
        if (iscntrl((unsigned char)*rest))
            return NODE_FAIL(manifest->error, node, "must be one line without control characters");
    }
    for (const char *rest = node->text; *rest != '\0';) {
        size_t length = strcspn(rest, "{}");
        if (length > 0) {
            PUSH(arena, &template->pieces, (Piece){.text = arena_copy(arena, rest, length)});
            rest += length;
            continue;
        }
        length = strcspn(rest + 1, "{}");
        const char *name = arena_copy(arena, rest + 1, length);
        if (rest[0] != '{' || rest[1 + length] != '}' || !expr_is_name(name))
            return NODE_FAIL(manifest->error, node,
                             "expected one name in braces, like {BM}, at '%s'; give an expression "
                             "a name in `derived`",
                             rest);
        Expr value;
        if (!look_up(manifest, node, name, &value, manifest->error) ||
            !add_value(manifest, template, name, &value))
            return false;
        int param = kernel_param(manifest->kernel, name);
        if (param >= 0)
            *named |= UINT32_C(1) << param;
        rest += length + 2;
    }
    return true;
}

bool manifest_read_template(Manifest *manifest, const Node *node, Template *template) {
    const char *text = NULL;
    uint32_t named = 0;
    return node_string(node, &text, manifest->error) &&
           read_template(manifest, node, template, &named);
}

bool manifest_read_entry(Manifest *manifest, const Node *node) {
    const char *text = NULL;
    Template entry;
    if (!node_string(node, &text, manifest->error) ||
        !read_template(manifest, node, &entry, &manifest->entry_params))
        return false;
    PUSH(manifest->arena, &manifest->rules->entries, entry);
    return true;
}

// What is not an expression, such as `float` or `1.5f`, is text.
static bool read_define(Manifest *manifest, const Node *node) {
    if (!expr_is_name(node->key))
        return NODE_FAIL(manifest->error, node, "not a macro's name; use letters, digits and '_'");
    if (strncmp(node->key, "TUNECTL_", strlen("TUNECTL_")) == 0)
        return NODE_FAIL(manifest->error, node, "names that start with TUNECTL_ are reserved");
    if (node->kind != NODE_SCALAR)
        return NODE_FAIL(manifest->error, node,
                         "expected an expression or text; put it in quotes, like \"{dtype}\"");
    Define define = {.name = node->key, .value = {.node = node}};
    Expr value;
    bool is_expr = manifest_expr(manifest, node, &value) && !value.choice;
    error_clear(manifest->error);
    uint32_t named = 0;
    if (is_expr ? !add_value(manifest, &define.value, node->text, &value)
                : !read_template(manifest, node, &define.value, &named))
        return false;
    PUSH(manifest->arena, &manifest->rules->defines, define);
    return true;
}

static bool has_define(const Rules *rules, const char *name) {
    for (size_t i = 0; i < rules->defines.count; i++) {
        if (strcmp(name, rules->defines.items[i].name) == 0)
            return true;
    }
    return false;
}

static int compare_defines(const void *a, const void *b) {
    return strcmp(((const Define *)a)->name, ((const Define *)b)->name);
}

bool manifest_read_defines(Manifest *manifest) {
    Rules *rules = manifest->rules;
    const Node *map = NULL;
    if (!manifest_map(manifest, "defines", "{TILE: BM * BN}", &map))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        if (!read_define(manifest, map->items[i]))
            return false;
    }
    for (size_t i = 0; i < manifest->kernel->param_count; i++) {
        const Param *param = &manifest->kernel->params[i];
        if (param->runtime || (manifest->entry_params >> i & 1) || has_define(rules, param->name))
            continue;
        Define define = {.name = param->name, .value = {.node = manifest->root}};
        PUSH(manifest->arena, &define.value.pieces,
             (Piece){.value = expr_leaf(manifest->arena, TC_OP_PARAM, (int64_t)i)});
        PUSH(manifest->arena, &rules->defines, define);
    }
    if (rules->defines.count > 1)
        qsort(rules->defines.items, rules->defines.count, sizeof(Define), compare_defines);
    return true;
}
