#include "kernels/attention/attention.h"

#include <inttypes.h>
#include <math.h>

static const Choice BOOLEANS[] = {{"false", "no off 0"}, {"true", "yes on 1"}};

static const Choice LAYOUTS[] = {
    [LAYOUT_BSHD] = {"bshd", NULL},
    [LAYOUT_BHSD] = {"bhsd", NULL},
};

static const Field FIELDS[] = {
    [ATTENTION_BATCH] = {"batch", .fallback = 1},
    [ATTENTION_Q_LEN] = {"q_len", .required = true},
    [ATTENTION_KV_LEN] = {"kv_len", .required = true},
    [ATTENTION_HEADS] = {"heads", .required = true},
    [ATTENTION_KV_HEADS] = {"kv_heads", .follows = "heads"},
    [ATTENTION_HEAD_DIM] = {"head_dim", .required = true},
    [ATTENTION_CAUSAL] = {"causal", BOOLEANS, COUNT_OF(BOOLEANS), .fallback = false},
    [ATTENTION_DTYPE] = {"dtype", DTYPE_CHOICES, DTYPE_COUNT, .required = true},
    [ATTENTION_LAYOUT] = {"layout", LAYOUTS, COUNT_OF(LAYOUTS), .fallback = LAYOUT_BSHD},
};

static const Operand OPERANDS[] = {
    [ATTENTION_Q] = {"Q", "q", "[batch, q_len, heads, head_dim]; heads first in bhsd", false},
    [ATTENTION_K] = {"K", "k", "[batch, kv_len, kv_heads, head_dim]; heads first in bhsd", false},
    [ATTENTION_V] = {"V", "v", "like K", false},
    [ATTENTION_O] = {"O", "o", "like Q, the result", true},
};

static bool validate(const Shape *shape, Error *error) {
    const int64_t *size = shape->field;
    if (size[ATTENTION_HEADS] % size[ATTENTION_KV_HEADS] != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "kv_heads (%" PRId64 ") must divide heads (%" PRId64 ")",
                    size[ATTENTION_KV_HEADS], size[ATTENTION_HEADS]);
    double queries = (double)size[ATTENTION_Q_LEN] * (double)size[ATTENTION_HEADS];
    double keys = (double)size[ATTENTION_KV_LEN] * (double)size[ATTENTION_KV_HEADS];
    double elements =
        (double)size[ATTENTION_BATCH] * fmax(queries, keys) * (double)size[ATTENTION_HEAD_DIM];
    if (elements > 0x1p48)
        return FAIL(error, STATUS_BAD_INPUT,
                    "an operand would have %.3g elements; the limit is 2^48", elements);
    return true;
}

static Extent extent(const Shape *shape, size_t operand) {
    const int64_t *size = shape->field;
    Dtype dtype = (Dtype)size[ATTENTION_DTYPE];
    if (operand == ATTENTION_O && dtype == DTYPE_E4M3)
        dtype = DTYPE_BF16;
    int64_t rows = operand == ATTENTION_K || operand == ATTENTION_V
                       ? size[ATTENTION_KV_LEN] * size[ATTENTION_KV_HEADS]
                       : size[ATTENTION_Q_LEN] * size[ATTENTION_HEADS];
    return (Extent){dtype, size[ATTENTION_BATCH] * rows * size[ATTENTION_HEAD_DIM]};
}

// Two products, over the pairs of query and key that the mask leaves.
static double flops(const Shape *shape) {
    const int64_t *size = shape->field;
    double keys = (double)size[ATTENTION_KV_LEN];
    double queries = (double)size[ATTENTION_Q_LEN];
    double pairs = queries * keys;
    if (size[ATTENTION_CAUSAL]) {
        double with_keys = fmin(queries, keys);
        pairs = with_keys * (keys - (with_keys - 1) / 2);
    }
    return 4 * pairs * (double)size[ATTENTION_BATCH] * (double)size[ATTENTION_HEADS] *
           (double)size[ATTENTION_HEAD_DIM];
}

const Operation ATTENTION = {
    .name = "attention",
    .fields = FIELDS,
    .field_count = COUNT_OF(FIELDS),
    .operands = OPERANDS,
    .operand_count = COUNT_OF(OPERANDS),
    .validate = validate,
    .extent = extent,
    .flops = flops,
};
