#include "objectives/import/binning.h"

#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/bands.h"
#include "objectives/import/grid.h"
#include "objectives/shape_set.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

// A family's largest shape, such as a full step, stays single if it has this share of the work. No
// other does, since it would come and go from one sample to the next.
static const double HEAVY_SHARE = 0.2;

// The weight of sizes that were not seen, as a share of their family's calls.
static const double UNSEEN_SHARE = 0.001;

// What is kept or dropped as a whole: a group of bands.h that has ranges, or a single shape.
typedef struct {
    Shape key;
    LIST(const WeightedShape *) seen;
    ImportedRows given; // the ranges of a table
    bool binned;
    double calls; // of `seen`
    double work;  // of both
} Unit;

typedef LIST(Unit *) Units;

// The rows of one unit while they are made.
typedef struct {
    Arena *arena;
    const Calls *calls;
    const Unit *unit;
    const Padding *padding;
    bool exact;
    Map by_box;
    LIST(ImportedRow *) bins; // these overlap only in prefill
    ImportedRows rows;        // all the others
} Binner;

static bool has_ranges(const Unit *unit) {
    return unit->binned || unit->given.count > 0;
}

static Unit *unit_of(Map *by_key, Units *units, Shape key) {
    Unit *unit = map_get(by_key, &key, sizeof key);
    if (!unit) {
        unit = NEW(by_key->arena, Unit);
        unit->key = key;
        map_put(by_key, &key, sizeof key, unit);
        PUSH(by_key->arena, units, unit);
    }
    return unit;
}

static void add_seen(Arena *arena, const Operation *op, Unit *unit, const WeightedShape *entry) {
    PUSH(arena, &unit->seen, entry);
    unit->calls += entry->weight;
    unit->work += calls_work(op, entry);
}

static Units find_units(Arena *arena, const Calls *calls, const Histogram *histogram,
                        size_t few_sizes) {
    const Operation *op = calls->op;
    Map by_key = {.arena = arena};
    Units groups = {0};
    for (size_t i = 0; i < histogram->shapes.count; i++) {
        const WeightedShape *entry = histogram->shapes.items[i];
        add_seen(arena, op, unit_of(&by_key, &groups, bands_group(op, &entry->shape)), entry);
    }
    for (size_t i = 0; i < calls->ranges.count; i++) {
        const ImportedRow *row = &calls->ranges.items[i];
        Unit *group = unit_of(&by_key, &groups, bands_group(op, &row->range.box.to));
        PUSH(arena, &group->given, *row);
        group->work += row->work;
    }
    Units units = {0};
    for (size_t i = 0; i < groups.count; i++) {
        Unit *group = groups.items[i];
        group->binned = group->seen.count > few_sizes;
        if (has_ranges(group)) {
            PUSH(arena, &units, group);
            continue;
        }
        for (size_t j = 0; j < group->seen.count; j++) {
            const WeightedShape *entry = group->seen.items[j];
            add_seen(arena, op, unit_of(&by_key, &units, entry->shape), entry);
        }
    }
    return units;
}

static ImportedRow make_row(Box box, double weight, double work) {
    return (ImportedRow){{box, DISTRIBUTION_LOG, weight, .file = ""}, work};
}

static Box seen_extent(const Unit *unit) {
    Box extent = entry_box(unit->seen.items[0]);
    for (size_t i = 1; i < unit->seen.count; i++) {
        Box box = entry_box(unit->seen.items[i]);
        extent = box_around(&extent, &box);
    }
    return extent;
}

static int64_t bin_top(int64_t size) {
    int64_t top = size == 1 ? 1 : 4;
    while (top < size)
        top *= 2;
    return top;
}

// A size stays exact if it is padded, or if it is the same in all of `extent`. One that is too
// large for a range is rounded onto the grid, and then the result is false.
static bool find_bin(const Binner *binner, const Box *extent, const Shape *shape, Box *bin) {
    const Operation *op = binner->calls->op;
    int padded = padding_field(op, shape);
    bool in_reach = true;
    *bin = (Box){*shape, *shape};
    for (size_t i = 0; i < op->field_count; i++) {
        int64_t size = shape->field[i];
        int64_t exact_up_to = (int)i == padded ? padding_largest(binner->padding) : 0;
        bool constant = binner->exact && extent->from.field[i] == extent->to.field[i];
        if (!op->fields[i].varies || constant || size == 1 || size <= exact_up_to)
            continue;
        if (size > RANGE_MAX_SIZE) {
            bin->from.field[i] = bin->to.field[i] = grid_size(size);
            in_reach = false;
            continue;
        }
        int64_t top = bin_top(size);
        int64_t below = top == 4 ? 1 : top / 2;
        bin->from.field[i] = 1 + (below > exact_up_to ? below : exact_up_to);
        bin->to.field[i] = top;
    }
    return in_reach;
}

