// Reads the numbers that a launch passes, and those that buffers are filled with.
#include "kernels/manifest/reader.h"

#include "kernels/shape.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static bool is_infinity(const Node *node, double *value) {
    if (node->kind != NODE_SCALAR)
        return false;
    const char *text = node->text + (node->text[0] == '-' || node->text[0] == '+');
    *value = node->text[0] == '-' ? -INFINITY : INFINITY;
    return strcasecmp(text + (text[0] == '.'), "inf") == 0;
}

static bool read_real(const Node *node, bool single, int64_t *bits, Error *error) {
    double value = 0;
    if (!is_infinity(node, &value) && !node_number(node, &value, error))
        return false;
    if (!single) {
        memcpy(bits, &value, sizeof value);
        return true;
    }
    if (isfinite(value) && fabs(value) > FLT_MAX)
        return NODE_FAIL(error, node, "%s does not fit in f32", node->text);
    *bits = field_from_real((float)value);
    return true;
}

bool manifest_read_fill(const Node *fill, const Node *type, int64_t *bits, Error *error) {
    static const char *const TYPES[] = {"f32", "i32"};
    size_t index = 0;
    if (type && !node_choice(type, TYPES, COUNT_OF(TYPES), &index, error))
        return false;
    if (index == 1) {
        if (!node_integer(fill, bits, error))
            return false;
        if (*bits < INT32_MIN || *bits > INT32_MAX)
            return NODE_FAIL(error, fill, "%s does not fit in i32", fill->text);
        *bits = (uint32_t)*bits;
        return true;
    }
    if (!read_real(fill, true, bits, error))
        return false;
    double infinity = 0;
    if (!type && *bits != 0 && !is_infinity(fill, &infinity))
        return NODE_FAIL(error, fill, "say how %s is stored: add `type: f32` or `type: i32`",
                         fill->text);
    return true;
}

// Rounds to the nearest 16-bit float that has so many bits of fraction.
static bool read_narrow(const Node *node, int fraction, int64_t *bits, Error *error) {
    double value = 0;
    if (!node_number(node, &value, error))
        return false;
    int least = 2 - (1 << (14 - fraction)); // the exponent of the least normal number
    int exponent = value != 0 && ilogb(value) > least ? ilogb(value) : least;
    *bits =
        ((int64_t)(exponent - least) << fraction) + llrint(ldexp(fabs(value), fraction - exponent));
    if (*bits >= 0x8000 - (1 << fraction))
        return NODE_FAIL(error, node, "%s does not fit in %s", node->text, node->key);
    *bits |= signbit(value) ? 0x8000 : 0;
    return true;
}

// NUMBER / sqrt(EXPRESSION)
static bool read_over_root(Manifest *manifest, const Node *node, Step *step) {
    Arena *arena = manifest->arena;
    const char *text = node->text;
    const char *slash = text + strcspn(text, " /");
    const char *call = slash + strspn(slash, " /");
    const char *end = call + strcspn(call, "(");
    for (int depth = 0; *end != '\0' && (depth += (*end == '(') - (*end == ')')) > 0;)
        end++;
    if (!memchr(slash, '/', (size_t)(call - slash)) || strncmp(call, "sqrt(", 5) != 0 ||
        strcmp(end, ")") != 0)
        return NODE_FAIL(manifest->error, node,
                         "expected a number, or a number over a root, like 1 / sqrt(head_dim)");
    Node *number = arena_copy(arena, node, sizeof *node);
    Node *square = arena_copy(arena, node, sizeof *node);
    number->text = arena_copy(arena, text, (size_t)(slash - text));
    square->text = call + strlen("sqrt");
    int64_t bits = 0;
    Expr expr;
    if (!read_real(number, true, &bits, manifest->error) || // whether it fits
        !read_real(number, false, &bits, manifest->error) ||
        !manifest_expr(manifest, square, &expr))
        return false;
    step->kind = TC_STEP_OVER_ROOT;
    PUSH(arena, &step->values, expr_constant(arena, bits));
    PUSH(arena, &step->values, expr);
    return true;
}

static bool read_fixed(const Node *node, Step *step, int64_t *bits, Error *error) {
    const Node *value = node->items[0];
    bool single = node_get(node, "f32") != NULL;
    if (single || node_get(node, "f64")) {
        step->kind = single ? TC_STEP_U32 : TC_STEP_I64;
        return read_real(value, single, bits, error);
    }
    step->kind = TC_STEP_U16;
    return read_narrow(value, node_get(node, "f16") ? 10 : 7, bits, error);
}

static bool is_real_field(const Manifest *manifest, const Node *node) {
    const Operation *op = manifest->kernel->op;
    int field = node->kind == NODE_SCALAR ? operation_field(op, node->text) : -1;
    return field >= 0 && op->fields[field].kind == FIELD_REAL;
}

bool manifest_read_scalar(Manifest *manifest, const Node *node, Step *step) {
    static const char *const KEYS[] = {"i32", "u32", "i64",  "u64", "bool",  "f32",
                                       "f64", "f16", "bf16", "tma", "struct"};
    static const int64_t KINDS[] = {TC_STEP_I32, TC_STEP_U32, TC_STEP_I64, TC_STEP_U64,
                                    TC_STEP_BOOL};
    Error *error = manifest->error;
    if (node_get(node, "type") && !node_get(node, "dims"))
        return NODE_FAIL(error, node,
                         "'struct' is missing; put the members under it, like "
                         "{type: Args, struct: {a: A}}");
    if (!node_check_keys(node, KEYS, COUNT_OF(KEYS), error))
        return false;
    if (node->count != 1)
        return NODE_FAIL(error, node, "give each argument its own braces: {i32: m}, {i32: n}");
    const Node *value = node->items[0];
    if (node_get(node, "f32") && value->kind == NODE_SCALAR && strstr(value->text, "sqrt"))
        return read_over_root(manifest, value, step);
    // A real field is its bits already.
    const char *key = node_get(node, "f32") && is_real_field(manifest, value) ? "u32" : value->key;
    size_t index = 0;
    while (index < COUNT_OF(KINDS) && strcmp(key, KEYS[index]) != 0)
        index++;
    Expr expr;
    int64_t bits = 0;
    if (index < COUNT_OF(KINDS)) {
        step->kind = KINDS[index];
        if (!manifest_expr(manifest, value, &expr))
            return false;
    } else {
        if (!read_fixed(node, step, &bits, error))
            return false;
        expr = expr_constant(manifest->arena, bits);
    }
    PUSH(manifest->arena, &step->values, expr);
    return true;
}
