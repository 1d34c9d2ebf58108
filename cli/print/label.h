// Short names for a workload's shapes and ranges, which need no escaping, and for long settings.
#pragma once

#include "search/analysis/ranges.h"

// Leaves out the choices that all of a workload's shapes share.
typedef struct {
    Arena *arena;
    const Operation *op;
    bool omitted[MAX_FIELDS];
} Labeller;

Labeller labeller_make(Arena *arena, const Workload *workload);

// "m=304 n=6144 k=4096" and "m=257..304 n=6144 k=4096".
const char *label_shape(const Labeller *labeller, const Shape *shape);
const char *label_box(const Labeller *labeller, const Box *box);

// Its box, after "parts of" if it has gaps.
const char *label_range(const Labeller *labeller, const FamilyRange *family);

// "m=257..304" and "m=257": only the sizes that vary within `whole`.
const char *label_sizes(const Labeller *labeller, const Box *whole, const Box *part);
const char *label_place(const Labeller *labeller, const Box *whole, const Shape *shape);

// A copy of the text in which each long pass is cut after its first terms, as in
// "pass.constant=3:256,4:6144,...(17 more)".
const char *label_settings(Arena *arena, const char *text);

// For the headings of ranges, which are the same for an operation without a vendor library.
const char *label_vendor(const Operation *op);

// "default", or for a capture "original".
const char *label_default(const Operation *op);
