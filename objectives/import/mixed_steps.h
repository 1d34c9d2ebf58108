// Counts a server's steps as varlen_attention sees them: all of a step's sequences in one call.
#pragma once

#include "base/map.h"
#include "kernels/operation.h"

// Sums over a step's sequences, or over those of several steps.
typedef struct {
    double decoding, decoded_keys; // the sequences with one query, and their keys
    double chunks, chunk_queries;  // the pieces of prompts, and their queries
    double chunk_pairs;            // each piece's queries times its keys
} StepSums;

// The steps whose batch, longest queries and longest keys round up to the same powers of two.
typedef struct {
    int64_t batch, q_len, kv_len;
    double count;
    StepSums sums;
} MixedSteps;

typedef struct {
    LIST(MixedSteps *) bins;
    Map by_sizes;
} MixedTraffic;

// Adds `steps.count` equal steps, whose sizes are exact and whose sums are those of one.
void mixed_steps_add(MixedTraffic *traffic, MixedSteps steps);

// `layers` with the bin's sizes and its mean mix. That is on the grid too, so that two samples of
// the same traffic mostly give the same shapes.
Shape mixed_steps_shape(const MixedSteps *steps, const Shape *layers);
