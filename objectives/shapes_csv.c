#include "objectives/shapes_csv.h"

#include "base/file.h"
#include "base/formats/csv.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "objectives/gemm_columns.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

// How the names of columns for people start. Any other unknown column is refused, since it may be
// a field or the weight by another name.
static const char *const LABELS[] = {"name",    "label",  "layer",       "note",
                                     "comment", "remark", "description", "#"};

static const char *const TOTALS[] = {"total", "totals",  "subtotal", "grand total",
                                     "sum",   "average", "mean"};

// The other names that a column may have.
static const struct {
    const char *name;
    const char *others;
} ALIASES[] = {
    {"weight", "count calls"},
    {"batch", "b batch_count batchcount"},
};

typedef struct {
    const Operation *op;
    const char *names[MAX_FIELDS + 2]; // the fields, then the weight and the distribution
    size_t name_count;
    CsvTable table;
    int columns[MAX_FIELDS + 2];       // of each name; -1 if it is absent
    DecimalMark marks[MAX_FIELDS + 1]; // of the real fields, and of the weight
    GemmColumns gemm;
    bool is_objectives; // controls may have shipped for it, so a doubt must not refuse it
    const char *cut_warning;
} Sheet;

static bool is_among(const char *word, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(word, names[i]) == 0)
            return true;
    }
    return false;
}

static bool is_label(const char *name) {
    for (size_t i = 0; i < COUNT_OF(LABELS); i++) {
        if (strncasecmp(name, LABELS[i], strlen(LABELS[i])) == 0)
            return true;
    }
    return false;
}

// A spreadsheet's row of sums would pass for one more shape, and a heavy one.
static bool check_not_total(const CsvTable *table, const CsvRow *row, Error *error) {
    for (size_t i = 0; i < table->columns; i++) {
        if (is_among(row->cells[i], TOTALS, COUNT_OF(TOTALS)))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%d: '%s' marks a summary of other rows; remove the row, or relabel it "
                        "if it is a shape",
                        table->file, row->line, row->cells[i]);
    }
    return true;
}

static bool check_unnamed_column(const CsvTable *table, size_t column, Error *error) {
    for (size_t i = 0; i < table->rows.count; i++) {
        const CsvRow *row = &table->rows.items[i];
        if (*row->cells[column] != '\0')
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%d: '%s' is in column %zu, which has no name; name or remove it",
                        table->file, row->line, row->cells[column], column + 1);
    }
    return true;
}

static bool is_known(const Sheet *sheet, size_t column) {
    const char *name = sheet->table.header.cells[column];
    return is_among(name, sheet->names, sheet->name_count) || is_label(name) ||
           (sheet->op == &GEMM && gemm_columns_knows(&sheet->gemm, &sheet->table, (int)column));
}

static bool check_columns(Arena *scratch, const Sheet *sheet, Error *error) {
    const CsvTable *table = &sheet->table;
    for (size_t i = 0; i < table->columns; i++) {
        const char *name = table->header.cells[i];
        if (*name == '\0') {
            // pandas and R number the rows in a first column without a name.
            if (i > 0 && !check_unnamed_column(table, i, error))
                return false;
        } else if (!is_known(sheet, i)) {
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s:%d: %s: unknown column; %s (if it does not change the call, start its "
                        "name with 'note' to have it ignored)",
                        table->file, table->header.line, name,
                        text_suggest(scratch, name, sheet->names, sheet->name_count));
        }
    }
    const char *doubt = csv_doubt(scratch, table);
    return table->rows.count > 0 ||
           FAIL(error, STATUS_BAD_INPUT, "%s:%d: no shapes below the header; %s", table->file,
                table->header.line, doubt ? doubt : "add a row");
}

// The name itself if the table has it. Another beside it is then refused as unknown.
static const char *name_in_table(const CsvTable *table, const char *name) {
    for (size_t i = 0; i < COUNT_OF(ALIASES) && csv_column(table, name) < 0; i++) {
        int column = csv_column_among(table, ALIASES[i].others);
        if (strcmp(name, ALIASES[i].name) == 0 && column >= 0)
            return table->header.cells[column];
    }
    return name;
}

