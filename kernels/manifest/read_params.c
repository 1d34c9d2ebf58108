// Reads the parameters of a manifest.
#include "kernels/manifest/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_VALUES = 4096
};

static bool read_value(const Node *node, int64_t *value, Error *error) {
    bool scalar = node->kind == NODE_SCALAR;
    if (scalar && (strcasecmp(node->text, "true") == 0 || strcasecmp(node->text, "false") == 0)) {
        *value = strcasecmp(node->text, "true") == 0;
        return true;
    }
    return node_integer(node, value, error);
}

// Whether the node is such a value, and so no expression.
static bool is_value(const Node *node, int64_t *value) {
    Error not_a_number = {0};
    bool is_number = read_value(node, value, &not_a_number);
    error_clear(&not_a_number);
    return is_number;
}

static int compare_values(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static bool read_param(Manifest *manifest, const Node *node) {
    Kernel *kernel = manifest->kernel;
    size_t listed = node_length(node);
    if (kernel->param_count == MAX_PARAMS)
        return NODE_FAIL(manifest->error, node, "a kernel may have %d parameters at most",
                         MAX_PARAMS);
    if (listed == 0 || listed > MAX_VALUES)
        return NODE_FAIL(manifest->error, node, "has %zu values; list 1 to %d", listed, MAX_VALUES);
    if (!manifest_check_name(manifest, node))
        return false;
    int64_t *values = NEW_ARRAY(manifest->arena, int64_t, listed);
    for (size_t i = 0; i < listed; i++) {
        if (!read_value(node_item(node, i), &values[i], manifest->error))
            return false;
    }
    Param param = {.name = node->key, .values = values, .count = 1, .fallback = values[0]};
    qsort(values, listed, sizeof *values, compare_values);
    for (size_t i = 1; i < listed; i++) {
        if (values[i] != values[param.count - 1])
            values[param.count++] = values[i];
    }
    kernel->params[kernel->param_count++] = param;
    return true;
}

static bool find_param(Manifest *manifest, const Node *node, const char *name, Param **param) {
    Kernel *kernel = manifest->kernel;
    int index = kernel_param(kernel, name);
    if (index >= 0) {
        *param = &kernel->params[index];
        return true;
    }
    if (kernel->param_count == 0)
        return NODE_FAIL(manifest->error, node, "unknown parameter '%s'; add it to `params`", name);
    const char *names[MAX_PARAMS];
    for (size_t i = 0; i < kernel->param_count; i++)
        names[i] = kernel->params[i].name;
    return NODE_FAIL(manifest->error, node, "unknown parameter '%s'; %s", name,
                     text_suggest(manifest->arena, name, names, kernel->param_count));
}

static bool read_default_expr(Manifest *manifest, const Node *node, Param *param) {
    Expr expr;
    if (!manifest_expr(manifest, node, &expr))
        return false;
    for (size_t at = 0; at < expr.count; at += tc_op_words(expr.words[at])) {
        int64_t op = expr.words[at];
        if (op == TC_OP_PARAM || op == TC_OP_SMS || op == TC_OP_SHARED_MAX)
            return NODE_FAIL(manifest->error, node,
                             "a default may depend on the shape's fields, but not on %s",
                             op == TC_OP_PARAM ? "a parameter" : "the device");
    }
    if (expr_uses(&expr, TC_OP_FIELD)) {
        manifest->rules->defaults[param - manifest->kernel->params] = expr;
        return true;
    }
    tc_value value = expr_evaluate(&expr, &(tc_inputs){0});
    param->fallback = value.number;
    return !value.poisoned || NODE_FAIL(manifest->error, node, "overflows or divides by zero");
}

static bool read_default(Manifest *manifest, const Node *node) {
    Param *param = NULL;
    if (!find_param(manifest, node, node->key, &param))
        return false;
    int64_t value = 0;
    if (is_value(node, &value))
        param->fallback = value;
    else if (!read_default_expr(manifest, node, param))
        return false;
    if (!param_lists(param, param->fallback))
        return NODE_FAIL(manifest->error, node,
                         "the default %" PRId64 " is not among its values; add it in `params`, "
                         "or set `default: {%s: %" PRId64 "}`",
                         param->fallback, param->name, param->values[0]);
    return true;
}

static bool read_runtime(Manifest *manifest) {
    const Node *list = manifest_get(manifest->root, "runtime");
    for (size_t i = 0; list && i < node_length(list); i++) {
        const char *name = NULL;
        Param *param = NULL;
        if (!node_string(node_item(list, i), &name, manifest->error) ||
            !find_param(manifest, node_item(list, i), name, &param))
            return false;
        param->runtime = true;
    }
    return true;
}

bool manifest_read_params(Manifest *manifest) {
    const Node *params = NULL;
    if (!manifest_map(manifest, "params", "{BM: [64, 128]}", &params))
        return false;
    for (size_t i = 0; i < params->count; i++) {
        if (!read_param(manifest, params->items[i]))
            return false;
    }
    return read_runtime(manifest);
}

bool manifest_read_defaults(Manifest *manifest) {
    const Node *defaults = NULL;
    if (!manifest_map(manifest, "default", "{BM: 64}", &defaults))
        return false;
    for (size_t i = 0; i < defaults->count; i++) {
        if (!read_default(manifest, defaults->items[i]))
            return false;
    }
    return true;
}

static bool read_preference(Manifest *manifest, const Node *node) {
    Rules *rules = manifest->rules;
    Param *param = NULL;
    if (!find_param(manifest, node, node->key, &param))
        return false;
    ptrdiff_t index = param - manifest->kernel->params;
    Expr *expr = &rules->preferred[index];
    int64_t number = 0;
    if (is_value(node, &number))
        *expr = expr_constant(manifest->arena, number);
    else if (!manifest_expr(manifest, node, expr))
        return false;
    uint32_t estimated = expr_uses(&rules->estimate, TC_OP_PARAM);
    if (estimated == 0)
        return NODE_FAIL(
            manifest->error, node,
            "`prefer` applies only to the settings of an `estimate`; add one, or use `default`");
    if (estimated >> index & 1)
        return NODE_FAIL(
            manifest->error, node,
            "`estimate` reads this parameter and so chooses it; remove it from `prefer`, or "
            "give it no value there in a manifest that extends this one");
    uint32_t unknown = expr_uses(expr, TC_OP_PARAM) & ~estimated;
    if (unknown != 0)
        return NODE_FAIL(manifest->error, node,
                         "`prefer` may read only the parameters that `estimate` reads, and not %s",
                         manifest->kernel->params[__builtin_ctz(unknown)].name);
    if (expr->count != 2 || expr->words[0] != TC_OP_CONSTANT || param_lists(param, expr->words[1]))
        return true;
    return NODE_FAIL(manifest->error, node,
                     "the preferred %" PRId64 " is not among its values; add it in `params`",
                     expr->words[1]);
}

bool manifest_read_preferred(Manifest *manifest) {
    const Node *preferred = NULL;
    if (!manifest_map(manifest, "prefer", "{STAGES: \"BM > 128 ? 3 : 4\"}", &preferred))
        return false;
    for (size_t i = 0; i < preferred->count; i++) {
        const Node *node = manifest_get(preferred, preferred->items[i]->key);
        if (node && !read_preference(manifest, node))
            return false;
    }
    return true;
}
