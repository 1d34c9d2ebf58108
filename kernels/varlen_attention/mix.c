#include "kernels/varlen_attention/mix.h"

#include "kernels/varlen_attention/varlen_attention.h"

#include <inttypes.h>
#include <math.h>

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    int64_t raised = value > least ? value : least;
    return raised < most ? raised : most;
}

// The queries beyond the first of each sequence.
static int64_t further_queries(const Shape *shape) {
    int64_t batch = shape->field[ATTENTION_BATCH];
    return clamp(varlen_tokens(shape) - batch, 0, batch * (shape->field[ATTENTION_Q_LEN] - 1));
}

// The sequences with several queries, which come first.
static int64_t count_chunks(const Shape *shape) {
    int64_t further = further_queries(shape);
    return further > 0 ? (further - 1) / (shape->field[ATTENTION_Q_LEN] - 1) + 1 : 0;
}

// The first of the sequences whose keys are spread about the mean.
static int64_t first_spread(const Shape *shape) {
    return shape->field[VARLEN_PREFILL_KV_LEN] > 0 ? count_chunks(shape) : 0;
}

static int64_t mean_keys(const Shape *shape) {
    int64_t mean = shape->field[VARLEN_MEAN_KV_LEN];
    return mean > 0 ? mean : shape->field[ATTENTION_KV_LEN];
}

// If the chunks are as long as `kv_len`, no other sequence need be.
static int64_t spread_keys(const Shape *shape, int64_t index, int64_t count) {
    double longest = (double)shape->field[ATTENTION_KV_LEN];
    double mean = (double)mean_keys(shape);
    if (first_spread(shape) == 0 ||
        shape->field[VARLEN_PREFILL_KV_LEN] < shape->field[ATTENTION_KV_LEN]) {
        if (index == --count)
            return (int64_t)longest;
        mean = fmax(mean - (longest - mean) / (double)count, 1);
    }
    double reach = fmin(mean - 1, longest - mean);
    return (int64_t)(mean + reach * ((2 * (double)index + 1) / (double)count - 1));
}

Sequence mix_sequence(const Shape *shape, int64_t index) {
    const int64_t *size = shape->field;
    int64_t each = size[ATTENTION_Q_LEN] - 1;
    int64_t queries = 1 + clamp(further_queries(shape) - index * each, 0, each);
    int64_t first = first_spread(shape);
    int64_t keys = index < first ? size[VARLEN_PREFILL_KV_LEN]
                                 : spread_keys(shape, index - first, size[ATTENTION_BATCH] - first);
    return (Sequence){queries, clamp(keys, queries, size[ATTENTION_KV_LEN])};
}

bool mix_validate(const Shape *shape, Error *error) {
    const int64_t *size = shape->field;
    if (varlen_tokens(shape) < size[ATTENTION_BATCH])
        return FAIL(error, STATUS_BAD_INPUT,
                    "tokens (%" PRId64 ") counts the queries of all sequences, so it is at least "
                    "batch (%" PRId64 ")",
                    size[VARLEN_TOKENS], size[ATTENTION_BATCH]);
    for (size_t field = VARLEN_MEAN_KV_LEN; field <= VARLEN_PREFILL_KV_LEN; field++) {
        if (size[field] > size[ATTENTION_KV_LEN])
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s (%" PRId64 ") is more than kv_len (%" PRId64
                        "), which is the longest sequence's",
                        VARLEN_ATTENTION.fields[field].name, size[field], size[ATTENTION_KV_LEN]);
    }
    return true;
}

int64_t mix_most_keys(const Shape *shape) {
    const int64_t *size = shape->field;
    int64_t batch = size[ATTENTION_BATCH];
    int64_t first = first_spread(shape);
    int64_t keys = first * size[VARLEN_PREFILL_KV_LEN] + (batch - first) * mean_keys(shape) +
                   size[ATTENTION_KV_LEN] + batch + further_queries(shape);
    return clamp(keys, 1, batch * size[ATTENTION_KV_LEN]);
}

static double pairs_of(const Shape *shape, double queries, double keys) {
    bool causal = shape->field[ATTENTION_CAUSAL];
    double window = (double)shape->field[VARLEN_WINDOW];
    double with_keys = causal ? fmin(queries, keys) : queries;
    return with_keys * (causal ? fmin(keys - (with_keys - 1) / 2, window) : fmin(keys, 2 * window));
}

static double seen_keys_of(const Shape *shape, double queries, double keys) {
    return fmin(keys, queries - 1 + (double)shape->field[VARLEN_WINDOW]);
}

// Over all sequences, as if each had the mean lengths of its kind.
static double total(const Shape *shape, double (*of)(const Shape *, double queries, double keys)) {
    double chunks = (double)count_chunks(shape);
    double mean = (double)mean_keys(shape);
    double sum = ((double)shape->field[ATTENTION_BATCH] - chunks) * of(shape, 1, mean);
    if (chunks == 0)
        return sum;
    double queries = 1 + (double)further_queries(shape) / chunks;
    double keys = first_spread(shape) > 0 ? (double)shape->field[VARLEN_PREFILL_KV_LEN] : mean;
    return sum + chunks * of(shape, queries, keys);
}

double mix_pairs(const Shape *shape) {
    return total(shape, pairs_of);
}

double mix_seen_keys(const Shape *shape) {
    return total(shape, seen_keys_of);
}
