#include "base/formats/csv.h"

#include "base/file.h"
#include "base/formats/conflict.h"
#include "base/formats/decode.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ",;\t"

typedef struct {
    const char *at;
    const char *end;
    int line;
    char separator;
} Cursor;

// A cell where it lies in the file: trimmed, without its outer quotes.
typedef struct {
    const char *start;
    size_t size;
    bool quoted;
    bool last;           // of its row
    const char *problem; // NULL if it is well formed
} Cell;

static const char *find(const Cursor *cursor, char wanted) {
    const char *found = memchr(cursor->at, wanted, (size_t)(cursor->end - cursor->at));
    return found ? found : cursor->end;
}

static void skip_padding(Cursor *cursor) {
    while (cursor->at < cursor->end && *cursor->at != cursor->separator &&
           isblank((unsigned char)*cursor->at))
        cursor->at++;
}

static bool at_cell_end(const Cursor *cursor) {
    return cursor->at == cursor->end || *cursor->at == cursor->separator || *cursor->at == '\n';
}

static void scan_quoted(Cursor *cursor, Cell *cell) {
    cell->start = ++cursor->at;
    for (; cursor->at < cursor->end; cursor->at++) {
        cursor->line += *cursor->at == '\n';
        if (*cursor->at != '"')
            continue;
        cursor->at++;
        if (cursor->at < cursor->end && *cursor->at == '"')
            continue;
        cell->size = (size_t)(cursor->at - 1 - cell->start);
        skip_padding(cursor);
        if (!at_cell_end(cursor))
            cell->problem = "text follows a closing quote; double the quotes inside a quoted cell";
        return;
    }
    cell->problem = "a quote is never closed";
}

// Also steps over the separator or line end after the cell.
static Cell next_cell(Cursor *cursor) {
    skip_padding(cursor);
    Cell cell = {.start = cursor->at, .quoted = cursor->at < cursor->end && *cursor->at == '"'};
    if (cell.quoted) {
        scan_quoted(cursor, &cell);
    } else {
        while (!at_cell_end(cursor))
            cursor->at++;
        cell.size = (size_t)(cursor->at - cell.start);
    }
    for (; cell.size > 0 && isspace((unsigned char)cell.start[0]); cell.size--)
        cell.start++;
    while (cell.size > 0 && isspace((unsigned char)cell.start[cell.size - 1]))
        cell.size--;
    cell.last = cursor->at == cursor->end || *cursor->at != cursor->separator;
    if (cursor->at < cursor->end)
        cursor->line += *cursor->at++ == '\n';
    return cell;
}

static const char *cell_text(Arena *arena, const Cell *cell) {
    if (cell->size == 0)
        return "";
    char *text = arena_alloc(arena, cell->size + 1, 1);
    size_t size = 0;
    for (size_t i = 0; i < cell->size; i++) {
        text[size++] = cell->start[i];
        i += cell->quoted && cell->start[i] == '"';
    }
    return text;
}

static void skip_line(Cursor *cursor) {
    cursor->at = find(cursor, '\n');
    cursor->at += cursor->at < cursor->end;
    cursor->line++;
}

// A row that starts with a spreadsheet's failed formula must not vanish as a comment.
static bool is_comment(const char *line) {
    static const char *const FAILURES[] = {"#N/A",   "#REF!", "#DIV/0!", "#VALUE!",
                                           "#NAME?", "#NUM!", "#NULL!"};
    if (*line != '#')
        return false;
    for (size_t i = 0; i < COUNT_OF(FAILURES); i++) {
        if (strncmp(line, FAILURES[i], strlen(FAILURES[i])) == 0)
            return false;
    }
    return true;
}

static bool take_comment(Arena *arena, Cursor *cursor, CsvTable *table) {
    if (!is_comment(cursor->at))
        return false;
    const char *start = cursor->at + 1;
    PUSH(arena, &table->comments, arena_copy(arena, start, (size_t)(find(cursor, '\n') - start)));
    skip_line(cursor);
    return true;
}

