// A module of PTX, as the reader gives it.
//
// This folder reads, analyses and edits PTX. It knows the language's structure, and only those
// instructions that an analysis needs, so it also takes the instructions of later versions.
//
// reader.h turns text into a PtxModule, which is never changed afterwards. Each statement knows
// where it stands in the text. writer.h collects edits to statements and splices them into that
// text, so comments, line tables, debugging sections and whatever the reader does not understand
// stay byte for byte. To analyse the result, read it again.
//
// The analyses are these. flow.h finds a function's basic blocks and loops, and calls.h what it
// may call. access.h says how an instruction uses global memory, and origins.h which of the
// entry's arguments its address comes from. waits.h judges whether the blocks of a grid may wait
// for each other. stretch.h finds straight-line code, and the registers that each part of it uses.
// overreads.h says whether a launch reads too far behind a pointer, with the help of arithmetic.h.
#pragma once

#include "base/map.h"
#include "base/text.h"

#include <stdint.h>

#define PTX_NOWHERE SIZE_MAX

typedef LIST(size_t) PtxIndexes;

typedef enum {
    PTX_INSTRUCTION,
    PTX_DIRECTIVE,
    PTX_LABEL, // its name is its one operand
    PTX_BRACE,
} PtxKind;

typedef struct {
    PtxKind kind;
    bool negated;       // the guard
    const char *guard;  // the predicate's register; NULL if there is none
    const char *opcode; // with its suffixes: "mov.b32", ".reg.pred"; "" for a label or a brace
    Strings operands;   // with their brackets, and without comments or needless spaces
    PtxIndexes targets; // of a branch: the statements that are its labels
    const struct PtxScope *scope;
    size_t line;
    size_t start, end; // offsets in the module's text
} PtxStatement;

typedef LIST(PtxStatement) PtxStatements;

// A parameter, a register or another variable.
typedef struct {
    const char *name;
    int64_t bytes; // 0 for a predicate, a vector and an unknown type
    int64_t range; // 8 for `%r<8>`; else 0
    bool is_register;
    bool is_array; // as a struct or a tensor map is
    bool is_float;
    bool is_pointer; // it is marked .ptr, which most pointers are not
    size_t statement;
    const struct PtxScope *scope;
} PtxVariable;

typedef LIST(PtxVariable) PtxVariables;

// Inline assembly repeats its labels and registers, each time within braces of its own.
typedef struct PtxScope {
    struct PtxScope *parent; // NULL for the body itself
    size_t first;            // the statement that opens it
    Map labels;              // to the index of the statement
    Map variables;           // to PtxVariable
    Map ranges;              // the same, from "%r" for `%r<8>`
} PtxScope;

typedef struct {
    const char *name;
    bool is_entry;
    PtxVariables parameters;
    PtxStatements directives; // between the parameters and the body, such as .maxntid
    PtxStatements body;       // from its opening to its closing brace, without .loc
} PtxFunction;

typedef struct {
    const char *file; // for messages
    const char *text;
    int version;                 // 807 for 8.7
    const char *target;          // "sm_90a"
    int capability;              // 90 for that
    PtxStatements directives;    // outside functions; .version is the first. No initial values
    LIST(PtxFunction) functions; // those that have a body
    Map indexes;                 // from a function's name to its index
} PtxModule;

// NULL if the module does not define it.
const PtxFunction *ptx_function(const PtxModule *module, const char *name);

// The first of the statements for which ptx_is holds, or NULL.
const PtxStatement *ptx_find(const PtxStatements *statements, const char *stems);

// The declaration within the body that a name in this statement refers to, or NULL.
const PtxVariable *ptx_variable(const PtxFunction *function, size_t statement, const char *name);

// Whether the opcode is one of the stems, which spaces separate, with or without further suffixes.
bool ptx_is(const PtxStatement *statement, const char *stems);

// Whether the opcode has one of these suffixes, which spaces separate. "shared" also matches
// ".shared::cta".
bool ptx_has(const PtxStatement *statement, const char *suffixes);

// The registers, labels and numbers in an operand. A video instruction's `%r1.b0` gives `%r1`.
Strings ptx_names(Arena *arena, const char *operand);

// The size of a type such as "u32"; 0 if it is not a plain integer or float type.
int64_t ptx_type_bytes(const char *type);

// False unless all of the text is one integer, with or without a minus sign.
bool ptx_integer(const char *text, int64_t *value);
