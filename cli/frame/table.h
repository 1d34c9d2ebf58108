// Aligned columns for the terminal.
#pragma once

#include "base/text.h"

#include <stdio.h>

enum {
    TABLE_WIDTH = 120 // characters; only a cell that has a line to itself may pass this
};

// Starts as {.arena = arena, .align = "llr"}, a letter for each column.
typedef struct {
    Arena *arena;
    const char *align; // l for left, r for right
    Strings cells;
} Table;

// Adds the next cell, row by row.
void table_add(Table *table, const char *format, ...) PRINTF_LIKE(2);

// If the table is too wide, each row takes several lines, of which the later ones are indented. The
// last has as many columns as fit, so a long label stands above its figures. Where rows start with
// a figure and end with a name, only the names that are too long move to the next line.
void table_print(const Table *table);
void table_write(const Table *table, FILE *stream);
