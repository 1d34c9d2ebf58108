#include "kernels/candidate/fixed_sizes.h"

#include "kernels/candidate/pass_flags.h"
#include "kernels/shape.h"

#include <inttypes.h>
#include <string.h>

const char *fixed_sizes_text(Arena *arena, const Kernel *kernel, const Shape *shape) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < kernel->op->field_count; i++) {
        if (!(kernel->constants >> i & 1))
            continue;
        text_separate(&text, ",");
        text_printf(&text, "%s:%" PRId64, kernel->op->fields[i].name, shape->field[i]);
    }
    return text.data;
}

static bool parse_size(const Operation *op, char *pair, Shape *sizes, Error *error) {
    const char *name = strsep(&pair, ":");
    int index = operation_field(op, name);
    if (!pair || index < 0 || !field_is_size(&op->fields[index]) || sizes->field[index] != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected distinct sizes of %s as NAME:value, separated by commas", op->name);
    return field_parse(&op->fields[index], pair, &sizes->field[index], error);
}

bool fixed_sizes_parse(const Operation *op, const char *text, Shape *sizes, Error *error) {
    Arena scratch = {0};
    char *rest = arena_strdup(&scratch, text);
    bool ok = true;
    *sizes = (Shape){0};
    while (ok && rest)
        ok = parse_size(op, strsep(&rest, ","), sizes, error);
    arena_free(&scratch);
    if (!ok)
        error_prefix(error, CONSTANTS_FLAG "=%s: ", text);
    return ok;
}

bool candidate_fixed_sizes(const Candidate *candidate, Shape *sizes) {
    if (sizes)
        *sizes = (Shape){0};
    for (size_t i = 0; i < candidate->flags.count; i++) {
        const Setting *flag = &candidate->flags.items[i];
        if (strcmp(flag->name, CONSTANTS_FLAG) != 0)
            continue;
        Error impossible = {
            0}; // the value is fixed_sizes_text's, or candidate_parse has checked it
        if (sizes)
            fixed_sizes_parse(candidate->kernel->op, flag->value, sizes, &impossible);
        error_clear(&impossible);
        return true;
    }
    return false;
}

bool candidate_needs_twin(const Candidate *candidate) {
    return candidate_fixed_sizes(candidate, NULL) || pass_flags_guarded(candidate);
}

static Shape with_sizes(const Shape *shape, const Shape *sizes) {
    Shape changed = *shape;
    for (size_t i = 0; i < MAX_FIELDS; i++) {
        if (sizes->field[i] != 0)
            changed.field[i] = sizes->field[i];
    }
    return changed;
}

bool fixed_sizes_match(const Candidate *candidate, const Shape *shape) {
    Shape sizes;
    if (!candidate_fixed_sizes(candidate, &sizes))
        return true;
    Shape fixed = with_sizes(shape, &sizes);
    return shape_compare(&fixed, shape) == 0;
}

// Fixed sizes may be large, and a relative must not need far more memory than the tuned shape.
static bool is_checkable(const Operation *op, const Shape *relative, const Shape *shape) {
    static const double SPARE_BYTES = 1 << 30;
    Error invalid = {0};
    bool valid = op->validate(relative, &invalid);
    error_clear(&invalid);
    return valid && shape_memory(op, relative) <= shape_memory(op, shape) + SPARE_BYTES;
}

size_t fixed_sizes_ragged(const Candidate *candidate, const Shape *shape,
                          Shape relatives[MAX_RAGGED]) {
    const Operation *op = candidate->kernel->op;
    size_t count = op->ragged(shape, relatives);
    Shape sizes;
    uint32_t guarded = pass_flags_guarded_sizes(candidate);
    if (!candidate_fixed_sizes(candidate, &sizes) && guarded == 0)
        return count;
    for (size_t i = 0; i < op->field_count; i++) {
        if (guarded >> i & 1)
            sizes.field[i] = shape->field[i];
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Shape relative = with_sizes(&relatives[i], &sizes);
        bool repeated = false;
        for (size_t j = 0; j < kept; j++)
            repeated |= shape_compare(&relatives[j], &relative) == 0;
        if (!repeated && is_checkable(op, &relative, shape))
            relatives[kept++] = relative;
    }
    return kept;
}

double fixed_sizes_ragged_calls(const Candidate *candidate, const Shape *shape) {
    const Operation *op = candidate->kernel->op;
    Shape relatives[MAX_RAGGED];
    double cost = 0;
    for (size_t i = fixed_sizes_ragged(candidate, shape, relatives); i-- > 0;)
        cost += shape_cost(op, &relatives[i]);
    return cost / shape_cost(op, shape);
}
