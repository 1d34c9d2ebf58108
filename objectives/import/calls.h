// Counts calls by shape in bounded memory, and picks the shapes that do most of the work.
#pragma once

#include "base/map.h"
#include "objectives/import/import.h"

enum {
    CALLS_MAX_SHAPES = 100000
};

typedef struct {
    Map by_shape;
    LIST(WeightedShape *) shapes;
    bool overflowed; // there were more shapes than the limit, so the counts are incomplete
} Histogram;

typedef struct {
    const Operation *op;
    const Padding *padding;
    Map unpadded; // of families
    Histogram exact;
    Histogram rounded;
    ImportedRows ranges; // that a table gave as such
    double work;
    double skipped_work;
    double skipped_work_on_grid;
    double unsized; // skipped calls whose work is unknown
    bool hidden;    // there were calls that could not even be counted
} Calls;

Calls calls_start(Arena *scratch, const Operation *op, const Padding *padding);

// The shape must be valid. Unless it is `padded`, it keeps its sizes, and its family is binned as
// without padding. STATUS_BAD_INPUT, without a place, past the limit of shapes on the grid.
bool calls_add(Calls *calls, const Shape *shape, bool padded, double count, Error *error);

// The sizes that all calls of the shape's family were padded to; empty if some were not.
const Padding *calls_padding(const Calls *calls, const Shape *shape);

// The same for a valid range, which is neither padded nor rounded.
bool calls_add_range(Calls *calls, const Range *range, Error *error);

// Adds the work of calls that are not imported. The shape or range must be valid.
void calls_skip(Calls *calls, const Shape *shape, double count);
void calls_skip_range(Calls *calls, const Range *range);

// Sets the import's rows, workload, `distinct`, `rounded` and `covered`, to single shapes only. A
// range counts as the anchors of its bands. There must have been a call. Errors are calls_add's.
bool calls_finish(Arena *arena, Calls *calls, size_t max_shapes, bool force_grid, Import *import,
                  Error *error);

// Once the rows are chosen: lowers `covered` by the skipped work, and sets `skipped`, `unsized`
// and `hidden`.
void calls_count_skipped(const Calls *calls, Import *import);

// Weight times an estimate of the time: the FLOPs or the bytes, whichever takes a GPU longer.
double calls_work(const Operation *op, const WeightedShape *entry);
