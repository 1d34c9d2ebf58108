// Writes a module with edits. All that is not edited stays as it was read.
#pragma once

#include "compile/ptx/module.h"

typedef struct {
    size_t start, end; // offsets in the module's text
    const char *text;
    size_t order; // among edits at one offset
} PtxEdit;

// Starts as {arena, module}. Edits may come in any order, and must not overlap.
typedef struct {
    Arena *arena;
    const PtxModule *module;
    LIST(PtxEdit) edits;
} PtxWriter;

// Neighbouring lines that changed. Each text is empty or ends with a line end.
typedef struct {
    size_t line; // in the text that was read
    const char *before;
    const char *after;
} PtxChange;

typedef LIST(PtxChange) PtxChanges;

// An instruction or a directive of a body, from its fields and with its semicolon.
const char *ptx_format(Arena *arena, const PtxStatement *statement);

// In these, `text` is one or more statements, with a line end between each two.
void ptx_replace(PtxWriter *writer, const PtxStatement *old, const char *text);
void ptx_insert_before(PtxWriter *writer, const PtxStatement *next, const char *text);
void ptx_insert_after(PtxWriter *writer, const PtxStatement *previous, const char *text);

void ptx_remove(PtxWriter *writer, const PtxStatement *old);

// Inserts what must run first in the function, after its leading directives.
void ptx_insert_first(PtxWriter *writer, const PtxFunction *function, const char *text);

// Adds a directive between the function's parameters and its body.
void ptx_add_directive(PtxWriter *writer, const PtxFunction *function, const char *text);

// The same for one such as ".maxnreg 96", which replaces an earlier one of its name. False if that
// has the same value.
bool ptx_set_directive(PtxWriter *writer, const PtxFunction *function, const char *name,
                       int64_t value);

// Replaces the function's name where that stands at this offset of the text.
void ptx_rename(PtxWriter *writer, const PtxFunction *function, size_t offset, const char *name);

// A start for the names of new registers, such as "%tc0_", that occurs nowhere in the module.
const char *ptx_fresh_prefix(Arena *arena, const PtxModule *module);

// The edited text. The changes are appended to `changes`, unless that is NULL.
const char *ptx_write(PtxWriter *writer, PtxChanges *changes);
