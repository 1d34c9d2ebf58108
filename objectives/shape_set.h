// Collects shapes and ranges for a workload: expands lists, and adds up the weights of repeats.
#pragma once

#include "base/map.h"
#include "objectives/objective.h"
#include "objectives/range.h"

enum {
    SHAPE_SET_MAX_SHAPES = 100000, // a range counts as one
    SHAPE_SET_MAX_ADDED = 1000000, // counting repeats
};

// The values that one field takes. There are none if the field was not given.
typedef struct {
    const int64_t *items;
    size_t count;
    const int64_t *lows; // if not NULL, each item ends a range that starts at its counterpart here
} FieldValues;

// Stands for the cross product of its fields' values, each shape or range with the full weight.
typedef struct {
    FieldValues fields[MAX_FIELDS];
    double weight;
    const char *file;
    int line;
    Distribution distribution;
} Pattern;

// Starts as {op, {.arena = scratch}}.
typedef struct {
    const Operation *op;
    Map by_shape;
    LIST(WeightedShape *) shapes;
    Map by_range;
    LIST(Range *) ranges;
    size_t added;
    double total_weight;
    const char *warning; // about the table that was read, without its path; may be NULL
} ShapeSet;

// A pattern's weight must pass this. STATUS_BAD_INPUT, without a place.
bool shape_set_check_weight(double weight, Error *error);

// A field without values takes its fallback, unless it is required. Validates every shape. Errors
// are STATUS_BAD_INPUT, at the pattern's file and line.
bool shape_set_add(ShapeSet *set, const Pattern *pattern, Error *error);

// The same for one range, or for one shape if the box holds no more.
bool shape_set_add_range(ShapeSet *set, const Range *range, Error *error);

// Cuts the ranges into bands, and sets the workload's shapes, sorted, in an arena that may outlive
// the set's. Errors are those of bands_cut.
bool shape_set_finish(Arena *arena, const ShapeSet *set, Workload *workload, Error *error);
