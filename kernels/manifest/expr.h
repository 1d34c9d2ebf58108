// Expressions of a manifest, compiled to the postfix words that kernels/runtime/expr.h evaluates.
#pragma once

#include "base/formats/yaml.h"
#include "kernels/operation.h"
#include "kernels/runtime/expr.h"

typedef LIST(int64_t) Words;

// With every name replaced by what it stands for.
typedef struct {
    const int64_t *words;
    size_t count;
    const Field *choice; // if it is a choice field or one of its values
} Expr;

typedef LIST(Expr) Exprs;

enum {
    EXPR_MAX_WORDS = 4096,
    EXPR_MAX_DEPTH = 32 // of nesting, and of the stack
};

// Gives what a name in `node` stands for, or an error with its place.
typedef bool ExprLookup(void *context, const Node *node, const char *name, Expr *expr,
                        Error *error);

// Errors are STATUS_BAD_INPUT, with the node's place.
bool expr_parse(Arena *arena, const Node *node, ExprLookup *lookup, void *context, Expr *expr,
                Error *error);

// Whether the text could be a name in an expression, and whether the language has taken it.
bool expr_is_name(const char *text);
bool expr_is_keyword(const char *text);

// One operation without operands; `argument` is for those that have a second word.
Expr expr_leaf(Arena *arena, int64_t op, int64_t argument);
Expr expr_constant(Arena *arena, int64_t value);
Expr expr_binary(Arena *arena, int64_t op, const Expr *left, const Expr *right);

// A bit for each field (TC_OP_FIELD) or parameter (TC_OP_PARAM) that the expression reads.
uint32_t expr_uses(const Expr *expr, int64_t op);

tc_value expr_evaluate(const Expr *expr, const tc_inputs *inputs);

// Puts in the parameters and the fields of `form` that are choices, and works out what is then
// constant. False if the result is poisoned for every shape.
bool expr_fold(Arena *arena, const Expr *expr, const int64_t *params, const Operation *op,
               const Shape *form, Expr *folded);

// Whether a folded expression is a constant other than 0.
bool expr_always_holds(const Expr *folded);

// A total order, for qsort.
int expr_compare(const void *a, const void *b);

void words_append(Arena *arena, Words *words, const int64_t *more, size_t count);
