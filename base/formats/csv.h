// Tables as people and spreadsheets save them.
#pragma once

#include "base/formats/number.h"
#include "base/text.h"

enum {
    CSV_MAX_BYTES = 128 << 20,
    CSV_MAX_COLUMNS = 1000,
    CSV_MAX_CELLS = 10000000,
    CSV_MAX_PREAMBLE = 100000, // lines of title and comments above the header
};

typedef struct {
    int line;
    const char **cells; // one per column, trimmed; "" where a row is short
} CsvRow;

typedef struct {
    const char *file;
    char separator;
    CsvRow header; // names are distinct, apart from empty ones
    size_t columns;
    LIST(CsvRow) rows;
    Strings comments;    // the lines that start with '#', without it
    size_t fewest_cells; // in any row so far, counting empty ones; at most `columns`
    bool cut; // it was refused only because its last row looks cut short, and holds every row

    // Comments such as "#1,16,4096", which have every column and no space after the '#'.
    size_t doubtful_rows;
    int first_doubtful_line;
} CsvTable;

// The header is the first row with a cell equal to one of `keys` in any letter case; rows above it
// are a title. Takes a BOM, UTF-16, CRLF, quotes, and commas, semicolons or tabs, and skips blank
// rows and repeats of the header. A last row without a line end is refused as cut if it has fewer
// cells than the header and than every other row. Errors are STATUS_BAD_INPUT, with file and line.
bool csv_read(Arena *arena, const char *path, const char *const *keys, size_t key_count,
              CsvTable *table, Error *error);
bool csv_parse(Arena *arena, const char *file, Bytes content, const char *const *keys,
               size_t key_count, CsvTable *table, Error *error);

// For a table too large to hold: replaces the rows and comments with those of `text`, which is
// decoded, holds whole rows, and continues the file at `line`.
bool csv_parse_more(Arena *arena, Bytes text, int line, CsvTable *table, Error *error);

// Whether the decoded text has a row that csv_parse would take for the header.
bool csv_has_header(const char *text, const char *const *keys, size_t key_count);

// The column with this name, in any letter case; -1 if there is none.
int csv_column(const CsvTable *table, const char *name);

// The first column with one of these names, which spaces separate; -1 if there is none.
int csv_column_among(const CsvTable *table, const char *names);

// A warning of the table's doubtful rows, without a place; NULL if it has none.
const char *csv_doubt(Arena *arena, const CsvTable *table);

// For number_real_marked: the mark that the column's numbers prove. If they prove none, it is the
// point in a file of commas, and unknown in any other. Takes a pass over the rows.
DecimalMark csv_decimal_mark(const CsvTable *table, size_t column);

// Appends one cell, quoted if it needs to be. The caller adds commas and line ends.
void csv_append_cell(Text *text, const char *cell);
