// The columns that GEMM tables of other tools, such as AMD's AITER and vLLM's gradlib, have in
// place of our fields.
#pragma once

#include "base/formats/csv.h"
#include "objectives/shape_set.h"

// Each is -1 if the table lacks it.
typedef struct {
    int bias;
    int result_type;
    int epilogue;
} GemmColumns;

GemmColumns gemm_columns_find(const CsvTable *table);

// Whether gemm_columns_apply reads the column, or it only tells how the other tool ran the call.
bool gemm_columns_knows(const GemmColumns *columns, const CsvTable *table, int column);

// Changes the epilogue and the type of a pattern that already has the row's own fields.
// STATUS_BAD_INPUT, with the column but no place.
bool gemm_columns_apply(const GemmColumns *columns, const CsvTable *table, const CsvRow *row,
                        Pattern *pattern, Error *error);
