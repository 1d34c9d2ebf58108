#include "objectives/import/batching.h"

#include "objectives/import/grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

const Server SERVER_DEFAULT = {
    .max_batch = 256,
    .step_tokens = 8192,
    .step_seconds = 0.010,
    .token_rate = 40000,
};

typedef struct {
    int64_t context; // tokens so far
    int64_t left;    // tokens still to generate
} Sequence;

struct Batcher {
    Arena *arena;
    Traffic *traffic;
    LIST(TracedRequest) waiting; // not yet sorted and served
    double last_arrival;         // of those served
    double longest_wait;

    // The step that is being filled.
    double now;
    Sequence *sequences; // first those that decode, then those whose prompts end in this step
    int64_t decoding;
    int64_t count;
    int64_t prefill;   // tokens
    MixedSteps pieces; // of prompts
};

Traffic traffic_start(Arena *arena, const Server *server) {
    return (Traffic){
        .server = *server,
        .by_tokens = NEW_ARRAY(arena, double, (size_t)server->step_tokens + 1),
        .by_sampled = NEW_ARRAY(arena, double, (size_t)server->max_batch + 1),
        .attention_by_sizes.arena = arena,
        .mixed.by_sizes.arena = arena,
    };
}

static void count_attention(Traffic *traffic, int64_t batch, int64_t q_len, int64_t kv_len,
                            int64_t steps) {
    int64_t sizes[] = {batch, grid_size(q_len), grid_size(kv_len)};
    AttentionSteps *entry = map_get(&traffic->attention_by_sizes, sizes, sizeof sizes);
    if (!entry) {
        Arena *arena = traffic->attention_by_sizes.arena;
        entry = NEW(arena, AttentionSteps);
        *entry = (AttentionSteps){sizes[0], sizes[1], sizes[2]};
        map_put(&traffic->attention_by_sizes, sizes, sizeof sizes, entry);
        PUSH(arena, &traffic->attention, entry);
    }
    entry->count += (double)steps;
}

Batcher *batcher_start(Arena *arena, Traffic *traffic) {
    Batcher *batcher = NEW(arena, Batcher);
    *batcher = (Batcher){arena, traffic, .last_arrival = -INFINITY, .now = -INFINITY};
    batcher->sequences = NEW_ARRAY(arena, Sequence, (size_t)traffic->server.max_batch);
    return batcher;
}

// Counts the attention of up to `steps` steps of decoding: as many as pass before a sequence ends
// or the mean context moves to the next size on the grid. Returns how many that is.
static int64_t count_decoding(const Batcher *batcher, int64_t steps) {
    int64_t contexts = 0;
    for (int64_t i = 0; i < batcher->decoding; i++) {
        contexts += batcher->sequences[i].context;
        steps = MIN(steps, batcher->sequences[i].left);
    }
    int64_t mean = (contexts + batcher->decoding - 1) / batcher->decoding;
    int64_t to_next_size = grid_size(mean) - mean + 1;
    steps = MIN(steps, to_next_size);
    count_attention(batcher->traffic, batcher->decoding, 1, mean, steps);
    return steps;
}

// A run of steps counts with the contexts of its middle.
static void count_mixed(const Batcher *batcher, int64_t steps) {
    MixedSteps step = batcher->pieces;
    step.count = (double)steps;
    step.batch += batcher->decoding;
    step.sums.decoding = (double)batcher->decoding;
    for (int64_t i = 0; i < batcher->decoding; i++) {
        int64_t keys = batcher->sequences[i].context + steps / 2;
        step.kv_len = MAX(step.kv_len, keys);
        step.sums.decoded_keys += (double)keys;
    }
    if (step.batch > 0)
        mixed_steps_add(&batcher->traffic->mixed, step);
}

static void add_piece(Batcher *batcher, int64_t queries, int64_t keys) {
    MixedSteps *pieces = &batcher->pieces;
    batcher->prefill += queries;
    pieces->batch++;
    pieces->q_len = MAX(pieces->q_len, queries);
    pieces->kv_len = MAX(pieces->kv_len, keys);
    pieces->sums.chunks++;
    pieces->sums.chunk_queries += (double)queries;
    pieces->sums.chunk_pairs += (double)queries * (double)keys;
    count_attention(batcher->traffic, 1, queries, keys, 1);
}