// A call with equal lengths gets the diagonal of its box.
static void add_to_bin(Binner *binner, Box box, const WeightedShape *entry, double work) {
    const Operation *op = binner->calls->op;
    const int64_t *size = entry->shape.field;
    bool equal_lengths = is_attention(op) && size[ATTENTION_Q_LEN] == size[ATTENTION_KV_LEN];
    range_trim(op, &(Range){.equal_lengths = equal_lengths}, &box);
    struct {
        Box box;
        int64_t equal_lengths;
    } key = {box, equal_lengths && box.from.field[ATTENTION_Q_LEN] < box.to.field[ATTENTION_Q_LEN]};
    ImportedRow *bin = map_get(&binner->by_box, &key, sizeof key);
    if (!bin) {
        bin = NEW(binner->arena, ImportedRow);
        *bin = make_row(box, 0, 0);
        bin->range.equal_lengths = key.equal_lengths;
        map_put(&binner->by_box, &key, sizeof key, bin);
        PUSH(binner->arena, &binner->bins, bin);
    }
    bin->range.weight += entry->weight;
    bin->work += work;
}

// Adds a light row for all of the box, unless the bins fill it.
static void fill_box(Binner *binner, Box box) {
    double filled = 0;
    for (size_t i = 0; i < binner->bins.count; i++) {
        const Box *bin = &binner->bins.items[i]->range.box;
        if (box_overlaps(bin, &box))
            filled += box_count(bin);
    }
    if (filled < box_count(&box))
        PUSH(binner->arena, &binner->rows,
             make_row(box, fmax(UNSEEN_SHARE * binner->unit->calls, DBL_MIN), 0));
}

// A server sends every size between the smallest and the largest. Prefill is left as it was seen,
// since its two lengths go together and most of the box around them never occurs.
static void fill_holes(Binner *binner, Box span) {
    const Padding *padding = binner->padding;
    int field = padding_field(binner->calls->op, &span.to);
    if (field < 0)
        return;
    for (size_t i = 0; i < padding->count; i++) {
        Box slice = span;
        slice.from.field[field] = slice.to.field[field] = padding->items[i];
        if (box_overlaps(&slice, &span))
            fill_box(binner, slice);
    }
    if (span.from.field[field] <= padding_largest(padding))
        span.from.field[field] = padding_largest(padding) + 1;
    if (span.from.field[field] <= span.to.field[field])
        fill_box(binner, span);
}

static void bin_seen(Binner *binner) {
    const Operation *op = binner->calls->op;
    const Unit *unit = binner->unit;
    Box extent = seen_extent(unit);
    Box span = {0};
    bool spanned = false;
    for (size_t i = 0; i < unit->seen.count; i++) {
        const WeightedShape *entry = unit->seen.items[i];
        double work = calls_work(op, entry);
        Box bin;
        if (!find_bin(binner, &extent, &entry->shape, &bin)) {
            add_to_bin(binner, bin, entry, work);
            continue;
        }
        span = spanned ? box_around(&span, &bin) : bin;
        spanned = true;
        bool largest = binner->exact && shape_compare(&entry->shape, &extent.to) == 0;
        if (largest && work >= HEAVY_SHARE * unit->work && box_count(&bin) > 1)
            PUSH(binner->arena, &binner->rows, make_row(entry_box(entry), entry->weight, work));
        else
            add_to_bin(binner, bin, entry, work);
    }
    if (spanned)
        fill_holes(binner, span);
    for (size_t i = 0; i < binner->bins.count; i++)
        PUSH(binner->arena, &binner->rows, *binner->bins.items[i]);
}

static ImportedRows unit_rows(Arena *arena, const Calls *calls, const Unit *unit, bool exact) {
    Binner binner = {arena, calls, unit, calls_padding(calls, &unit->key), exact, {.arena = arena}};
    if (unit->binned)
        bin_seen(&binner);
    for (size_t i = 0; !unit->binned && i < unit->seen.count; i++) {
        const WeightedShape *entry = unit->seen.items[i];
        PUSH(arena, &binner.rows,
             make_row(entry_box(entry), entry->weight, calls_work(calls->op, entry)));
    }
    for (size_t i = 0; i < unit->given.count; i++)
        PUSH(arena, &binner.rows, unit->given.items[i]);
    return binner.rows;
}

