// What a manifest says beyond the public part of Kernel. Private to kernels/.
#pragma once

#include "kernels/manifest/expr.h"
#include "kernels/manifest/kernel.h"
#include "kernels/runtime/call.h"

typedef struct {
    Expr expr;
    const char *text; // for messages
    const Node *node; // NULL if the manifest only implies it
} Condition;

typedef LIST(Condition) Conditions;

// Text with values to fill in. A piece is literal text or, if that is NULL, a value.
typedef struct {
    const char *text;
    Expr value;
} Piece;

typedef struct {
    LIST(Piece) pieces;
    const Node *node;
} Template;

typedef struct {
    const char *name;
    Template value;
} Define;

// A step of the plan, as kernels/runtime/call.h lists them.
typedef struct {
    int64_t kind;
    Exprs values;
    bool sized; // the bytes and the type of `operand`, which depend on the form, go before them
    size_t operand;
    const Node *node;
    int64_t start; // of a captured pointer or map, in bytes from the beginning of its operand
} Step;

typedef struct {
    int number;
    bool exact; // else also any later one
} Arch;

typedef struct Rules {
    LIST(Arch) archs;           // none means any
    uint32_t forms[MAX_FIELDS]; // of a choice field, a bit for each value that the kernel takes
    Expr defaults[MAX_PARAMS];  // without words, unless the default depends on the shape
    Conditions constraints;
    Conditions requirements;
    Conditions suits;
    Expr estimate;               // without words if there is none
    Expr preferred[MAX_PARAMS];  // likewise
    Template source;             // without pieces, unless each setting has a file of its own
    LIST(Template) entries;      // one for each launch
    LIST(Define) defines;        // sorted by name
    Template assertions;         // C++ that checks the members of structs; may have no pieces
    LIST(const Node *) asserted; // what each line of the assertions checks
    int64_t align;
    LIST(Step) steps; // buffers, clears, and launches with their arguments

    // A captured kernel's candidates. Each has its own source, entry and steps.
    LIST(struct Configuration) configurations;
} Rules;

typedef struct Configuration {
    int64_t params[MAX_PARAMS];
    const struct CapturedConfiguration *captured;
    Rules rules;
} Configuration;

// The configuration with these parameters; NULL if the kernel has none.
const Configuration *kernel_configuration(const Kernel *kernel, const int64_t *params);

// The rules that give a candidate's entries and steps: its configuration's, or else the kernel's.
const Rules *kernel_rules(const Kernel *kernel, const int64_t *params);

// Sets the kernel's `space` and `recipe`.
void digest_kernel(Kernel *kernel);
