// The evaluator of expressions: postfix programs over 64-bit integers.
#ifndef TC_EXPR_H
#define TC_EXPR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The values are stored in plans: append only.
enum {
    TC_OP_CONSTANT, // the next word is the value
    TC_OP_FIELD,    // the next word is the index of a shape field
    TC_OP_PARAM,    // the next word is the index of a parameter; never in a plan
    TC_OP_SMS,
    TC_OP_SHARED_MAX,
    TC_OP_NEGATE,
    TC_OP_NOT,
    TC_OP_COMPLEMENT,
    TC_OP_ADD,
    TC_OP_SUBTRACT,
    TC_OP_MULTIPLY,
    TC_OP_DIVIDE,
    TC_OP_REMAINDER,
    TC_OP_CDIV,
    TC_OP_MIN,
    TC_OP_MAX,
    TC_OP_SHIFT_LEFT,
    TC_OP_SHIFT_RIGHT,
    TC_OP_BIT_AND,
    TC_OP_BIT_OR,
    TC_OP_BIT_XOR,
    TC_OP_LESS,
    TC_OP_LESS_EQUAL,
    TC_OP_GREATER,
    TC_OP_GREATER_EQUAL,
    TC_OP_EQUAL,
    TC_OP_NOT_EQUAL,
    TC_OP_AND,
    TC_OP_OR,
    TC_OP_SELECT
};

enum {
    TC_FIELD_NUMBERS = 32, // that any operation may have
    TC_MAX_STACK = 64
};

// A launcher sets that of its own operation.
#ifndef TC_MAX_FIELDS
#define TC_MAX_FIELDS TC_FIELD_NUMBERS
#endif

typedef struct {
    int64_t sms;
    int64_t shared_max;
} tc_facts;

typedef struct {
    const int64_t *fields;
    const int64_t *params;
    const tc_facts *facts;
} tc_inputs;

// Overflow or division by zero poisons a value, and with it whatever needs that value.
typedef struct {
    int64_t number;
    bool poisoned;
} tc_value;

static inline tc_value tc_value_of(int64_t number, bool poisoned) {
    tc_value value = {number, poisoned};
    return value;
}

// The tc_try functions return false if there is no 64-bit result.
static inline bool tc_try_add(int64_t a, int64_t b, int64_t *result) {
    return !__builtin_add_overflow(a, b, result);
}

static inline bool tc_try_subtract(int64_t a, int64_t b, int64_t *result) {
    return !__builtin_sub_overflow(a, b, result);
}

static inline bool tc_try_multiply(int64_t a, int64_t b, int64_t *result) {
    return !__builtin_mul_overflow(a, b, result);
}

// Many processors divide 32 bits several times faster than 64.
static inline bool tc_try_divide(int64_t op, int64_t a, int64_t b, int64_t *result) {
    if (b == 0 || (a == INT64_MIN && b == -1))
        return false;
    bool narrow = ((uint64_t)a | (uint64_t)b) <= UINT32_MAX;
    int64_t quotient = narrow ? (int64_t)((uint32_t)a / (uint32_t)b) : a / b;
    int64_t remainder = a - quotient * b;
    if (op == TC_OP_CDIV && remainder != 0 && (remainder > 0) == (b > 0))
        quotient++;
    *result = op == TC_OP_REMAINDER ? remainder : quotient;
    return true;
}

static inline bool tc_try_shift(int64_t op, int64_t a, int64_t b, int64_t *result) {
    if (b < 0 || b > 62)
        return false;
    if (op == TC_OP_SHIFT_LEFT)
        return tc_try_multiply(a, INT64_C(1) << b, result);
    *result = a < 0 ? ~(~a >> b) : a >> b;
    return true;
}

static inline tc_value tc_unary(int64_t op, tc_value a) {
    if (op == TC_OP_NOT)
        return tc_value_of(a.number == 0, a.poisoned);
    if (op == TC_OP_COMPLEMENT)
        return tc_value_of(~a.number, a.poisoned);
    return a.number == INT64_MIN ? tc_value_of(0, true) : tc_value_of(-a.number, a.poisoned);
}

// A sound side that is `decisive` (false for "and", true for "or") makes the other needless.
static inline tc_value tc_logic(bool decisive, tc_value a, tc_value b) {
    if ((!a.poisoned && (a.number != 0) == decisive) ||
        (!b.poisoned && (b.number != 0) == decisive))
        return tc_value_of(decisive, false);
    return tc_value_of(!decisive, a.poisoned || b.poisoned);
}

