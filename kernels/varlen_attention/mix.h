// The lengths of the sequences that a shape is timed with.
//
// Every sequence has a query. Of the other `tokens`, as many sequences as possible get `q_len` in
// all, and the next one gets the rest. Those with several queries have `prefill_kv_len` keys if
// that is given. Of the others the last has `kv_len` keys, and the rest are spread evenly so that
// the mean is `mean_kv_len`. No sequence has fewer keys than queries, unless `kv_len` is less.
#pragma once

#include "kernels/operation.h"

typedef struct {
    int64_t queries, keys;
} Sequence;

Sequence mix_sequence(const Shape *shape, int64_t index);

// Refuses fields that describe no mix.
bool mix_validate(const Shape *shape, Error *error);

// At least the keys of all sequences together.
int64_t mix_most_keys(const Shape *shape);

// Roughly, the pairs of a query and a key that it sees.
double mix_pairs(const Shape *shape);

// About how many keys some query sees.
double mix_seen_keys(const Shape *shape);
