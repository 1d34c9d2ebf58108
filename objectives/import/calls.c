#include "objectives/import/calls.h"

#include "kernels/shape.h"
#include "objectives/bands.h"
#include "objectives/import/grid.h"

#include <math.h>
#include <stdlib.h>

// About the ratio of an H100's 16-bit arithmetic to its memory bandwidth.
static const double FLOPS_PER_BYTE = 300;

// Keeps a share that is neither none nor all from being printed as one of those.
static const double LEAST_SHARE = 1e-12;

typedef struct {
    WeightedShape entry;
    double work;
} Ranked;

double calls_work(const Operation *op, const WeightedShape *entry) {
    const Shape *shape = &entry->shape;
    return entry->weight * fmax(op->flops(shape), FLOPS_PER_BYTE * shape_bytes(op, shape));
}

Calls calls_start(Arena *scratch, const Operation *op, const Padding *padding) {
    return (Calls){op, padding, .unpadded.arena = scratch, .exact.by_shape.arena = scratch,
                   .rounded.by_shape.arena = scratch};
}

static void histogram_add(Histogram *histogram, const Shape *shape, double count) {
    WeightedShape *entry = map_get(&histogram->by_shape, shape, sizeof *shape);
    if (!entry && histogram->shapes.count == CALLS_MAX_SHAPES) {
        histogram->overflowed = true;
        return;
    }
    if (!entry) {
        Arena *arena = histogram->by_shape.arena;
        entry = NEW(arena, WeightedShape);
        entry->shape = *shape;
        map_put(&histogram->by_shape, shape, sizeof *shape, entry);
        PUSH(arena, &histogram->shapes, entry);
    }
    entry->weight += count;
}

static bool add_work(Calls *calls, double work, Error *error) {
    calls->work += work;
    return isfinite(calls->work) ||
           FAIL(error, STATUS_BAD_INPUT, "the sum of the work overflows; scale the weights down");
}

const Padding *calls_padding(const Calls *calls, const Shape *shape) {
    static const Padding NONE = {0};
    Shape family = shape_family(calls->op, shape);
    return map_get(&calls->unpadded, &family, sizeof family) ? &NONE : calls->padding;
}

bool calls_add(Calls *calls, const Shape *shape, bool padded, double count, Error *error) {
    Shape exact = *shape;
    Shape family = shape_family(calls->op, shape);
    if (!padded)
        map_put(&calls->unpadded, &family, sizeof family, calls);
    int spared = padded ? padding_apply(calls->padding, calls->op, &exact) : -1;
    WeightedShape rounded = {grid_shape(calls->op, &exact, spared), count};
    histogram_add(&calls->exact, &exact, count);
    histogram_add(&calls->rounded, &rounded.shape, count);
    if (!add_work(calls, calls_work(calls->op, &rounded), error))
        return false;
    return !calls->rounded.overflowed ||
           FAIL(error, STATUS_BAD_INPUT,
                "more than the limit of %d distinct shapes, even on the grid; import a part",
                CALLS_MAX_SHAPES);
}

static bool find_work(const Operation *op, ImportedRow *row, Error *error) {
    Arena scratch = {0};
    Bands bands = {0};
    bool ok = bands_cut(&scratch, op, &(Range *){&row->range}, 1, &bands, error);
    for (size_t i = 0; i < bands.count; i++)
        row->work += calls_work(op, &bands.items[i]);
    arena_free(&scratch);
    return ok;
}

bool calls_add_range(Calls *calls, const Range *range, Error *error) {
    ImportedRow row = {*range};
    if (!find_work(calls->op, &row, error))
        return false;
    PUSH(calls->exact.by_shape.arena, &calls->ranges, row);
    return add_work(calls, row.work, error);
}

void calls_skip(Calls *calls, const Shape *shape, double count) {
    WeightedShape entry = {*shape, count};
    int spared = padding_apply(calls->padding, calls->op, &entry.shape);
    calls->skipped_work += calls_work(calls->op, &entry);
    entry.shape = grid_shape(calls->op, &entry.shape, spared);
    calls->skipped_work_on_grid += calls_work(calls->op, &entry);
}

void calls_skip_range(Calls *calls, const Range *range) {
    ImportedRow row = {*range};
    Error ignored = {0};
    if (find_work(calls->op, &row, &ignored)) {
        calls->skipped_work += row.work;
        calls->skipped_work_on_grid += row.work;
    } else {
        calls->unsized += range->weight;
    }
    error_clear(&ignored);
}

void calls_count_skipped(const Calls *calls, Import *import) {
    import->unsized = calls->unsized;
    import->hidden = calls->hidden;
    double skipped = import->rounded ? calls->skipped_work_on_grid : calls->skipped_work;
    if (skipped == 0)
        return;
    double kept = 0;
    for (size_t i = 0; i < import->rows.count; i++)
        kept += import->rows.items[i].work;
    double share = 1 / (1 + kept / import->covered / skipped);
    import->skipped = fmin(fmax(share, LEAST_SHARE), 1 - LEAST_SHARE);
    import->covered *= 1 - import->skipped;
}

static bool add_anchors(Calls *calls, Range *range, Error *error) {
    Arena scratch = {0};
    Bands bands = {0};
    bool ok = bands_cut(&scratch, calls->op, &range, 1, &bands, error);
    for (size_t i = 0; ok && i < bands.count; i++)
        ok = calls_add(calls, &bands.items[i].shape, true, bands.items[i].weight, error);
    arena_free(&scratch);
    return ok;
}

static int by_falling_work(const void *a, const void *b) {
    const Ranked *left = a;
    const Ranked *right = b;
    if (left->work != right->work)
        return left->work > right->work ? -1 : 1;
    return shape_compare(a, b);
}

static void keep_heaviest(Arena *arena, const Histogram *histogram, size_t max_shapes,
                          Import *import) {
    Workload *workload = &import->workload;
    size_t count = histogram->shapes.count;
    Ranked *ranked = NEW_ARRAY(histogram->by_shape.arena, Ranked, count);
    for (size_t i = 0; i < count; i++) {
        const WeightedShape *entry = histogram->shapes.items[i];
        ranked[i] = (Ranked){*entry, calls_work(workload->op, entry)};
    }
    qsort(ranked, count, sizeof *ranked, by_falling_work);
    double kept = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += ranked[i].work;
        if (i < max_shapes)
            kept = total;
    }
    size_t keep = count < max_shapes ? count : max_shapes;
    qsort(ranked, keep, sizeof *ranked, shape_compare);
    for (size_t i = 0; i < keep; i++) {
        const WeightedShape *entry = &ranked[i].entry;
        PUSH(arena, &workload->shapes, *entry);
        PUSH(arena, &import->rows,
             (ImportedRow){{entry_box(entry), .weight = entry->weight}, ranked[i].work});
    }
    import->distinct = count;
    import->covered = kept / total;
}

bool calls_finish(Arena *arena, Calls *calls, size_t max_shapes, bool force_grid, Import *import,
                  Error *error) {
    for (size_t i = 0; i < calls->ranges.count; i++) {
        if (!add_anchors(calls, &calls->ranges.items[i].range, error))
            return false;
    }
    size_t exact = calls->exact.shapes.count;
    bool grid_helps = exact > max_shapes && calls->rounded.shapes.count < exact;
    import->rounded = force_grid || grid_helps || calls->exact.overflowed;
    import->workload = (Workload){calls->op};
    import->rows = (ImportedRows){0};
    keep_heaviest(arena, import->rounded ? &calls->rounded : &calls->exact, max_shapes, import);
    return true;
}