__attribute__((always_inline)) static inline tc_value tc_binary(int64_t op, tc_value left,
                                                                tc_value right) {
    int64_t a = left.number;
    int64_t b = right.number;
    bool poisoned = left.poisoned || right.poisoned;
    int64_t result = 0;
    bool sound = false;
    switch (op) {
    case TC_OP_ADD:
        sound = tc_try_add(a, b, &result);
        break;
    case TC_OP_SUBTRACT:
        sound = tc_try_subtract(a, b, &result);
        break;
    case TC_OP_MULTIPLY:
        sound = tc_try_multiply(a, b, &result);
        break;
    case TC_OP_DIVIDE:
    case TC_OP_REMAINDER:
    case TC_OP_CDIV:
        sound = tc_try_divide(op, a, b, &result);
        break;
    case TC_OP_SHIFT_LEFT:
    case TC_OP_SHIFT_RIGHT:
        sound = tc_try_shift(op, a, b, &result);
        break;
    case TC_OP_MIN:
        return tc_value_of(a < b ? a : b, poisoned);
    case TC_OP_MAX:
        return tc_value_of(a > b ? a : b, poisoned);
    case TC_OP_BIT_AND:
        return tc_value_of(a & b, poisoned);
    case TC_OP_BIT_OR:
        return tc_value_of(a | b, poisoned);
    case TC_OP_BIT_XOR:
        return tc_value_of(a ^ b, poisoned);
    case TC_OP_LESS:
        return tc_value_of(a < b, poisoned);
    case TC_OP_LESS_EQUAL:
        return tc_value_of(a <= b, poisoned);
    case TC_OP_GREATER:
        return tc_value_of(a > b, poisoned);
    case TC_OP_GREATER_EQUAL:
        return tc_value_of(a >= b, poisoned);
    case TC_OP_EQUAL:
        return tc_value_of(a == b, poisoned);
    case TC_OP_NOT_EQUAL:
        return tc_value_of(a != b, poisoned);
    case TC_OP_AND:
    case TC_OP_OR:
        return tc_logic(op == TC_OP_OR, left, right);
    default:
        break;
    }
    return tc_value_of(result, poisoned || !sound);
}

static inline tc_value tc_select(tc_value condition, tc_value yes, tc_value no) {
    if (condition.poisoned)
        return condition;
    return condition.number != 0 ? yes : no;
}

// How many values an operation takes from the stack. Each leaves one.
static inline size_t tc_op_arity(int64_t op) {
    if (op <= TC_OP_SHARED_MAX)
        return 0;
    if (op <= TC_OP_COMPLEMENT)
        return 1;
    return op == TC_OP_SELECT ? 3 : 2;
}

// How many words an operation occupies.
static inline size_t tc_op_words(int64_t op) {
    return op <= TC_OP_PARAM ? 2 : 1;
}

static inline int64_t tc_load(const int64_t *word, const tc_inputs *inputs) {
    switch (word[0]) {
    case TC_OP_CONSTANT:
        return word[1];
    case TC_OP_FIELD:
        return inputs->fields[word[1]];
    case TC_OP_PARAM:
        return inputs->params[word[1]];
    case TC_OP_SMS:
        return inputs->facts->sms;
    default:
        return inputs->facts->shared_max;
    }
}

// Runs one or more expressions that stand end to end. Returns how many values they left on the
// stack, or 0 if the words do not fit together. Indexes of fields and parameters are trusted.
static inline size_t tc_evaluate(const int64_t *words, size_t count, const tc_inputs *inputs,
                                 tc_value stack[TC_MAX_STACK]) {
    size_t depth = 0;
    for (size_t at = 0; at < count; at++) {
        int64_t op = words[at];
        size_t arity = tc_op_arity(op);
        if (arity == 0) {
            if (depth == TC_MAX_STACK || tc_op_words(op) > count - at ||
                (op == TC_OP_PARAM && !inputs->params))
                return 0;
            stack[depth++] = tc_value_of(tc_load(words + at, inputs), false);
            at += tc_op_words(op) - 1;
        } else if (depth < arity) {
            return 0;
        } else if (arity == 2) {
            stack[depth - 2] = tc_binary(op, stack[depth - 2], stack[depth - 1]);
            depth--;
        } else if (arity == 1) {
            stack[depth - 1] = tc_unary(op, stack[depth - 1]);
        } else {
            stack[depth - 3] = tc_select(stack[depth - 3], stack[depth - 2], stack[depth - 1]);
            depth -= 2;
        }
    }
    return depth;
}

#endif
