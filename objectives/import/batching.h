// A model of continuous batching with chunked prefill, which turns requests into steps.
#pragma once

#include "objectives/import/mixed_steps.h"

#include <stdint.h>

enum {
    SERVER_MAX_BATCH = 4096,
    SERVER_MIN_STEP_TOKENS = 256,
    SERVER_MAX_STEP_TOKENS = 65536,
    REQUEST_MAX_TOKENS = 10000000,
    BATCHER_WINDOW = 500000, // how far a request may stand from its place in time
};

typedef struct {
    int64_t max_batch;   // sequences at once
    int64_t step_tokens; // the most in one step; not less than `max_batch`
    double step_seconds; // a step takes this, plus its tokens over `token_rate`
    int64_t token_rate;
} Server;

extern const Server SERVER_DEFAULT;

typedef struct {
    double arrival; // in seconds from any origin
    int32_t prompt; // 1 or more
    int32_t output;
} TracedRequest;

// One layer's attention calls with these sizes. The lengths are on the grid.
typedef struct {
    int64_t batch;
    int64_t q_len;
    int64_t kv_len;
    double count;
} AttentionSteps;

// What a server did, in terms that hold for any model.
typedef struct {
    Server server;
    double *by_tokens;  // steps, by their number of tokens: 0 to `step_tokens`
    double *by_sampled; // steps, by the sequences that get a new token: 0 to `max_batch`
    LIST(AttentionSteps *) attention;
    Map attention_by_sizes;
    MixedTraffic mixed; // the same attention, with each step as one call
} Traffic;

Traffic traffic_start(Arena *arena, const Server *server);

// Serves one trace, from an idle server, and adds its steps to the traffic.
typedef struct Batcher Batcher;
Batcher *batcher_start(Arena *arena, Traffic *traffic);

// STATUS_BAD_INPUT, without a place, for a request too far out of order.
bool batcher_add(Batcher *batcher, TracedRequest request, Error *error);

// Serves what is left. Returns the longest time that a request waited to be started, in seconds.
double batcher_finish(Batcher *batcher);