static bool is_key(const Cell *cell, const char *const *keys, size_t key_count) {
    for (size_t i = 0; i < key_count; i++) {
        if (strlen(keys[i]) == cell->size && strncasecmp(keys[i], cell->start, cell->size) == 0)
            return true;
    }
    return false;
}

// The separator that makes the cursor's line a header with the most cells; 0 if none does.
static char header_separator(const Cursor *cursor, const char *const *keys, size_t key_count) {
    char best = 0;
    size_t most = 0;
    for (const char *separator = SEPARATORS; *separator != '\0'; separator++) {
        Cursor line = {cursor->at, find(cursor, '\n'), 0, *separator};
        size_t cells = 0;
        bool has_key = false;
        for (Cell cell = {0}; !cell.last; cells++) {
            cell = next_cell(&line);
            has_key = has_key || (!cell.problem && is_key(&cell, keys, key_count));
        }
        if (has_key && cells > most) {
            best = *separator;
            most = cells;
        }
    }
    return best;
}

// The column that numbers the rows is often named "#", which makes the header look like a comment.
static bool is_header(Cursor *cursor, const char *const *keys, size_t key_count) {
    if (is_comment(cursor->at) && strspn(cursor->at + 1, SEPARATORS) == 0)
        return false;
    cursor->separator = header_separator(cursor, keys, key_count);
    if (cursor->separator == 0 || *cursor->at != '#')
        return cursor->separator != 0;
    Cursor next = *cursor;
    skip_line(&next);
    return cursor->at[1] == cursor->separator &&
           (next.at == next.end || header_separator(&next, keys, key_count) == 0);
}

static bool too_large(const CsvTable *table, int line, Error *error) {
    return FAIL(error, STATUS_BAD_INPUT, "%s:%d: more than the limit of %d cells", table->file,
                line, CSV_MAX_CELLS);
}

static bool find_header(Arena *arena, Cursor *cursor, const char *const *keys, size_t key_count,
                        CsvTable *table, Error *error) {
    while (cursor->at < cursor->end && cursor->line <= CSV_MAX_PREAMBLE) {
        if (is_header(cursor, keys, key_count))
            return true;
        if (!take_comment(arena, cursor, table))
            skip_line(cursor);
    }
    Text names = {.arena = arena};
    for (size_t i = 0; i < key_count; i++) {
        text_separate(&names, ", ");
        text_printf(&names, "%s", keys[i]);
    }
    return FAIL(error, STATUS_BAD_INPUT,
                "%s:1: no header; expected a row of column names, separated by commas, semicolons "
                "or tabs, with %s%s",
                table->file, key_count > 1 ? "one of: " : "", text_string(&names));
}

// Leaves out the empty cells at the row's end.
static bool read_cells(Arena *arena, Cursor *cursor, const char *file, Strings *cells,
                       Error *error) {
    cells->count = 0;
    size_t empty = 0;
    for (Cell cell = {0}; !cell.last;) {
        int line = cursor->line;
        cell = next_cell(cursor);
        if (cell.problem)
            return FAIL(error, STATUS_BAD_INPUT, "%s:%d: %s", file, line, cell.problem);
        if (cell.size == 0) {
            empty++;
            continue;
        }
        if (cells->count + empty >= CSV_MAX_COLUMNS)
            return FAIL(error, STATUS_BAD_INPUT, "%s:%d: more than the limit of %d columns", file,
                        line, CSV_MAX_COLUMNS);
        for (; empty > 0; empty--)
            PUSH(arena, cells, "");
        PUSH(arena, cells, cell_text(arena, &cell));
    }
    return true;
}

static bool read_header(Arena *arena, Cursor *cursor, CsvTable *table, Error *error) {
    Strings names = {0};
    int line = cursor->line;
    if (!read_cells(arena, cursor, table->file, &names, error))
        return false;
    table->separator = cursor->separator;
    table->header = (CsvRow){line, names.items};
    table->columns = table->fewest_cells = names.count;
    for (size_t i = 0; i < names.count; i++) {
        if (*names.items[i] != '\0' && csv_column(table, names.items[i]) != (int)i)
            return FAIL(error, STATUS_BAD_INPUT, "%s:%d: two columns are named '%s'; remove one",
                        table->file, line, names.items[i]);
    }
    return true;
}

