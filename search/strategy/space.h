// A space of parameter settings, which may be far too large to list.
#pragma once

#include "base/arena.h"

#include <stdint.h>

enum {
    MAX_AXES = 32
};

typedef struct {
    const char *name;
    const int64_t *values; // ascending and distinct
    size_t count;
} Axis;

// An index into each axis's values. The rest are zero, so points compare as bytes.
typedef struct {
    uint16_t index[MAX_AXES];
} Point;

typedef struct {
    const Axis *axes; // there may be none: the space is then one point
    size_t axis_count;

    // Which points belong: those that are listed, if `listed` is not NULL; else those that
    // `allows` (a pure function that takes about a microsecond) says yes to.
    const Point *listed;
    size_t listed_count;
    bool (*allows)(void *context, const Point *point);
    void *context;

    // The axes are choices of methods, with no order among their values. Index 0 leaves a thing as
    // it is, most other values change little, and a few ruin the time. The earlier axes and values
    // promise more. The model then works outwards from the point of zeros; see model/centred.h.
    bool centred;
} Space;

// How many points belong. Beyond a few million combinations it is an estimate from a seeded sample.
double space_size(const Space *space, bool *exact);

// The product of the axes' sizes, whether the points belong or not.
double space_combinations(const Space *space);

// How many bytes of a point tell it from the space's others.
size_t space_key_size(const Space *space);
