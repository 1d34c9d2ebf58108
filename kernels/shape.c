#include "kernels/shape.h"

#include "base/formats/number.h"
#include "kernels/capture.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_spelling(const Choice *choice, const char *text) {
    return strcasecmp(text, choice->name) == 0 ||
           (choice->spellings && text_among_any_case(text, choice->spellings));
}

// "torch.half" and "jnp.bfloat16" name the same types as "half" and "bfloat16".
static const char *without_module(const char *text) {
    static const char *const MODULES[] = {"torch.", "np.", "numpy.", "jnp.", "tl."};
    for (size_t i = 0; i < COUNT_OF(MODULES); i++) {
        if (strncasecmp(text, MODULES[i], strlen(MODULES[i])) == 0)
            return text + strlen(MODULES[i]);
    }
    return text;
}

bool field_is_size(const Field *field) {
    return !field->choices && field->kind == FIELD_SIZE;
}

float field_real(int64_t value) {
    uint32_t bits = (uint32_t)value;
    float real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

int64_t field_from_real(float real) {
    uint32_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static bool parse_real(const char *text, int64_t *value, Error *error) {
    double real = 0;
    if (!number_real(text, &real, error))
        return false;
    if (real != 0 && (real < FLT_MIN || real > FLT_MAX))
        return FAIL(error, STATUS_BAD_INPUT, "must be 0, or positive and within f32, not %s", text);
    *value = field_from_real((float)fabs(real));
    return true;
}

// The shortest that reads back as the same.
static const char *format_real(Arena *arena, float real) {
    const char *text = NULL;
    for (int digits = FLT_DIG; !text || strtof(text, NULL) != real; digits++)
        text = arena_printf(arena, "%.*g", digits, real);
    return text;
}

bool field_parse(const Field *field, const char *text, int64_t *value, Error *error) {
    if (field->unlimited && strcasecmp(text, "none") == 0) {
        *value = field->fallback;
        return true;
    }
    if (field->kind == FIELD_REAL)
        return parse_real(text, value, error);
    if (!field->choices) {
        int least = field_is_size(field);
        return number_integer(text, value, error) &&
               (*value >= least || FAIL(error, STATUS_BAD_INPUT, "must be %d or more%s, not %s",
                                        least, field->unlimited ? ", or none" : "", text));
    }
    for (size_t i = 0; i < field->choice_count; i++) {
        if (is_spelling(&field->choices[i], without_module(text))) {
            *value = (int64_t)i;
            return true;
        }
    }
    Arena arena = {0};
    Text names = {.arena = &arena};
    for (size_t i = 0; i < field->choice_count; i++) {
        text_separate(&names, ", ");
        text_printf(&names, "%s", field->choices[i].name);
    }
    error_set(error, STATUS_BAD_INPUT, "unknown %s '%s'; expected one of: %s", field->name, text,
              text_string(&names));
    arena_free(&arena);
    return false;
}

const char *field_format(Arena *arena, const Field *field, int64_t value) {
    if (field->kind == FIELD_REAL)
        return format_real(arena, field_real(value));
    return field->choices ? field->choices[value].name : arena_printf(arena, "%" PRId64, value);
}

int64_t shape_fallback(const Operation *op, const Shape *shape, size_t index) {
    const Field *field = &op->fields[index];
    return field->follows ? shape->field[operation_field(op, field->follows)] : field->fallback;
}

static const char *format(Arena *arena, const Operation *op, const Shape *shape, bool everything) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        if (everything || field->required || shape->field[i] != shape_fallback(op, shape, i)) {
            text_separate(&text, " ");
            text_printf(&text, "%s=%s", field->name, field_format(arena, field, shape->field[i]));
        }
    }
    return text_string(&text);
}

const char *shape_key(Arena *arena, const Operation *op, const Shape *shape) {
    return format(arena, op, shape, true);
}

const char *shape_describe(Arena *arena, const Operation *op, const Shape *shape) {
    return op->capture ? capture_describe(arena, op, shape) : format(arena, op, shape, false);
}

static bool parse_fields(const Operation *op, char *rest, Shape *shape, Error *error) {
    bool given[MAX_FIELDS] = {0};
    for (char *value = strsep(&rest, " "); value; value = strsep(&rest, " ")) {
        const char *name = strsep(&value, "=");
        int index = operation_field(op, name);
        if (index < 0 || !value || given[index])
            return FAIL(error, STATUS_BAD_INPUT, "unexpected '%s' in a %s shape", name, op->name);
        if (!field_parse(&op->fields[index], value, &shape->field[index], error)) {
            error_prefix(error, "%s: ", name);
            return false;
        }
        given[index] = true;
    }
    for (size_t i = 0; i < op->field_count; i++) {
        if (!given[i] && op->fields[i].required)
            return FAIL(error, STATUS_BAD_INPUT, "the shape lacks '%s'", op->fields[i].name);
        if (!given[i])
            shape->field[i] = shape_fallback(op, shape, i);
    }
    return true;
}

bool shape_parse(const Operation *op, const char *text, Shape *shape, Error *error) {
    Arena arena = {0};
    *shape = (Shape){0};
    bool ok = parse_fields(op, arena_strdup(&arena, text), shape, error);
    arena_free(&arena);
    return ok && op->validate(shape, error);
}

int shape_compare(const void *a, const void *b) {
    const Shape *left = a;
    const Shape *right = b;
    for (size_t i = 0; i < MAX_FIELDS; i++) {
        if (left->field[i] != right->field[i])
            return left->field[i] < right->field[i] ? -1 : 1;
    }
    return 0;
}

Shape shape_form(const Operation *op, const Shape *shape) {
    Shape form = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].choices)
            form.field[i] = shape->field[i];
    }
    return form;
}

double shape_distance(const Operation *op, const Shape *a, const Shape *b) {
    double distance = 0;
    for (size_t i = 0; i < op->field_count; i++) {
        if (a->field[i] == b->field[i] || op->fields[i].kind != FIELD_SIZE)
            continue;
        if (op->fields[i].choices || op->capture)
            return INFINITY;
        distance += fabs(log((double)a->field[i] / (double)b->field[i]));
    }
    return distance;
}

int64_t shape_operand_bytes(const Operation *op, const Shape *shape, size_t operand) {
    Extent extent = op->extent(shape, operand);
    return extent.elements * (int64_t)dtype_size(extent.dtype);
}

double shape_memory(const Operation *op, const Shape *shape) {
    double bytes = 0;
    for (size_t i = 0; i < op->operand_count; i++)
        bytes += (double)shape_operand_bytes(op, shape, i);
    return bytes;
}

double shape_bytes(const Operation *op, const Shape *shape) {
    return op->bytes ? op->bytes(shape) : shape_memory(op, shape);
}

static const double FLOPS_PER_BYTE = 200;

double shape_cost(const Operation *op, const Shape *shape) {
    return op->flops(shape) / FLOPS_PER_BYTE + shape_bytes(op, shape);
}

double shape_roofline(const Operation *op, const Shape *shape) {
    return fmax(op->flops(shape) / FLOPS_PER_BYTE, shape_bytes(op, shape));
}