// Sorting a sheet with its header puts rows above it, and those must not pass for a title.
static bool check_title(Cursor *title, const CsvTable *table, Error *error) {
    for (; title->at < title->end; skip_line(title)) {
        Cursor line = {title->at, find(title, '\n'), 0, title->separator};
        size_t numbers = 0;
        for (Cell cell = {0}; !cell.last && !is_comment(title->at);) {
            cell = next_cell(&line);
            numbers += cell.size > 0 && strspn(cell.start, "0123456789") == cell.size;
        }
        if (numbers >= 2 || numbers == table->columns)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%d: a row of data stands above the header on line %d; move it below, "
                        "or start it with # if it is a title",
                        table->file, title->line, table->header.line);
    }
    return true;
}

// As where files were joined end to end.
static bool repeats_header(const CsvTable *table, const Strings *cells) {
    bool same = cells->count == table->columns;
    for (size_t i = 0; same && i < cells->count; i++)
        same = strcasecmp(cells->items[i], table->header.cells[i]) == 0;
    return same;
}

// A spreadsheet does not quote a label such as "#1", so its row cannot be told from a comment.
static bool is_doubtful(const Cursor *cursor, const CsvTable *table) {
    if (!is_comment(cursor->at) || isspace((unsigned char)cursor->at[1]))
        return false;
    Cursor line = {cursor->at, find(cursor, '\n'), 0, cursor->separator};
    size_t cells = 0;
    bool has_number = false;
    for (Cell cell = {0}; !cell.last; cells++) {
        cell = next_cell(&line);
        has_number = has_number || (cell.size > 0 && isdigit((unsigned char)*cell.start));
    }
    return has_number && cells >= table->fewest_cells;
}

// `row` is at the start of a row that `after` has passed, and `filled` leaves out its empty cells
// at the end. People leave those off too, so a row is cut only if no other is as short.
static bool check_not_cut(Cursor row, const Cursor *after, size_t filled, CsvTable *table,
                          Error *error) {
    if (filled >= table->fewest_cells)
        return true;
    int line = row.line;
    size_t cells = 1;
    while (!next_cell(&row).last)
        cells++;
    if (cells >= table->fewest_cells)
        return true;
    table->fewest_cells = cells;
    table->cut = after->at[-1] != '\n';
    return !table->cut ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s:%d: the file is cut short in this row, which has %zu of %zu cells and no line "
                "end; copy the file again, or end the line if the row is whole",
                table->file, line, cells, table->columns);
}

static bool read_rows(Arena *arena, Cursor *cursor, CsvTable *table, Error *error) {
    Strings cells = {0};
    while (cursor->at < cursor->end) {
        int line = cursor->line;
        if (table->rows.count * table->columns + table->comments.count >= CSV_MAX_CELLS)
            return too_large(table, line, error);
        if (is_doubtful(cursor, table) && table->doubtful_rows++ == 0)
            table->first_doubtful_line = line;
        if (take_comment(arena, cursor, table))
            continue;
        Cursor start = *cursor;
        if (!read_cells(arena, cursor, table->file, &cells, error) ||
            (cells.count > 0 && !conflict_check(table->file, (size_t)line, cells.items[0], error)))
            return false;
        if (cells.count == 0 || repeats_header(table, &cells))
            continue;
        if (cells.count > table->columns)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%d: %zu cells, but the header on line %d has %zu; put quotes around a "
                        "cell that holds the separator",
                        table->file, line, cells.count, table->header.line, table->columns);
        CsvRow row = {line, NEW_ARRAY(arena, const char *, table->columns)};
        for (size_t i = 0; i < table->columns; i++)
            row.cells[i] = i < cells.count ? cells.items[i] : "";
        PUSH(arena, &table->rows, row);
        if (!check_not_cut(start, cursor, cells.count, table, error))
            return false;
    }
    return true;
}

