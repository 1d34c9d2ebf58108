// Reading, naming and comparing the shapes of any operation.
#pragma once

#include "kernels/operation.h"

bool field_is_size(const Field *field);

// The number that a field of FIELD_REAL holds, and the reverse.
float field_real(int64_t value);
int64_t field_from_real(float real);

// A number of the field's kind, or a choice by any of its spellings. STATUS_BAD_INPUT, without a
// place.
bool field_parse(const Field *field, const char *text, int64_t *value, Error *error);

// "4096" or "bf16".
const char *field_format(Arena *arena, const Field *field, int64_t value);

// The value of a field that is not given. The fields before it must be set.
int64_t shape_fallback(const Operation *op, const Shape *shape, size_t index);

// Every field: "m=16 n=4096 k=4096 batch=1 dtype=bf16 layout=nt epilogue=none". This is a shape's
// name in the cache and in recordings.
const char *shape_key(Arena *arena, const Operation *op, const Shape *shape);

// For people: like the key, less the fields that have their fallback value.
const char *shape_describe(Arena *arena, const Operation *op, const Shape *shape);

// Reads a key or a description, and validates the shape. STATUS_BAD_INPUT, without a place.
bool shape_parse(const Operation *op, const char *text, Shape *shape, Error *error);

// A total order, for qsort and bsearch on arrays of shapes or of structs that start with one.
int shape_compare(const void *a, const void *b);

// The shape's choices (dtype, layout, ...) with every size zero. Code is compiled for one form.
Shape shape_form(const Operation *op, const Shape *shape);

// The sum of |log ratio| over the sizes; INFINITY if the forms differ.
double shape_distance(const Operation *op, const Shape *a, const Shape *b);

// The bytes of one operand, and of all.
int64_t shape_operand_bytes(const Operation *op, const Shape *shape, size_t operand);
double shape_memory(const Operation *op, const Shape *shape);

// The least that a call must move.
double shape_bytes(const Operation *op, const Shape *shape);

// Roughly in proportion to a call's time on any GPU, in no particular unit.
double shape_cost(const Operation *op, const Shape *shape);

// In the same unit, the longer of the arithmetic and the moving of bytes. No call is faster.
double shape_roofline(const Operation *op, const Shape *shape);
