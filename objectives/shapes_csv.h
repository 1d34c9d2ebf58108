// A table of shapes: a column for each field that differs, and optionally `weight` and
// `distribution`.
#pragma once

#include "objectives/shape_set.h"

// Adds every row. `defaults` fills in for missing columns and empty cells. The set's shapes keep
// the pointer `path`, and the set gets any warning. Errors are STATUS_BAD_INPUT with file, line,
// column and fix. A last row that looks cut short is a warning for the first, which reads an
// objective's table, and an error for the second.
bool shapes_csv_read(const char *path, const Pattern *defaults, ShapeSet *set, Error *error);
bool shapes_csv_parse(const char *path, Bytes content, const Pattern *defaults, ShapeSet *set,
                      Error *error);
