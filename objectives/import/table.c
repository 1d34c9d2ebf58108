// A CSV of shapes, as an objective's `shapes` takes it.
#include "base/formats/csv.h"
#include "objectives/import/importer.h"
#include "objectives/shapes_csv.h"

enum {
    TABLE_MAX_BYTES = 16 << 20
};

static bool names_sizes_of(const char *head, const Operation *op) {
    const char *names[MAX_FIELDS];
    size_t count = 0;
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].required && !op->fields[i].choices)
            names[count++] = op->fields[i].name;
    }
    return csv_has_header(head, names, count);
}

// The first operation whose required sizes the header names; NULL if there is none.
static const Operation *table_operation(const char *head) {
    for (const Operation *const *op = OPERATIONS; *op; op++) {
        if (names_sizes_of(head, *op))
            return *op;
    }
    return NULL;
}

static bool read_table(Arena *scratch, Stream *stream, ImportContext *context) {
    static const char *const DTYPE[] = {"dtype"};
    const Operation *op = context->options->op;
    if (!names_sizes_of(stream_head(stream), op))
        op = table_operation(stream_head(stream));
    Pattern defaults = {.weight = 1};
    int64_t dtype = 0;
    if (context->options->has_dtype || !csv_has_header(stream_head(stream), DTYPE, 1)) {
        dtype = importer_default_dtype(context);
        if ((size_t)dtype >= op->fields[operation_field(op, DTYPE[0])].choice_count)
            return IMPORTER_FAIL(context, "%s is not for %s", op->name, DTYPE_CHOICES[dtype].name);
        defaults.fields[operation_field(op, DTYPE[0])] = (FieldValues){&dtype, 1};
    }
    Bytes content;
    ShapeSet set = {op, {.arena = scratch}};
    if (!stream_rest(scratch, stream, TABLE_MAX_BYTES, &content, context->error) ||
        !shapes_csv_parse(context->file->path, content, &defaults, &set, context->error))
        return false;
    if (set.warning)
        importer_note(context, 0, "%s", set.warning);
    for (size_t i = 0; i < set.shapes.count; i++) {
        const WeightedShape *entry = set.shapes.items[i];
        context->line = entry->line;
        if (!importer_add(context, op, &entry->shape, entry->weight))
            return false;
    }
    for (size_t i = 0; i < set.ranges.count; i++) {
        context->line = set.ranges.items[i]->line;
        if (!importer_add_range(context, op, set.ranges.items[i]))
            return false;
    }
    return true;
}

static bool recognises(const char *head) {
    return table_operation(head) != NULL;
}

const Importer TABLE_IMPORTER = {
    .format = "table of shapes",
    .sign = "columns m, n and k, or q_len, kv_len, heads and head_dim",
    .content = HOLDS_SHAPES,
    .recognises = recognises,
    .read = read_table,
};
