#include "cli/frame/table.h"

#include <assert.h>
#include <string.h>

enum {
    GAP = 2,   // between columns
    INDENT = 4 // of a row's later lines
};

typedef struct {
    int width;
    bool starts_line;
} Column;

void table_add(Table *table, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *cell = arena_vprintf(table->arena, format, args);
    va_end(args);
    PUSH(table->arena, &table->cells, cell);
}

// The names that end rows of figures. Nothing is aligned behind them.
static bool is_loose(const Table *table, size_t column) {
    return table->align[0] == 'r' && strcmp(table->align + column, "l") == 0;
}

static Column *lay_out(const Table *table, size_t count) {
    Column *columns = NEW_ARRAY(table->arena, Column, count);
    for (size_t i = 0; i < table->cells.count; i++) {
        int length = (int)strlen(table->cells.items[i]);
        bool counts = i < count || !is_loose(table, i % count);
        if (counts && length > columns[i % count].width)
            columns[i % count].width = length;
    }
    int remaining = -GAP; // the width of the columns that have no line yet
    for (size_t i = 0; i < count; i++)
        remaining += GAP + columns[i].width;
    int line = -GAP;
    for (size_t i = count - 1; i > 0 && remaining > TABLE_WIDTH; i--) {
        line += GAP + columns[i].width;
        columns[i].starts_line = i == 1 || INDENT + columns[i - 1].width + GAP + line > TABLE_WIDTH;
        if (columns[i].starts_line) {
            remaining -= GAP + line;
            line = -GAP;
        }
    }
    return columns;
}

void table_print(const Table *table) {
    table_write(table, stdout);
}

void table_write(const Table *table, FILE *stream) {
    size_t count = strlen(table->align);
    assert(count > 0);
    const Column *columns = lay_out(table, count);
    int owed = 0;    // spaces, printed only if text follows them
    int written = 0; // on this line; a line without text is left out
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        int length = (int)strlen(cell);
        int padding = columns[i % count].width - length;
        bool right = table->align[i % count] == 'r';
        bool overflows = is_loose(table, i % count) && written + owed + length > TABLE_WIDTH;
        if (i % count == 0 || columns[i % count].starts_line || overflows) {
            fputs(written > 0 ? "\n" : "", stream);
            owed = i % count == 0 ? 0 : INDENT;
            written = 0;
        }
        owed += right ? padding : 0;
        if (length > 0) {
            fprintf(stream, "%*s%s", owed, "", cell);
            written += owed + length;
            owed = 0;
        }
        owed += (right ? 0 : padding) + GAP;
    }
    fputs(written > 0 ? "\n" : "", stream);
}