// The workload that an objective with these rows has. False if it would pass a limit.
static bool cut_rows(Arena *arena, const ImportedRows *rows, Workload *workload) {
    Arena scratch = {0};
    Error ignored = {0};
    ShapeSet set = {workload->op, {.arena = &scratch}};
    bool ok = true;
    for (size_t i = 0; ok && i < rows->count; i++)
        ok = shape_set_add_range(&set, &rows->items[i].range, &ignored);
    ok = ok && shape_set_finish(arena, &set, workload, &ignored);
    error_clear(&ignored);
    arena_free(&scratch);
    return ok;
}

// Appends the unit's rows if they make no more than `room` shapes, and says how many they make.
static bool keep_unit(Arena *arena, const Calls *calls, const Unit *unit, bool exact, size_t room,
                      ImportedRows *kept, size_t *shapes) {
    Arena scratch = {0};
    ImportedRows rows = unit_rows(&scratch, calls, unit, exact);
    Workload workload = {calls->op};
    bool valid = cut_rows(&scratch, &rows, &workload);
    *shapes = valid ? workload.shapes.count : rows.count;
    bool fits = valid && *shapes <= room;
    for (size_t i = 0; fits && i < rows.count; i++)
        PUSH(arena, kept, rows.items[i]);
    arena_free(&scratch);
    return fits;
}

static int by_falling_work(const void *a, const void *b) {
    const Unit *left = *(Unit *const *)a;
    const Unit *right = *(Unit *const *)b;
    if (left->work != right->work)
        return left->work > right->work ? -1 : 1;
    return shape_compare(&left->key, &right->key);
}

// Each family reads as a histogram, from its smallest sizes to its largest and then those not seen.
static int by_family(const void *a, const void *b, void *op) {
    const ImportedRow *left = a;
    const ImportedRow *right = b;
    Shape left_group = bands_group(op, &left->range.box.to);
    Shape right_group = bands_group(op, &right->range.box.to);
    int order = shape_compare(&left_group, &right_group);
    if (order == 0)
        order = (left->work == 0) - (right->work == 0);
    if (order == 0)
        order = shape_compare(&left->range.box.from, &right->range.box.from);
    if (order == 0)
        order = shape_compare(&left->range.box.to, &right->range.box.to);
    return order != 0 ? order : right->range.equal_lengths - left->range.equal_lengths;
}

static bool keep_heaviest(Arena *arena, const Calls *calls, const Units *units, bool exact,
                          size_t max_shapes, Import *import) {
    size_t room = max_shapes;
    size_t dropped_shapes = 0;
    size_t ranged = 0;
    size_t dropped_ranged = 0;
    double kept_work = 0;
    double dropped_work = 0;
    for (size_t i = 0; i < units->count; i++) {
        const Unit *unit = units->items[i];
        size_t shapes = 0;
        ranged += has_ranges(unit);
        if (keep_unit(arena, calls, unit, exact, room, &import->rows, &shapes)) {
            room -= shapes;
            kept_work += unit->work;
            continue;
        }
        if (has_ranges(unit) && ranged == 1) {
            import->shortfall = arena_printf(
                arena, "the ranges of the heaviest family %s, so single shapes are written instead",
                shapes > room
                    ? arena_printf(arena, "need --max-shapes %zu", max_shapes - room + shapes)
                    : "would be too large");
            return false;
        }
        dropped_shapes += shapes;
        dropped_ranged += has_ranges(unit);
        dropped_work += unit->work;
    }
    qsort_r(import->rows.items, import->rows.count, sizeof(ImportedRow), by_family,
            (void *)calls->op);
    import->workload = (Workload){calls->op};
    if (!cut_rows(arena, &import->rows, &import->workload))
        return false;
    import->distinct = import->workload.shapes.count + dropped_shapes;
    import->covered = kept_work / (kept_work + dropped_work);
    if (dropped_ranged > 0)
        import->shortfall = arena_printf(
            arena, "%zu of the %zu families with ranges %s left out; all need --max-shapes %zu",
            dropped_ranged, ranged, dropped_ranged == 1 ? "is" : "are", import->distinct);
    return true;
}

bool binning_finish(Arena *arena, const Calls *calls, const Binning *binning, Import *import) {
    bool exact = !binning->on_grid && !calls->exact.overflowed;
    Arena scratch = {0};
    Units units = exact ? find_units(&scratch, calls, &calls->exact, binning->few_sizes)
                        : find_units(&scratch, calls, &calls->rounded, 0);
    bool ranged = false;
    for (size_t i = 0; i < units.count; i++)
        ranged |= has_ranges(units.items[i]);
    if (ranged) {
        qsort(units.items, units.count, sizeof(Unit *), by_falling_work);
        ranged = keep_heaviest(arena, calls, &units, exact, binning->max_shapes, import);
    }
    arena_free(&scratch);
    return ranged;
}
