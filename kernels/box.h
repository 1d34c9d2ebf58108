// Boxes of shapes, which have a range for each size that varies with the traffic.
#pragma once

#include "kernels/operation.h"

// Both corners belong to it. They differ only in sizes that vary.
typedef struct {
    Shape from;
    Shape to;
} Box;

bool box_contains(const Box *box, const Shape *shape);

// Whether they have a shape in common.
bool box_overlaps(const Box *a, const Box *b);

// The smallest box that holds both.
Box box_around(const Box *a, const Box *b);

// The shape on its diagonal that is a `share` of the way up, on a logarithmic scale.
Shape box_diagonal(const Box *box, double share);

// How many shapes it holds.
double box_count(const Box *box);

// Its weight if every doubling of a size is as likely as any other.
double box_log_volume(const Operation *op, const Box *box);

// "m=257..304 n=6144 k=4096 dtype=bf16"
const char *box_describe(Arena *arena, const Operation *op, const Box *box);

// The shape with zero for each size that varies. Shapes of one family differ only in those.
Shape shape_family(const Operation *op, const Shape *shape);
