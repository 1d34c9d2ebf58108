#include "objectives/shape_set.h"

#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/bands.h"

#include <math.h>
#include <stdlib.h>

bool shape_set_check_weight(double weight, Error *error) {
    return weight > 0 ||
           FAIL(error, STATUS_BAD_INPUT,
                "must be more than 0, not %g; remove a shape that is never called", weight);
}

static bool count_shapes(const Operation *op, const Pattern *pattern, size_t *count, Error *error) {
    double product = 1;
    for (size_t i = 0; i < op->field_count; i++) {
        const char *name = op->fields[i].name;
        if (pattern->fields[i].count > 0)
            product *= (double)pattern->fields[i].count;
        else if (op->fields[i].required)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: is missing; give it for this shape, or at the top of the objective "
                        "for all",
                        name);
    }
    if (product > SHAPE_SET_MAX_SHAPES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "shapes: the lists multiply to %.0f shapes, and the limit is %d; shorten them",
                    product, SHAPE_SET_MAX_SHAPES);
    *count = (size_t)product;
    return true;
}

static Range nth_range(const Operation *op, const Pattern *pattern, size_t index) {
    Box box = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        const FieldValues *values = &pattern->fields[i];
        box.from.field[i] = box.to.field[i] = shape_fallback(op, &box.to, i);
        if (values->count > 0) {
            size_t which = index % values->count;
            box.to.field[i] = values->items[which];
            box.from.field[i] = values->lows ? values->lows[which] : values->items[which];
            index /= values->count;
        }
    }
    bool equal_lengths = is_attention(op) && box.to.field[ATTENTION_KV_LEN] == RANGE_AS_Q_LEN;
    if (equal_lengths) {
        box.from.field[ATTENTION_KV_LEN] = box.from.field[ATTENTION_Q_LEN];
        box.to.field[ATTENTION_KV_LEN] = box.to.field[ATTENTION_Q_LEN];
    }
    return (Range){box,           pattern->distribution, pattern->weight,
                   pattern->file, pattern->line,         equal_lengths};
}

static bool check_new(const ShapeSet *set, const Box *box, Error *error) {
    if (set->shapes.count + set->ranges.count == SHAPE_SET_MAX_SHAPES)
        return FAIL(error, STATUS_BAD_INPUT,
                    "shapes: more than the limit of %d distinct shapes; keep those that do "
                    "most of the work",
                    SHAPE_SET_MAX_SHAPES);
    if (set->op->validate(&box->to, error) && set->op->validate(&box->from, error))
        return true;
    error_prefix(error, "%s: ", box_describe(set->by_shape.arena, set->op, box));
    return false;
}

static bool add_shape(ShapeSet *set, const Range *single, Error *error) {
    Arena *scratch = set->by_shape.arena;
    const Shape *shape = &single->box.to;
    WeightedShape *entry = map_get(&set->by_shape, shape, sizeof *shape);
    if (!entry) {
        if (!check_new(set, &single->box, error))
            return false;
        entry = NEW(scratch, WeightedShape);
        *entry = (WeightedShape){*shape, 0, single->file, single->line};
        map_put(&set->by_shape, shape, sizeof *shape, entry);
        PUSH(scratch, &set->shapes, entry);
    }
    entry->weight += single->weight;
    return true;
}

static bool add_range(ShapeSet *set, const Range *range, Error *error) {
    Arena *scratch = set->by_range.arena = set->by_shape.arena;
    struct {
        Box box;
        int64_t distribution;
        int64_t equal_lengths;
    } key = {range->box, range->distribution, range->equal_lengths};
    Range *entry = map_get(&set->by_range, &key, sizeof key);
    if (entry) {
        entry->weight += range->weight;
        return true;
    }
    if (!check_new(set, &range->box, error))
        return false;
    entry = arena_copy(scratch, range, sizeof *range);
    map_put(&set->by_range, &key, sizeof key, entry);
    PUSH(scratch, &set->ranges, entry);
    return true;
}

static bool add_box(ShapeSet *set, const Range *range, Error *error) {
    bool single = shape_compare(&range->box.from, &range->box.to) == 0;
    if (!(single ? add_shape : add_range)(set, range, error))
        return false;
    set->total_weight += range->weight;
    return isfinite(set->total_weight) ||
           FAIL(error, STATUS_BAD_INPUT,
                "weight: the sum of the weights overflows; scale them down");
}

static bool add_pattern(ShapeSet *set, const Pattern *pattern, Error *error) {
    size_t count = 0;
    if (!count_shapes(set->op, pattern, &count, error))
        return false;
    set->added += count;
    if (set->added > SHAPE_SET_MAX_ADDED)
        return FAIL(error, STATUS_BAD_INPUT,
                    "shapes: more than the limit of %d shapes, counting repeats; write each once, "
                    "with a weight",
                    SHAPE_SET_MAX_ADDED);
    for (size_t i = 0; i < count; i++) {
        Range range = nth_range(set->op, pattern, i);
        if (!add_box(set, &range, error))
            return false;
    }
    return true;
}

bool shape_set_add(ShapeSet *set, const Pattern *pattern, Error *error) {
    if (add_pattern(set, pattern, error))
        return true;
    error_prefix(error, "%s:%d: ", pattern->file, pattern->line);
    return false;
}

bool shape_set_add_range(ShapeSet *set, const Range *range, Error *error) {
    if (add_box(set, range, error))
        return true;
    error_prefix(error, "%s:%d: ", range->file, range->line);
    return false;
}

bool shape_set_finish(Arena *arena, const ShapeSet *set, Workload *workload, Error *error) {
    Bands bands = {0};
    if (!bands_cut(set->by_shape.arena, set->op, set->ranges.items, set->ranges.count, &bands,
                   error))
        return false;
    size_t count = bands.count + set->shapes.count;
    WeightedShape *shapes = NEW_ARRAY(arena, WeightedShape, count);
    for (size_t i = 0; i < bands.count; i++)
        shapes[i] = bands.items[i];
    qsort(shapes, bands.count, sizeof *shapes, shape_compare);
    workload->shapes.count = bands.count;
    for (size_t i = 0; i < set->shapes.count; i++) {
        const WeightedShape *entry = set->shapes.items[i];
        WeightedShape *anchor = bsearch(entry, shapes, bands.count, sizeof *shapes, shape_compare);
        if (anchor)
            anchor->weight += entry->weight;
        else
            shapes[workload->shapes.count++] = *entry;
    }
    qsort(shapes, workload->shapes.count, sizeof *shapes, shape_compare);
    workload->shapes.items = shapes;
    workload->shapes.capacity = count;
    return true;
}