static bool open_sheet(Arena *scratch, const char *path, Bytes content, Sheet *sheet,
                       Error *error) {
    for (size_t i = 0; i < sheet->op->field_count; i++)
        sheet->names[sheet->name_count++] = sheet->op->fields[i].name;
    sheet->names[sheet->name_count++] = "weight";
    sheet->names[sheet->name_count++] = DISTRIBUTION_KEY;
    if (!csv_parse(scratch, path, content, sheet->names, sheet->name_count, &sheet->table, error)) {
        if (!sheet->table.cut || !sheet->is_objectives)
            return false;
        sheet->cut_warning =
            arena_printf(scratch,
                         "its last row has too few cells and no line end, so it may be cut short; "
                         "end line %d if it is whole",
                         sheet->table.rows.items[sheet->table.rows.count - 1].line);
        error_clear(error);
    }
    for (size_t i = 0; i < sheet->name_count; i++) {
        sheet->names[i] = name_in_table(&sheet->table, sheet->names[i]);
        sheet->columns[i] = csv_column(&sheet->table, sheet->names[i]);
    }
    sheet->gemm = gemm_columns_find(&sheet->table);
    for (size_t i = 0; i <= sheet->op->field_count; i++) {
        bool is_real = i == sheet->op->field_count || sheet->op->fields[i].kind == FIELD_REAL;
        if (is_real && sheet->columns[i] >= 0)
            sheet->marks[i] = csv_decimal_mark(&sheet->table, (size_t)sheet->columns[i]);
    }
    return check_columns(scratch, sheet, error);
}

static bool parse_weight(const Sheet *sheet, const char *cell, double *weight, Error *error) {
    return number_real_marked(cell, sheet->marks[sheet->op->field_count], weight, error) &&
           shape_set_check_weight(*weight, error);
}

static bool parse_field(const Sheet *sheet, size_t index, const char *cell, int64_t *low,
                        int64_t *high, Error *error) {
    const Field *field = &sheet->op->fields[index];
    char plain[32];
    if (field->kind == FIELD_REAL) {
        double real = 0;
        if (!number_real_marked(cell, sheet->marks[index], &real, error))
            return false;
        snprintf(plain, sizeof plain, "%.17g", real);
        cell = plain;
    }
    return range_parse(sheet->op, field, cell, low, high, error);
}

static bool parse_distribution(const char *cell, Distribution *distribution, Error *error) {
    int64_t choice = 0;
    if (!field_parse(&DISTRIBUTION_FIELD, cell, &choice, error))
        return false;
    *distribution = (Distribution)choice;
    return true;
}

static bool add_row(const Sheet *sheet, const CsvRow *row, Pattern pattern, ShapeSet *set,
                    Error *error) {
    if (!check_not_total(&sheet->table, row, error))
        return false;
    const Operation *op = sheet->op;
    int64_t lows[MAX_FIELDS] = {0};
    int64_t highs[MAX_FIELDS] = {0};
    pattern.line = row->line;
    for (size_t i = 0; i < sheet->name_count; i++) {
        const char *cell = sheet->columns[i] >= 0 ? row->cells[sheet->columns[i]] : "";
        if (*cell == '\0')
            continue;
        bool ok = false;
        if (i < op->field_count) {
            ok = parse_field(sheet, i, cell, &lows[i], &highs[i], error);
            pattern.fields[i] = (FieldValues){&highs[i], 1, &lows[i]};
        } else if (i == op->field_count) {
            ok = parse_weight(sheet, cell, &pattern.weight, error);
        } else {
            ok = parse_distribution(cell, &pattern.distribution, error);
        }
        if (!ok) {
            error_prefix(error, "%s:%d: %s: ", pattern.file, row->line, sheet->names[i]);
            return false;
        }
    }
    if (op == &GEMM && !gemm_columns_apply(&sheet->gemm, &sheet->table, row, &pattern, error)) {
        error_prefix(error, "%s:%d: ", pattern.file, row->line);
        return false;
    }
    return shape_set_add(set, &pattern, error);
}

static bool parse(const char *path, Bytes content, bool is_objectives, const Pattern *defaults,
                  ShapeSet *set, Error *error) {
    Arena scratch = {0};
    Sheet sheet = {set->op, .is_objectives = is_objectives};
    Pattern pattern = *defaults;
    pattern.file = path;
    bool ok = open_sheet(&scratch, path, content, &sheet, error);
    for (size_t i = 0; ok && i < sheet.table.rows.count; i++)
        ok = add_row(&sheet, &sheet.table.rows.items[i], pattern, set, error);
    Arena *arena = set->by_shape.arena;
    set->warning =
        sheet.cut_warning ? arena_strdup(arena, sheet.cut_warning) : csv_doubt(arena, &sheet.table);
    arena_free(&scratch);
    return ok;
}

bool shapes_csv_parse(const char *path, Bytes content, const Pattern *defaults, ShapeSet *set,
                      Error *error) {
    return parse(path, content, false, defaults, set, error);
}

bool shapes_csv_read(const char *path, const Pattern *defaults, ShapeSet *set, Error *error) {
    Arena scratch = {0};
    Bytes content;
    bool ok = file_read(&scratch, path, CSV_MAX_BYTES, &content, error) &&
              parse(path, content, true, defaults, set, error);
    arena_free(&scratch);
    return ok;
}
