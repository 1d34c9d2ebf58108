// A plan in numbered form, which a launcher resolves several times faster. A manifest's derived
// names repeat their expressions all through a plan, and this form works each of them out once.
//
// Every distinct value has a number: first the shape's fields, then the facts, the constants and
// the results of operations. The plan's first step, TC_STEP_NUMBERED, has the count of constants,
// the constants, and a word for each operation with the numbers of up to three earlier values. The
// other steps then have the numbers of their values in place of expressions.
#ifndef TC_NUMBERED_H
#define TC_NUMBERED_H

#include "kernels/runtime/expr.h"

#include <string.h>

enum {
    TC_STEP_NUMBERED = -1,
    TC_MAX_NUMBERED = 256, // so that a number is a byte

    TC_NUMBER_OF_SMS = TC_FIELD_NUMBERS,
    TC_NUMBER_OF_SHARED_MAX,
    TC_NUMBER_OF_FIRST_CONSTANT
};

typedef struct {
    int64_t numbers[TC_MAX_NUMBERED];
    bool poisoned[TC_MAX_NUMBERED];
} tc_numbered;

// The value whose number is in the low byte.
static inline tc_value tc_numbered_value(const tc_numbered *values, int64_t number) {
    return tc_value_of(values->numbers[number & 0xff], values->poisoned[number & 0xff]);
}

// The words, those of TC_STEP_NUMBERED, are trusted.
static inline void tc_evaluate_numbered(const int64_t *words, size_t count, const tc_inputs *inputs,
                                        tc_numbered *values) {
    size_t constants = (size_t)words[0];
    memcpy(values->numbers, inputs->fields, TC_MAX_FIELDS * sizeof *words);
    values->numbers[TC_NUMBER_OF_SMS] = inputs->facts->sms;
    values->numbers[TC_NUMBER_OF_SHARED_MAX] = inputs->facts->shared_max;
    memcpy(values->numbers + TC_NUMBER_OF_FIRST_CONSTANT, words + 1, constants * sizeof *words);
    size_t next = TC_NUMBER_OF_FIRST_CONSTANT + constants;
    memset(values->poisoned, 0, next);
    for (size_t at = 1 + constants; at < count; at++, next++) {
        int64_t word = words[at];
        int64_t op = word & 0xff;
        tc_value a = tc_numbered_value(values, word >> 8);
        tc_value b = tc_numbered_value(values, word >> 16);
        tc_value value = op == TC_OP_SELECT ? tc_select(a, b, tc_numbered_value(values, word >> 24))
                         : op <= TC_OP_COMPLEMENT ? tc_unary(op, a)
                                                  : tc_binary(op, a, b);
        values->numbers[next] = value.number;
        values->poisoned[next] = value.poisoned;
    }
}

#endif