static bool read_table(Arena *arena, Bytes text, const char *const *keys, size_t key_count,
                       CsvTable *table, Error *error) {
    const char *start = text.data;
    Cursor cursor = {start, start + text.size, .line = 1};
    if (conflict_is_whole(start)) // above the header, its markers would pass for a title
        return conflict_check(table->file, 1, start, error);
    if (!find_header(arena, &cursor, keys, key_count, table, error))
        return false;
    Cursor title = {start, cursor.at, 1, cursor.separator};
    return read_header(arena, &cursor, table, error) && check_title(&title, table, error) &&
           read_rows(arena, &cursor, table, error);
}

bool csv_parse(Arena *arena, const char *file, Bytes content, const char *const *keys,
               size_t key_count, CsvTable *table, Error *error) {
    *table = (CsvTable){.file = arena_strdup(arena, file)};
    Arena scratch = {0};
    Bytes text;
    bool ok = decode_text(&scratch, file, content, &text, error) &&
              read_table(arena, text, keys, key_count, table, error);
    arena_free(&scratch);
    return ok;
}

bool csv_read(Arena *arena, const char *path, const char *const *keys, size_t key_count,
              CsvTable *table, Error *error) {
    Arena scratch = {0};
    Bytes content;
    bool ok = file_read(&scratch, path, CSV_MAX_BYTES, &content, error) &&
              csv_parse(arena, path, content, keys, key_count, table, error);
    arena_free(&scratch);
    return ok;
}

bool csv_parse_more(Arena *arena, Bytes text, int line, CsvTable *table, Error *error) {
    memset(&table->rows, 0, sizeof table->rows);
    table->comments = (Strings){0};
    const char *start = text.data;
    Cursor cursor = {start, start + text.size, line, table->separator};
    return read_rows(arena, &cursor, table, error);
}

bool csv_has_header(const char *text, const char *const *keys, size_t key_count) {
    for (Cursor cursor = {text, text + strlen(text)}; cursor.at < cursor.end; skip_line(&cursor)) {
        if (is_header(&cursor, keys, key_count))
            return true;
    }
    return false;
}

int csv_column(const CsvTable *table, const char *name) {
    for (size_t i = 0; i < table->columns; i++) {
        if (strcasecmp(table->header.cells[i], name) == 0)
            return (int)i;
    }
    return -1;
}

int csv_column_among(const CsvTable *table, const char *names) {
    for (size_t i = 0; i < table->columns; i++) {
        if (text_among_any_case(table->header.cells[i], names))
            return (int)i;
    }
    return -1;
}

const char *csv_doubt(Arena *arena, const CsvTable *table) {
    size_t count = table->doubtful_rows;
    if (count == 0)
        return NULL;
    return arena_printf(arena,
                        "%zu whole row%s with # and %s left out, %son line %d; put the first cell "
                        "of a row of data in quotes, or a space after the # of a comment",
                        count, count == 1 ? " starts" : "s start", count == 1 ? "is" : "are",
                        count == 1 ? "" : "the first ", table->first_doubtful_line);
}

DecimalMark csv_decimal_mark(const CsvTable *table, size_t column) {
    DecimalMark proved = DECIMAL_UNKNOWN;
    for (size_t i = 0; i < table->rows.count; i++) {
        DecimalMark mark = number_decimal_mark(table->rows.items[i].cells[column]);
        if (proved == DECIMAL_UNKNOWN)
            proved = mark;
        else if (mark != DECIMAL_UNKNOWN && mark != proved)
            return DECIMAL_UNKNOWN;
    }
    return proved == DECIMAL_UNKNOWN && table->separator == ',' ? DECIMAL_POINT : proved;
}

void csv_append_cell(Text *text, const char *cell) {
    if (*cell != '#' && !strpbrk(cell, SEPARATORS "\"\r\n")) {
        text_append(text, cell, strlen(cell));
        return;
    }
    text_append(text, "\"", 1);
    for (const char *c = cell; *c != '\0'; c++) {
        if (*c == '"')
            text_append(text, c, 1);
        text_append(text, c, 1);
    }
    text_append(text, "\"", 1);
}
