#include "compile/ptx/writer.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FRESH_STEM "%tc"

const char *ptx_format(Arena *arena, const PtxStatement *statement) {
    Text text = {.arena = arena};
    if (statement->guard)
        text_printf(&text, "@%s%s ", statement->negated ? "!" : "", statement->guard);
    text_printf(&text, "%s", statement->opcode);
    for (size_t i = 0; i < statement->operands.count; i++)
        text_printf(&text, "%s%s", i > 0 ? ", " : " ", statement->operands.items[i]);
    text_append(&text, ";", 1);
    return text.data;
}

static void add_edit(PtxWriter *writer, size_t start, size_t end, const char *text) {
    PtxEdit edit = {start, end, text, writer->edits.count};
    PUSH(writer->arena, &writer->edits, edit);
}

// The blanks before the statement, if it is the first on its line; else NULL.
static const char *indentation(const PtxWriter *writer, const PtxStatement *statement) {
    const char *text = writer->module->text;
    size_t start = statement->start;
    while (start > 0 && (text[start - 1] == ' ' || text[start - 1] == '\t'))
        start--;
    return start == 0 || text[start - 1] == '\n'
               ? arena_copy(writer->arena, text + start, statement->start - start)
               : NULL;
}

static const char *indent_later_lines(Arena *arena, const char *text, const char *blanks) {
    Text lines = {.arena = arena};
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        text_printf(&lines, "%.*s\n%s", (int)(end - text), text, blanks);
    text_printf(&lines, "%s", text);
    return lines.data;
}

void ptx_replace(PtxWriter *writer, const PtxStatement *old, const char *text) {
    add_edit(writer, old->start, old->end, indent_later_lines(writer->arena, text, "\t"));
}

static void insert(PtxWriter *writer, const PtxStatement *next, const char *text,
                   const char *blanks) {
    const char *own = indentation(writer, next);
    size_t start = next->start - (own ? strlen(own) : 0);
    add_edit(writer, start, start,
             arena_printf(writer->arena, "%s%s%s\n", own ? "" : "\n", blanks,
                          indent_later_lines(writer->arena, text, blanks)));
}

void ptx_insert_before(PtxWriter *writer, const PtxStatement *next, const char *text) {
    insert(writer, next, text, "\t");
}

void ptx_insert_after(PtxWriter *writer, const PtxStatement *previous, const char *text) {
    add_edit(writer, previous->end, previous->end,
             arena_printf(writer->arena, "\n\t%s", indent_later_lines(writer->arena, text, "\t")));
}

// With its line, if it has that to itself.
void ptx_remove(PtxWriter *writer, const PtxStatement *old) {
    const char *own = indentation(writer, old);
    bool alone = own && writer->module->text[old->end] == '\n';
    add_edit(writer, old->start - (alone ? strlen(own) : 0), old->end + alone, "");
}

void ptx_insert_first(PtxWriter *writer, const PtxFunction *function, const char *text) {
    const PtxStatement *next = &function->body.items[1];
    while (next->kind == PTX_DIRECTIVE)
        next++;
    ptx_insert_before(writer, next, text);
}

void ptx_add_directive(PtxWriter *writer, const PtxFunction *function, const char *text) {
    insert(writer, &function->body.items[0], text, "");
}

bool ptx_set_directive(PtxWriter *writer, const PtxFunction *function, const char *name,
                       int64_t value) {
    const char *text = arena_printf(writer->arena, "%s %" PRId64, name, value);
    const PtxStatement *old = ptx_find(&function->directives, name);
    int64_t had = 0;
    if (old && old->operands.count == 1 && ptx_integer(old->operands.items[0], &had) &&
        had == value)
        return false;
    if (old)
        ptx_replace(writer, old, text);
    else
        ptx_add_directive(writer, function, text);
    return true;
}

void ptx_rename(PtxWriter *writer, const PtxFunction *function, size_t offset, const char *name) {
    add_edit(writer, offset, offset + strlen(function->name), name);
}

const char *ptx_fresh_prefix(Arena *arena, const PtxModule *module) {
    Map used = {.arena = arena};
    for (const char *at = strchr(module->text, '%'); at; at = strchr(at + 1, '%')) {
        if (!text_starts_with(at, FRESH_STEM))
            continue;
        unsigned long number = strtoul(at + strlen(FRESH_STEM), NULL, 10);
        map_put(&used, &number, sizeof number, &used);
    }
    unsigned long number = 0;
    while (map_get(&used, &number, sizeof number))
        number++;
    return arena_printf(arena, "%s%lu_", FRESH_STEM, number);
}

static int compare_edits(const void *a, const void *b) {
    const PtxEdit *x = a;
    const PtxEdit *y = b;
    if (x->start != y->start)
        return x->start < y->start ? -1 : 1;
    if (x->end != y->end)
        return x->end < y->end ? -1 : 1;
    return x->order < y->order ? -1 : x->order > y->order;
}

// Where the lines that an edit touches end. One that only inserts whole lines touches none.
static size_t reach_of(const char *text, const PtxEdit *edit) {
    if (edit->start == edit->end && edit->start > 0 && text[edit->start - 1] == '\n')
        return edit->end;
    size_t end = edit->end + strcspn(text + edit->end, "\n");
    return end + (text[end] == '\n');
}

static const char *whole_lines(Arena *arena, const char *text, size_t length) {
    bool unended = length > 0 && text[length - 1] != '\n';
    return arena_printf(arena, "%s%s", (char *)arena_copy(arena, text, length),
                        unended ? "\n" : "");
}

const char *ptx_write(PtxWriter *writer, PtxChanges *changes) {
    Arena *arena = writer->arena;
    const char *text = writer->module->text;
    PtxEdit *edits = writer->edits.items;
    if (writer->edits.count > 0)
        qsort(edits, writer->edits.count, sizeof *edits, compare_edits);
    Text out = {.arena = arena};
    size_t done = 0;
    size_t line = 1;
    size_t counted = 0; // `line` is that of this offset
    for (size_t i = 0; i < writer->edits.count;) {
        size_t first = edits[i].start;
        while (first > 0 && text[first - 1] != '\n')
            first--;
        text_append(&out, text + done, first - done);
        size_t written = out.size;
        size_t reach = first;
        done = first;
        do {
            assert(edits[i].start >= done);
            text_append(&out, text + done, edits[i].start - done);
            text_append(&out, edits[i].text, strlen(edits[i].text));
            done = edits[i].end;
            reach = done >= reach ? reach_of(text, &edits[i]) : reach;
        } while (++i < writer->edits.count && edits[i].start <= reach);
        text_append(&out, text + done, reach - done);
        done = reach;
        for (; counted < first; counted++)
            line += text[counted] == '\n';
        if (changes)
            PUSH(arena, changes,
                 (PtxChange){line, whole_lines(arena, text + first, reach - first),
                             whole_lines(arena, out.data + written, out.size - written)});
    }
    text_append(&out, text + done, strlen(text + done));
    return out.data;
}
