#include "kernels/box.h"

#include "kernels/shape.h"

#include <inttypes.h>
#include <math.h>

bool box_contains(const Box *box, const Shape *shape) {
    return box_overlaps(box, &(Box){*shape, *shape});
}

bool box_overlaps(const Box *a, const Box *b) {
    for (size_t i = 0; i < MAX_FIELDS; i++) {
        if (a->to.field[i] < b->from.field[i] || b->to.field[i] < a->from.field[i])
            return false;
    }
    return true;
}

Box box_around(const Box *a, const Box *b) {
    Box around = *a;
    for (size_t i = 0; i < MAX_FIELDS; i++) {
        if (b->from.field[i] < around.from.field[i])
            around.from.field[i] = b->from.field[i];
        if (b->to.field[i] > around.to.field[i])
            around.to.field[i] = b->to.field[i];
    }
    return around;
}

Shape box_diagonal(const Box *box, double share) {
    Shape shape = box->from;
    for (size_t i = 0; i < MAX_FIELDS; i++) {
        double from = (double)box->from.field[i];
        if (box->to.field[i] != box->from.field[i])
            shape.field[i] = llround(from * pow((double)box->to.field[i] / from, share));
    }
    return shape;
}

double box_count(const Box *box) {
    double count = 1;
    for (size_t i = 0; i < MAX_FIELDS; i++)
        count *= (double)(box->to.field[i] - box->from.field[i] + 1);
    return count;
}

// The size s has the part of the logarithmic scale from s to s + 1.
double box_log_volume(const Operation *op, const Box *box) {
    double volume = 1;
    for (size_t i = 0; i < op->field_count; i++) {
        int64_t from = box->from.field[i];
        if (op->fields[i].varies)
            volume *= log1p((double)(box->to.field[i] - from + 1) / (double)from);
    }
    return volume;
}

const char *box_describe(Arena *arena, const Operation *op, const Box *box) {
    if (op->capture)
        return shape_describe(arena, op, &box->to);
    Text text = {.arena = arena};
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        int64_t from = box->from.field[i];
        int64_t to = box->to.field[i];
        if (!field->required && from == to && to == shape_fallback(op, &box->to, i))
            continue;
        text_separate(&text, " ");
        text_printf(&text, "%s=", field->name);
        if (from != to)
            text_printf(&text, "%" PRId64 "..", from);
        text_printf(&text, "%s", field_format(arena, field, to));
    }
    return text_string(&text);
}

Shape shape_family(const Operation *op, const Shape *shape) {
    Shape family = *shape;
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].varies)
            family.field[i] = 0;
    }
    return family;
}
