#include "kernels/attention/attention.h"

#include "kernels/attention/checking.h"

#include <inttypes.h>
#include <math.h>

static const Choice LAYOUTS[] = {
    [LAYOUT_BSHD] = {"bshd", NULL},
    [LAYOUT_BHSD] = {"bhsd", NULL},
};

static const Choice PAGE_SIZES[] = {{"none", "0"}, {"16"}, {"32"}, {"64"}, {"128"}, {"256"}};
static const int64_t PAGE_KEYS[] = {0, 16, 32, 64, 128, 256};

static const Field FIELDS[] = {
    [ATTENTION_BATCH] = {"batch", .fallback = 1, .varies = true},
    [ATTENTION_Q_LEN] = {"q_len", .required = true, .varies = true},
    [ATTENTION_KV_LEN] = {"kv_len", .required = true, .varies = true},
    [ATTENTION_HEADS] = {"heads", .required = true},
    [ATTENTION_KV_HEADS] = {"kv_heads", .follows = "heads", .divides = "heads"},
    [ATTENTION_HEAD_DIM] = {"head_dim", .required = true},
    [ATTENTION_CAUSAL] = {"causal", BOOLEAN_FIELD},
    [ATTENTION_DTYPE] = {"dtype", DTYPE_CHOICES, DTYPE_COUNT, .required = true},
    [ATTENTION_LAYOUT] = {"layout", LAYOUTS, COUNT_OF(LAYOUTS), .fallback = LAYOUT_BSHD},
    [ATTENTION_VARLEN] = {"varlen", BOOLEAN_FIELD},
    [ATTENTION_PAGE_SIZE] = {"page_size", PAGE_SIZES, COUNT_OF(PAGE_SIZES), .numbers = PAGE_KEYS},
};

static const Operand OPERANDS[] = {
    [ATTENTION_Q] = {"Q", "q", "[batch, q_len, heads, head_dim]; heads first in bhsd", false},
    [ATTENTION_K] = {"K", "k",
                     "[batch, kv_len, kv_heads, head_dim], or [pages, page_size, ...]; likewise",
                     false},
    [ATTENTION_V] = {"V", "v", "like K", false},
    [ATTENTION_O] = {"O", "o", "like Q, the result", true},
    [ATTENTION_LENGTHS] = {"lengths", "kv_lens",
                           "int32 [batch], each 0 to kv_len; only if varlen or paged", false},
    [ATTENTION_PAGES] = {"pages", "page_table",
                         "int32 [batch, ceil(kv_len / page_size)]; only if paged", false},
};

int64_t attention_page_size(const Shape *shape) {
    return PAGE_KEYS[shape->field[ATTENTION_PAGE_SIZE]];
}

static bool has_lengths(const Shape *shape) {
    return shape->field[ATTENTION_VARLEN] || attention_page_size(shape) > 0;
}

// The width of the page table; 0 if there is none.
static int64_t pages_per_sequence(const Shape *shape) {
    int64_t page_size = attention_page_size(shape);
    return page_size > 0 ? (shape->field[ATTENTION_KV_LEN] - 1) / page_size + 1 : 0;
}

bool attention_validate_heads(const Shape *shape, Error *error) {
    const int64_t *size = shape->field;
    return size[ATTENTION_HEADS] % size[ATTENTION_KV_HEADS] == 0 ||
           FAIL(error, STATUS_BAD_INPUT, "kv_heads (%" PRId64 ") must divide heads (%" PRId64 ")",
                size[ATTENTION_KV_HEADS], size[ATTENTION_HEADS]);
}

static bool validate(const Shape *shape, Error *error) {
    const int64_t *size = shape->field;
    if (!attention_validate_heads(shape, error))
        return false;
    double queries = (double)size[ATTENTION_Q_LEN] * (double)size[ATTENTION_HEADS];
    double keys = (double)size[ATTENTION_KV_LEN] * (double)size[ATTENTION_KV_HEADS];
    double elements =
        (double)size[ATTENTION_BATCH] * fmax(queries, keys) * (double)size[ATTENTION_HEAD_DIM];
    if (elements > 0x1p48)
        return FAIL(error, STATUS_BAD_INPUT,
                    "an operand would have %.3g elements; the limit is 2^48", elements);
    if (has_lengths(shape) && (size[ATTENTION_KV_LEN] > INT32_MAX ||
                               size[ATTENTION_BATCH] * pages_per_sequence(shape) > INT32_MAX))
        return FAIL(error, STATUS_BAD_INPUT, "lengths and page numbers must fit in int32");
    return true;
}

static Extent extent(const Shape *shape, size_t operand) {
    const int64_t *size = shape->field;
    Dtype input = (Dtype)size[ATTENTION_DTYPE];
    int64_t batch = size[ATTENTION_BATCH];
    int64_t pages = pages_per_sequence(shape);
    int64_t keys = pages > 0 ? pages * attention_page_size(shape) : size[ATTENTION_KV_LEN];
    int64_t queries = batch * size[ATTENTION_Q_LEN] * size[ATTENTION_HEADS];
    switch (operand) {
    case ATTENTION_Q:
        return (Extent){input, queries * size[ATTENTION_HEAD_DIM]};
    case ATTENTION_O:
        return (Extent){dtype_result(shape->field[ATTENTION_DTYPE]),
                        queries * size[ATTENTION_HEAD_DIM]};
    case ATTENTION_LENGTHS:
        return (Extent){DTYPE_I32, has_lengths(shape) ? batch : 0};
    case ATTENTION_PAGES:
        return (Extent){DTYPE_I32, batch * pages};
    default:
        return (Extent){input, batch * keys * size[ATTENTION_KV_HEADS] * size[ATTENTION_HEAD_DIM],
                        .pool = pages > 0};
    }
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
    .reference = "kernels/attention/reference.yaml",
    .sharp_data = "peaked",
    .vendor = "cuDNN",
    .validate = validate,
    .extent = extent,
    .flops = flops,
    .tolerance = attention_tolerance,
    .filling = attention_filling,
    .arrange = attention_arrange,
    .magnitude = attention_magnitude,
    .ragged = attention_ragged,
};
