#include "kernels/manifest/expr.h"

#include <assert.h>
#include <string.h>

void words_append(Arena *arena, Words *words, const int64_t *more, size_t count) {
    for (size_t i = 0; i < count; i++)
        PUSH(arena, words, more[i]);
}

Expr expr_leaf(Arena *arena, int64_t op, int64_t argument) {
    int64_t words[] = {op, argument};
    return (Expr){arena_copy(arena, words, sizeof words), tc_op_words(op)};
}

Expr expr_constant(Arena *arena, int64_t value) {
    return expr_leaf(arena, TC_OP_CONSTANT, value);
}

Expr expr_binary(Arena *arena, int64_t op, const Expr *left, const Expr *right) {
    Words words = {0};
    words_append(arena, &words, left->words, left->count);
    words_append(arena, &words, right->words, right->count);
    PUSH(arena, &words, op);
    return (Expr){words.items, words.count};
}

uint32_t expr_uses(const Expr *expr, int64_t op) {
    uint32_t uses = 0;
    for (size_t at = 0; at < expr->count; at += tc_op_words(expr->words[at])) {
        if (expr->words[at] == op)
            uses |= UINT32_C(1) << expr->words[at + 1];
    }
    return uses;
}

tc_value expr_evaluate(const Expr *expr, const tc_inputs *inputs) {
    tc_value stack[TC_MAX_STACK];
    if (tc_evaluate(expr->words, expr->count, inputs, stack) != 1)
        return tc_value_of(0, true);
    return stack[0];
}

int expr_compare(const void *a, const void *b) {
    const Expr *left = a;
    const Expr *right = b;
    if (left->count != right->count)
        return left->count < right->count ? -1 : 1;
    for (size_t i = 0; i < left->count; i++) {
        if (left->words[i] != right->words[i])
            return left->words[i] < right->words[i] ? -1 : 1;
    }
    return 0;
}

// A finished part of the folded expression. Its words run from `start` to the next part's.
typedef struct {
    size_t start;
    bool known; // `value` holds for every shape
    tc_value value;
} Part;

typedef struct {
    int64_t *words; // with room for the whole expression: folding never lengthens it
    size_t count;
    Part *parts;
    size_t depth;
} Folder;

static void fold_leaf(Folder *folder, const int64_t *word, const tc_inputs *inputs, bool known) {
    Part *part = &folder->parts[folder->depth++];
    *part = (Part){.start = folder->count, .known = known};
    if (known) {
        part->value = tc_value_of(tc_load(word, inputs), false);
        folder->words[folder->count++] = TC_OP_CONSTANT;
        folder->words[folder->count++] = part->value.number;
        return;
    }
    for (size_t i = 0; i < tc_op_words(word[0]); i++)
        folder->words[folder->count++] = word[i];
}

static bool is_sound(const Part *part) {
    return part->known && !part->value.poisoned;
}

// Whether the result is the same whatever the unknown operands come to.
static bool try_operation(int64_t op, const Part *operands, tc_value *result) {
    const Part *a = &operands[0];
    if (tc_op_arity(op) != 2) {
        *result = op == TC_OP_SELECT ? a->value : tc_unary(op, a->value);
        return a->known;
    }
    const Part *b = &operands[1];
    tc_value unknown = tc_value_of(0, true);
    *result = tc_binary(op, a->known ? a->value : unknown, b->known ? b->value : unknown);
    if (a->known && b->known)
        return true;
    if (op == TC_OP_AND || op == TC_OP_OR)
        return !result->poisoned;
    return a->value.poisoned || b->value.poisoned;
}

static void fold_operation(Folder *folder, int64_t op) {
    assert(folder->depth >= tc_op_arity(op));
    folder->depth -= tc_op_arity(op) - 1;
    Part *first = &folder->parts[folder->depth - 1];
    if (op == TC_OP_SELECT && is_sound(first)) {
        bool yes = first->value.number != 0;
        Part chosen = first[yes ? 1 : 2];
        size_t length = (yes ? first[2].start : folder->count) - chosen.start;
        memmove(folder->words + first->start, folder->words + chosen.start,
                length * sizeof *folder->words);
        folder->count = first->start + length;
        *first = (Part){first->start, chosen.known, chosen.value};
        return;
    }
    tc_value result;
    first->known = try_operation(op, first, &result);
    first->value = first->known ? result : tc_value_of(0, false);
    if (is_sound(first)) {
        folder->count = first->start;
        folder->words[folder->count++] = TC_OP_CONSTANT;
        folder->words[folder->count++] = result.number;
    } else {
        folder->words[folder->count++] = op;
    }
}

bool expr_fold(Arena *arena, const Expr *expr, const int64_t *params, const Operation *op,
               const Shape *form, Expr *folded) {
    Part parts[TC_MAX_STACK] = {0};
    Folder folder = {.words = NEW_ARRAY(arena, int64_t, expr->count), .parts = parts};
    tc_facts unused = {0};
    tc_inputs inputs = {form->field, params, &unused};
    for (size_t at = 0; at < expr->count; at += tc_op_words(expr->words[at])) {
        const int64_t *word = &expr->words[at];
        if (tc_op_arity(word[0]) > 0) {
            fold_operation(&folder, word[0]);
            continue;
        }
        bool known = word[0] == TC_OP_CONSTANT || word[0] == TC_OP_PARAM ||
                     (word[0] == TC_OP_FIELD && op->fields[word[1]].choices);
        fold_leaf(&folder, word, &inputs, known);
    }
    *folded = (Expr){folder.words, folder.count};
    return !folder.parts[0].value.poisoned;
}

bool expr_always_holds(const Expr *folded) {
    return folded->count == 2 && folded->words[0] == TC_OP_CONSTANT && folded->words[1] != 0;
}