static void generate(Batcher *batcher, int64_t steps) {
    int64_t kept = 0;
    for (int64_t i = 0; i < batcher->count; i++) {
        Sequence sequence = batcher->sequences[i];
        if (sequence.left > steps)
            batcher->sequences[kept++] =
                (Sequence){sequence.context + steps, sequence.left - steps};
    }
    batcher->decoding = batcher->count = kept;
    batcher->prefill = 0;
    batcher->pieces = (MixedSteps){0};
}

// Runs the step that has been filled. Like steps that follow it before `until` run with it, so
// that the cost follows the number of requests and not their lengths.
static void run_steps(Batcher *batcher, double until) {
    Traffic *traffic = batcher->traffic;
    const Server *server = &traffic->server;
    int64_t tokens = batcher->decoding + batcher->prefill;
    double seconds = server->step_seconds + (double)tokens / (double)server->token_rate;
    int64_t steps = 1;
    if (batcher->prefill == 0)
        steps = (int64_t)fmax(1, fmin(ceil((until - batcher->now) / seconds), REQUEST_MAX_TOKENS));
    if (batcher->decoding > 0)
        steps = count_decoding(batcher, steps);
    count_mixed(batcher, steps);
    traffic->by_tokens[tokens] += (double)steps;
    traffic->by_sampled[batcher->count] += (double)steps;
    batcher->now += (double)steps * seconds;
    generate(batcher, steps);
}

static void serve(Batcher *batcher, const TracedRequest *request) {
    const Server *server = &batcher->traffic->server;
    while (batcher->count > 0 && batcher->now < request->arrival)
        run_steps(batcher, request->arrival);
    while (batcher->count == server->max_batch)
        run_steps(batcher, INFINITY);
    batcher->now = fmax(batcher->now, request->arrival);
    batcher->longest_wait = fmax(batcher->longest_wait, batcher->now - request->arrival);
    for (int64_t done = 0; done < request->prompt;) {
        if (batcher->decoding + batcher->prefill == server->step_tokens)
            run_steps(batcher, batcher->now);
        int64_t room = server->step_tokens - batcher->decoding - batcher->prefill;
        int64_t chunk = MIN(room, request->prompt - done);
        done += chunk;
        add_piece(batcher, chunk, done);
    }
    batcher->sequences[batcher->count++] = (Sequence){request->prompt, request->output};
    batcher->last_arrival = request->arrival;
}

// Lengths settle ties, so that the order of the rows does not matter.
static int by_arrival(const void *a, const void *b) {
    const TracedRequest *left = a;
    const TracedRequest *right = b;
    if (left->arrival != right->arrival)
        return left->arrival < right->arrival ? -1 : 1;
    return left->prompt != right->prompt ? left->prompt - right->prompt
                                         : left->output - right->output;
}

static void serve_earliest(Batcher *batcher, size_t count) {
    if (count == 0)
        return;
    TracedRequest *waiting = batcher->waiting.items;
    qsort(waiting, batcher->waiting.count, sizeof *waiting, by_arrival);
    for (size_t i = 0; i < count; i++)
        serve(batcher, &waiting[i]);
    batcher->waiting.count -= count;
    memmove(waiting, waiting + count, batcher->waiting.count * sizeof *waiting);
}

bool batcher_add(Batcher *batcher, TracedRequest request, Error *error) {
    if (request.arrival < batcher->last_arrival)
        return FAIL(error, STATUS_BAD_INPUT,
                    "this request is more than %d places out of order; sort the trace by time",
                    BATCHER_WINDOW);
    PUSH(batcher->arena, &batcher->waiting, request);
    if (batcher->waiting.count == 2 * BATCHER_WINDOW)
        serve_earliest(batcher, BATCHER_WINDOW);
    return true;
}

double batcher_finish(Batcher *batcher) {
    serve_earliest(batcher, batcher->waiting.count);
    while (batcher->count > 0)
        run_steps(batcher, INFINITY);
    return batcher->longest_wait;
}
