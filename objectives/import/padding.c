#include "objectives/import/padding.h"

#include "kernels/gemm/gemm.h"
#include "kernels/grouped_gemm/routing.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/range.h"

#include <inttypes.h>
#include <string.h>

#define SPACES " \t\r\n"

enum {
    MOST_WITHOUT_STEP = 8 // sizes; in a longer range, the step was more likely forgotten
};

static char *without_brackets(char *text) {
    text += strspn(text, SPACES);
    char *end = text + strlen(text);
    while (end > text && strchr(SPACES, end[-1]))
        *--end = '\0';
    if ((*text == '[' && end[-1] == ']') || (*text == '(' && end[-1] == ')')) {
        end[-1] = '\0';
        text++;
    }
    for (char *space = strpbrk(text, "\t\r\n"); space; space = strpbrk(space, "\t\r\n"))
        *space = ' ';
    return text;
}

// Marks the sizes of "N", "LOW..HIGH" or "LOW..HIGH:STEP".
static bool mark_item(char *item, bool *listed, Error *error) {
    const Field *size = &GEMM.fields[GEMM_M];
    char *colon = strstr(item, "..") ? strrchr(item, ':') : NULL;
    int64_t step = 1;
    int64_t low = 0;
    int64_t high = 0;
    if (colon)
        *colon = '\0';
    if (!range_parse(&GEMM, size, item, &low, &high, error))
        return false;
    if (colon && !field_parse(size, colon + 1, &step, error)) {
        error_prefix(error, "the step of %s: ", item);
        return false;
    }
    if (high > PADDING_MAX_SIZE)
        return FAIL(error, STATUS_BAD_INPUT, "a size must be at most %d, not %" PRId64,
                    PADDING_MAX_SIZE, high);
    if (!colon && high - low >= MOST_WITHOUT_STEP)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s has no step; add one, as in 8..256:8, or write %s:1 for every size", item,
                    item);
    if ((high - low) % step != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "steps of %" PRId64 " from %" PRId64 " miss %" PRId64 "; end at %" PRId64
                    ", and list any other size by itself",
                    step, low, high, high - (high - low) % step);
    for (int64_t i = 0; i <= (high - low) / step; i++)
        listed[low + i * step] = true;
    return true;
}

bool padding_parse(Arena *arena, const char *text, Padding *padding, Error *error) {
    bool *listed = NEW_ARRAY(arena, bool, PADDING_MAX_SIZE + 1);
    char *rest = without_brackets(arena_strdup(arena, text));
    const char *separator = strchr(rest, ',') ? "," : " ";
    for (char *item = strsep(&rest, separator); item; item = strsep(&rest, separator)) {
        item += strspn(item, " ");
        if (*item != '\0' && !mark_item(item, listed, error))
            return false;
    }
    *padding = (Padding){0};
    for (int64_t size = 1; size <= PADDING_MAX_SIZE; size++) {
        if (listed[size])
            PUSH(arena, padding, size);
    }
    if (padding->count == 0)
        return FAIL(error, STATUS_BAD_INPUT, "is empty; give sizes such as 1,2,4,8..256:8");
    return padding->count <= PADDING_MAX_SIZES ||
           FAIL(error, STATUS_BAD_INPUT,
                "has %zu sizes, and the limit is %d; leave out the largest, which then stay ranges",
                padding->count, PADDING_MAX_SIZES);
}

int64_t padding_largest(const Padding *padding) {
    return padding->count > 0 ? padding->items[padding->count - 1] : 0;
}

int64_t padding_round(const Padding *padding, int64_t size) {
    for (size_t i = 0; i < padding->count; i++) {
        if (padding->items[i] >= size)
            return padding->items[i];
    }
    return size;
}

int padding_field(const Operation *op, const Shape *shape) {
    if (!is_attention(op))
        return op == &GEMM ? GEMM_M : ROUTED_TOKENS;
    return op == &ATTENTION && shape->field[ATTENTION_Q_LEN] == 1 ? ATTENTION_BATCH : -1;
}

int padding_apply(const Padding *padding, const Operation *op, Shape *shape) {
    int field = padding_field(op, shape);
    if (field < 0 || shape->field[field] > padding_largest(padding))
        return -1;
    Shape padded = *shape;
    padded.field[field] = padding_round(padding, shape->field[field]);
    Error too_large = {0};
    bool valid = op->validate(&padded, &too_large);
    error_clear(&too_large);
    if (valid)
        *shape = padded;
    return valid ? field : -1;
}
