// Tables as people and spreadsheets save them.
#pragma once

#include "base/text.h"

typedef struct {
    int line;
    const char **cells; // one per column, trimmed; "" where a row is short
} CsvRow;

typedef struct {
    const char *file;
    CsvRow header;
    size_t columns;
    LIST(CsvRow) rows;
    Strings comments; // the lines that start with '#', without it
} CsvTable;

// The header is the first row with a cell equal to one of `keys` in any letter case; rows above it
// are a title. Takes a BOM, UTF-16, CRLF, quotes, and commas, semicolons or tabs, and skips blank
// rows. Errors are STATUS_BAD_INPUT, with file and line.
bool csv_read(Arena *arena, const char *path, const char *const *keys, size_t key_count,
              CsvTable *table, Error *error);

// The column with this name, in any letter case; -1 if there is none.
int csv_column(const CsvTable *table, const char *name);

// Appends one cell, quoted if it needs to be. The caller adds commas and line ends.
void csv_append_cell(Text *text, const char *cell);
