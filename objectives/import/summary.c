#include "objectives/import/summary.h"

#include "kernels/attention/attention.h"
#include "kernels/shape.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *counted(Arena *arena, double count, const char *unit) {
    // A range's share of the calls is seldom whole.
    double shown = count < 1 ? count : round(100 * count) / 100;
    return arena_printf(arena, "%.*g %s%s", count < 1 ? 2 : 15, shown, unit, count == 1 ? "" : "s");
}

const char *summary_file(Arena *arena, const ImportedFile *file) {
    return arena_printf(arena, "%s: %s, %s", file->path, file->format,
                        counted(arena, file->count, file->unit));
}

const char *summary_remark(Arena *arena, const ImportedFile *file, const Remark *remark) {
    Text text = {.arena = arena};
    text_printf(&text, "%s:", file->path);
    if (remark->line > 0)
        text_printf(&text, "%d:", remark->line);
    if (remark->skipped)
        text_printf(&text, " skipped");
    if (remark->count > 0)
        text_printf(&text, " %s:", counted(arena, remark->count, file->unit));
    text_printf(&text, " %s", remark->text);
    return text_string(&text);
}

// Shares are rounded so that 100% means all and 0% none. With calls missing, 100% would mislead.
static void append_share(Text *text, const Import *import) {
    bool partial = import->unsized > 0 || import->hidden;
    if (partial && import->covered == 1)
        text_printf(text, "all");
    else
        text_printf(text, "%g%%", floor(1000 * import->covered) / 10);
    if (partial)
        text_printf(text, " of the work of known size");
    else
        text_printf(text, " of the %swork", import->skipped > 0 ? "" : "imported ");
    if (import->skipped > 0)
        text_printf(text, "; skipped calls have %g%%", ceil(1000 * import->skipped) / 10);
    if (partial)
        text_printf(text, "; this leaves out ");
    if (import->unsized > 0)
        text_printf(text, "%s of unknown size%s",
                    counted(text->arena, import->unsized, "skipped call"),
                    import->hidden ? " and " : "");
    if (import->hidden)
        text_printf(text, "the calls in CUDA graphs");
}

const char *summary_coverage(Arena *arena, const Import *import) {
    const Workload *workload = &import->workload;
    const char *kind = import->rounded ? " on the grid" : "";
    Text text = {.arena = arena};
    text_printf(&text, "%zu of %zu %s shape%s%s, with ", workload->shapes.count, import->distinct,
                workload->op->name, import->distinct == 1 ? "" : "s",
                workload_has_bands(workload) ? " and bands" : kind);
    append_share(&text, import);
    return text_string(&text);
}

bool summary_is_coverage(const char *line) {
    return text_starts_with(line, "# Kept ") && isdigit((unsigned char)line[strlen("# Kept ")]) &&
           strstr(line, ", with ") &&
           (strstr(line, " of the imported work") || strstr(line, " of the work"));
}

// File names and quoted input may hold line ends, or bytes that YAML forbids.
static void append_comment(Text *text, const char *comment) {
    text_printf(text, "# ");
    for (const char *c = comment; *c != '\0'; c++)
        text_append(text, *c >= ' ' && *c <= '~' ? c : "?", 1);
    text_printf(text, "\n");
}

static void append_sources(Text *text, const Import *import) {
    text_printf(text, "%s\n", SUMMARY_FIRST_LINE);
    for (size_t i = 0; i < import->file_count; i++) {
        const ImportedFile *file = &import->files[i];
        append_comment(text, summary_file(text->arena, file));
        for (size_t j = 0; j < file->remarks.count; j++)
            append_comment(text, summary_remark(text->arena, file, &file->remarks.items[j]));
    }
    append_comment(text,
                   arena_printf(text->arena, "Kept %s.", summary_coverage(text->arena, import)));
    text_printf(text, "%s\n", SUMMARY_LAST_LINE);
}

// A choice that all shapes share is written once, above them.
static bool is_shared(const Workload *workload, size_t field) {
    bool shared = workload->op->fields[field].choices != NULL;
    const WeightedShape *shapes = workload->shapes.items;
    for (size_t i = 1; shared && i < workload->shapes.count; i++)
        shared = shapes[i].shape.field[field] == shapes[0].shape.field[field];
    return shared;
}

static void append_row(Text *text, const Operation *op, const Range *range, const bool *shared,
                       const char *comment) {
    text_printf(text, "  - {");
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        int64_t from = range->box.from.field[i];
        int64_t to = range->box.to.field[i];
        if (range->equal_lengths && i == ATTENTION_KV_LEN)
            text_printf(text, "%s: %s, ", field->name, op->fields[ATTENTION_Q_LEN].name);
        else if (from != to)
            text_printf(text, "%s: %" PRId64 "..%" PRId64 ", ", field->name, from, to);
        else if (!shared[i] && (field->required || to != shape_fallback(op, &range->box.to, i)))
            text_printf(text, "%s: %s, ", field->name, field_format(text->arena, field, to));
    }
    if (range->distribution != DISTRIBUTION_LOG)
        text_printf(text, DISTRIBUTION_KEY ": %s, ",
                    field_format(text->arena, &DISTRIBUTION_FIELD, range->distribution));
    text_printf(text, "weight: %.15g}  # %s\n", range->weight, comment);
}

const char *summary_objective(Arena *arena, const Import *import, const char *additions) {
    const Workload *workload = &import->workload;
    const Operation *op = workload->op;
    const WeightedShape *shapes = workload->shapes.items;
    Text text = {.arena = arena};
    append_sources(&text, import);
    text_printf(&text, "%sop: %s\n", additions, op->name);
    bool shared[MAX_FIELDS] = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        shared[i] = is_shared(workload, i);
        if (shared[i])
            text_printf(&text, "%s: %s\n", op->fields[i].name,
                        field_format(arena, &op->fields[i], shapes[0].shape.field[i]));
    }
    double kept = 0;
    for (size_t i = 0; i < import->rows.count; i++)
        kept += import->rows.items[i].work;
    text_printf(&text, "shapes:\n");
    for (size_t i = 0; i < import->rows.count; i++) {
        const ImportedRow *row = &import->rows.items[i];
        double share = row->work / kept * import->covered;
        append_row(&text, op, &row->range, shared,
                   row->work > 0 ? arena_printf(arena, "%.2f%%", 100 * share)
                                 : "for sizes that were not seen");
    }
    return text_string(&text);
}
