#include "kernels/candidate/numbering.h"

#include "base/map.h"
#include "kernels/manifest/expr.h"
#include "kernels/runtime/numbered.h"

typedef struct {
    Arena *scratch;
    Map numbers;  // of constants and operations, by their words
    Words values; // a word for each of those
    Words steps;
} Numberer;

static bool has_room(const Numberer *numberer) {
    return TC_NUMBER_OF_FIRST_CONSTANT + numberer->values.count <= TC_MAX_NUMBERED;
}

// `word` is a constant, or an operation with the numbers of its operands.
static int64_t number_of(Numberer *numberer, bool constant, int64_t word) {
    const int64_t key[] = {constant, word};
    int64_t *number = map_get(&numberer->numbers, key, sizeof key);
    if (!number) {
        number = NEW(numberer->scratch, int64_t);
        *number = TC_NUMBER_OF_FIRST_CONSTANT + (int64_t)numberer->values.count;
        map_put(&numberer->numbers, key, sizeof key, number);
        PUSH(numberer->scratch, &numberer->values, word);
    }
    return *number;
}

static int64_t number_word(Numberer *numberer, const int64_t *word, const int64_t *operands) {
    switch (*word) {
    case TC_OP_CONSTANT:
        return number_of(numberer, true, word[1]);
    case TC_OP_FIELD:
        return word[1];
    case TC_OP_SMS:
        return TC_NUMBER_OF_SMS;
    case TC_OP_SHARED_MAX:
        return TC_NUMBER_OF_SHARED_MAX;
    default:
        break;
    }
    int64_t operation = *word;
    for (size_t i = 0; i < tc_op_arity(*word); i++)
        operation |= operands[i] << 8 * (i + 1);
    return number_of(numberer, false, operation);
}

static void number_constants(Numberer *numberer, const int64_t *step) {
    for (const int64_t *word = step + 2; word < step + 2 + step[1]; word += tc_op_words(*word)) {
        if (*word == TC_OP_CONSTANT)
            number_of(numberer, true, word[1]);
    }
}

static void number_step(Numberer *numberer, const int64_t *step) {
    int64_t stack[TC_MAX_STACK] = {0};
    size_t depth = 0;
    for (const int64_t *word = step + 2; word < step + 2 + step[1]; word += tc_op_words(*word)) {
        depth -= tc_op_arity(*word);
        stack[depth] = number_word(numberer, word, stack + depth);
        depth++;
    }
    words_append(numberer->scratch, &numberer->steps, (int64_t[]){step[0], (int64_t)depth}, 2);
    words_append(numberer->scratch, &numberer->steps, stack, depth);
}

Plan plan_number(Arena *arena, const Plan *plan) {
    Arena scratch = {0};
    Numberer numberer = {&scratch, {.arena = &scratch}};
    const int64_t *end = plan->words + plan->count;
    for (const int64_t *step = plan->words; step < end; step += 2 + step[1])
        number_constants(&numberer, step);
    int64_t constants = (int64_t)numberer.values.count;
    for (const int64_t *step = plan->words; step < end && has_room(&numberer); step += 2 + step[1])
        number_step(&numberer, step);
    Plan numbered = *plan;
    if (has_room(&numberer)) {
        Words words = {0};
        const int64_t head[] = {TC_STEP_NUMBERED, 1 + (int64_t)numberer.values.count, constants};
        words_append(arena, &words, head, COUNT_OF(head));
        words_append(arena, &words, numberer.values.items, numberer.values.count);
        words_append(arena, &words, numberer.steps.items, numberer.steps.count);
        numbered = (Plan){words.items, words.count};
    }
    arena_free(&scratch);
    return numbered;
}
