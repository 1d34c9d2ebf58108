#include "kernels/experts/experts.h"
#include "kernels/grouped_gemm/grouped_gemm.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/import/model.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define PAST_WINDOW "prefill past a sliding window needs a mask that is not supported"
#define QUANTIZED "the method '%.60s' is not supported; --dtype imports their sizes in another type"

enum {
    FEWEST_DECODED_KEYS = 128 // where the range for decoding starts, without requests
};

static const TokenRange DEFAULT_TOKENS[] = {{1, 1}, {16, 16}, {4096, 4096}};

// Tokens pick experts at random. This many are expected to be picked.
static double busy_experts(const Linear *linear, double tokens) {
    double experts = (double)linear->experts;
    return round(experts * (1 - pow(1 - (double)linear->picks / experts, tokens)));
}

// The busy experts share the rows evenly.
static int64_t expert_rows(const Linear *linear, int64_t tokens) {
    return llround((double)tokens * (double)linear->picks / busy_experts(linear, (double)tokens));
}

// The calls of one step. The padding of a step is routed too, and a range keeps as many experts
// busy as its middle does.
static Range linear_calls(const Linear *linear, TokenRange m, const Padding *padding) {
    Range range = {{linear->shape, linear->shape}, DISTRIBUTION_LOG, (double)linear->count};
    if (linear->rows == ROWS_ROUTED) {
        TokenRange step = {padding_round(padding, m.least), padding_round(padding, m.most)};
        m = (TokenRange){expert_rows(linear, step.least), expert_rows(linear, step.most)};
        m.least = MIN(m.least, m.most);
        range.weight *=
            busy_experts(linear, sqrt((double)step.least * (double)step.most)) / (double)linear->ep;
    }
    range.box.from.field[GEMM_M] = m.least;
    range.box.to.field[GEMM_M] = m.most;
    return range;
}

// NULL if the layer is imported as GEMMs.
static const char *why_skipped(Arena *arena, const Linear *linear) {
    if (linear->unsupported)
        return arena_printf(arena, QUANTIZED, linear->unsupported);
    return linear->grouped ? IMPORT_LEFT_TO_EXPERTS : NULL;
}

bool import_has_experts(const Import *import) {
    bool any = false;
    for (size_t i = 0; i < import->models.count; i++)
        any |= import->models.items[i]->experts.count > 0;
    return any;
}

LayerCalls import_step(Arena *arena, const Import *import, int64_t tokens) {
    LayerCalls calls = {0};
    for (size_t i = 0; i < import->models.count; i++) {
        const Model *model = import->models.items[i];
        for (size_t j = 0; j < model->linears.count; j++) {
            const Linear *linear = &model->linears.items[j];
            bool sampled = linear->rows == ROWS_SAMPLED && import->most_sampled > 0;
            int64_t m = sampled ? MIN(tokens, import->most_sampled) : tokens;
            Range range = linear_calls(linear, (TokenRange){m, m}, &(Padding){0});
            PUSH(arena, &calls,
                 (LayerCall){linear->name, range.box.to, range.weight, why_skipped(arena, linear)});
        }
    }
    return calls;
}

// `range` may be a single shape. It is left out if there is a reason in `skipped`.
static bool add_calls(ImportContext *context, const Range *range, bool padded,
                      const char *skipped) {
    const Operation *op = context->options->op;
    const Shape *shape = &range->box.to;
    bool single = shape_compare(&range->box.from, shape) == 0;
    if (!single && !op->validate(shape, context->error))
        return IMPORTER_FAIL(context, "--tokens: %s", context->error->message);
    if (skipped && single)
        importer_skip_shape(context, op, shape, range->weight, "%s", skipped);
    else if (skipped)
        importer_skip_range(context, op, range, "%s", skipped);
    else if (!single)
        return importer_add_range(context, op, range);
    else
        return (padded ? importer_add : importer_add_unpadded)(context, op, shape, range->weight);
    return true;
}

// An expert's share of a step is not padded again.
static bool add_linear(const Linear *linear, ImportContext *context, TokenRange m, double steps) {
    Range range = linear_calls(linear, m, &context->options->padding);
    range.weight *= steps;
    range.file = context->file->path;
    Arena scratch = {0};
    bool ok =
        add_calls(context, &range, linear->rows != ROWS_ROUTED, why_skipped(&scratch, linear));
    arena_free(&scratch);
    return ok;
}

bool model_same_calls(const Linear *a, const Linear *b) {
    return shape_compare(&a->shape, &b->shape) == 0 && text_same(a->unsupported, b->unsupported) &&
           a->rows == b->rows && a->experts == b->experts && a->picks == b->picks &&
           a->grouped == b->grouped;
}

// Layers that differ only by name become one, so that a range is not written twice.
static Model without_names(Arena *arena, const Model *model) {
    Model merged = *model;
    memset(&merged.linears, 0, sizeof merged.linears);
    for (size_t i = 0; i < model->linears.count; i++) {
        const Linear *linear = &model->linears.items[i];
        size_t j = 0;
        while (j < merged.linears.count && !model_same_calls(&merged.linears.items[j], linear))
            j++;
        if (j < merged.linears.count)
            merged.linears.items[j].count += linear->count;
        else
            PUSH(arena, &merged.linears, *linear);
    }
    return merged;
}

// Either the layers that see only the sampled rows, or the others.
static bool add_linears(const Model *model, ImportContext *context, bool sampled, TokenRange m,
                        double steps) {
    bool ok = true;
    bool wanted = context->options->op == &GEMM && steps > 0;
    for (size_t i = 0; ok && wanted && i < model->linears.count; i++) {
        const Linear *linear = &model->linears.items[i];
        ok = (linear->rows == ROWS_SAMPLED) != sampled || add_linear(linear, context, m, steps);
    }
    return ok;
}

static bool add_routed(const ExpertLayers *layers, ImportContext *context, Shape shape,
                       TokenRange tokens, double steps) {
    Range range = {
        {shape, shape}, DISTRIBUTION_LOG, steps * (double)layers->count, context->file->path};
    range.box.from.field[ROUTED_TOKENS] = tokens.least;
    range.box.to.field[ROUTED_TOKENS] = tokens.most;
    return add_calls(context, &range, true, layers->unsupported);
}

// The whole layer, or for grouped_gemm its two products.
static bool add_experts(const ExpertLayers *layers, ImportContext *context, TokenRange tokens,
                        double steps) {
    if (context->options->op == &EXPERTS)
        return add_routed(layers, context, layers->shape, tokens, steps);
    Shape up = layers->shape;
    up.field[GROUPED_EPILOGUE] = GROUPED_SWIGLU;
    up.field[GROUPED_A_ROWS] = ROW_FOR_TOKEN;
    Shape down = layers->shape;
    down.field[ROUTED_N] = up.field[ROUTED_K];
    down.field[ROUTED_K] = up.field[ROUTED_N];
    down.field[GROUPED_EPILOGUE] = GROUPED_WEIGHTED;
    down.field[GROUPED_A_ROWS] = ROW_FOR_PICK;
    return add_routed(layers, context, up, tokens, steps) &&
           add_routed(layers, context, down, tokens, steps);
}

// The products of the operation that is imported, except those that see only the sampled rows.
static bool add_products(const Model *model, ImportContext *context, TokenRange tokens,
                         double steps) {
    if (!import_is_routed(context->options->op))
        return add_linears(model, context, false, tokens, steps);
    bool ok = true;
    for (size_t i = 0; ok && steps > 0 && i < model->experts.count; i++)
        ok = add_experts(&model->experts.items[i], context, tokens, steps);
    return ok;
}

static Shape attention_shape(const AttentionLayers *layers, int64_t batch, int64_t q_len,
                             int64_t kv_len) {
    Shape shape = layers->shape;
    shape.field[ATTENTION_BATCH] = batch;
    shape.field[ATTENTION_Q_LEN] = q_len;
    shape.field[ATTENTION_KV_LEN] = kv_len;
    return shape;
}

// transformers' caches have the heads first, and a static one is only partly filled. Its prompts
// keep the usual layout, in which only their keys and values need a copy.
static Shape decoding_shape(const AttentionLayers *layers, const ImportOptions *options,
                            int64_t batch, int64_t kv_len) {
    Shape shape = attention_shape(layers, batch, 1, kv_len);
    if (options->target == TARGET_TRANSFORMERS && options->op == &ATTENTION &&
        options->page_size == 0) {
        shape.field[ATTENTION_LAYOUT] = LAYOUT_BHSD;
        shape.field[ATTENTION_VARLEN] = true;
    }
    return shape;
}

static int64_t visible_keys(const AttentionLayers *layers, int64_t keys) {
    return layers->window > 0 ? MIN(layers->window, keys) : keys;
}

// One query over a window is plain attention over the window's keys. More are not.
static bool add_attention(const AttentionLayers *layers, ImportContext *context,
                          const AttentionSteps *steps) {
    int64_t keys = visible_keys(layers, steps->kv_len);
    Shape shape = steps->q_len == 1 ? decoding_shape(layers, context->options, steps->batch, keys)
                                    : attention_shape(layers, steps->batch, steps->q_len, keys);
    double count = steps->count * (double)layers->count;
    if (steps->q_len == 1 || keys == steps->kv_len)
        return importer_add(context, context->options->op, &shape, count);
    shape.field[ATTENTION_CAUSAL] = false; // nearly every query sees a whole window
    importer_skip_shape(context, context->options->op, &shape, count, PAST_WINDOW);
    return true;
}

static Box prompts_box(const AttentionLayers *layers, int64_t least, int64_t most) {
    return (Box){attention_shape(layers, 1, least, least), attention_shape(layers, 1, most, most)};
}

// Layers with a window take only the prompts that fit in it.
static bool add_prompts(const AttentionLayers *layers, ImportContext *context, TokenRange tokens) {
    if (tokens.least == tokens.most)
        return add_attention(layers, context, &(AttentionSteps){1, tokens.most, tokens.most, 1});
    Range all = {prompts_box(layers, tokens.least, tokens.most), DISTRIBUTION_LOG,
                 (double)layers->count, context->file->path, .equal_lengths = true};
    int64_t longest = visible_keys(layers, tokens.most);
    if (longest == tokens.most)
        return importer_add_range(context, context->options->op, &all);
    Range fitting = all;
    fitting.box = prompts_box(layers, tokens.least, longest);
    fitting.weight = longest < tokens.least ? 0 : range_weight_in(&ATTENTION, &all, &fitting.box);
    Range past = {{attention_shape(layers, 1, MAX(tokens.least, longest + 1), longest),
                   attention_shape(layers, 1, tokens.most, longest)},
                  DISTRIBUTION_LOG,
                  all.weight - fitting.weight,
                  all.file};
    past.box.from.field[ATTENTION_CAUSAL] = past.box.to.field[ATTENTION_CAUSAL] = false;
    importer_skip_range(context, context->options->op, &past, PAST_WINDOW);
    return fitting.weight == 0 || importer_add_range(context, context->options->op, &fitting);
}

// A step has a token for each sequence that decodes.
static bool add_decoding(const AttentionLayers *layers, ImportContext *context, int64_t tokens,
                         int64_t length) {
    int64_t batch = MIN(tokens, context->options->server.max_batch);
    int64_t keys = visible_keys(layers, length);
    Range range = {{decoding_shape(layers, context->options, 1, MIN(keys, FEWEST_DECODED_KEYS)),
                    decoding_shape(layers, context->options, batch, keys)},
                   DISTRIBUTION_LOG,
                   (double)layers->count,
                   context->file->path};
    return importer_add_range(context, context->options->op, &range);
}

static int64_t longest_sequence(const Model *model, const ImportOptions *options) {
    if (options->max_length > 0)
        return options->max_length;
    return model->max_length > 0 ? MIN(model->max_length, IMPORT_USUAL_LENGTH)
                                 : IMPORT_USUAL_LENGTH;
}

bool model_add_tokens(const Model *model, ImportContext *context) {
    const ImportOptions *options = context->options;
    const TokenRange *tokens = options->tokens.items;
    size_t count = options->tokens.count;
    if (count == 0) {
        tokens = DEFAULT_TOKENS;
        count = COUNT_OF(DEFAULT_TOKENS);
        importer_note(context, 0,
                      "--tokens 1,16,4096 is assumed; give your own, or a request trace");
    }
    if (is_attention(options->op) && !options->decoding)
        importer_note(
            context, 0,
            "each of --tokens is the length of one prompt; for decoding, add a request trace");
    bool ok = true;
    int64_t length = options->decoding ? longest_sequence(model, options) : INT64_MAX;
    int64_t most = 1;
    Model merged = without_names(context->scratch, model);
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_products(&merged, context, tokens[i], 1) &&
             add_linears(&merged, context, true, tokens[i], 1);
        TokenRange prompts = {MIN(tokens[i].least, length), MIN(tokens[i].most, length)};
        for (size_t j = 0; ok && j < model->attention.count; j++)
            ok = add_prompts(&model->attention.items[j], context, prompts);
        most = MAX(most, tokens[i].most);
    }
    for (size_t i = 0; ok && options->decoding && i < model->attention.count; i++)
        ok = add_decoding(&model->attention.items[i], context, most, length);
    return ok;
}

static bool add_served(const AttentionLayers *layers, ImportContext *context) {
    const Traffic *traffic = &context->traffic;
    bool mixed = context->options->op == &VARLEN_ATTENTION;
    bool ok = true;
    for (size_t i = 0; ok && !mixed && i < traffic->attention.count; i++)
        ok = add_attention(layers, context, traffic->attention.items[i]);
    for (size_t i = 0; ok && mixed && i < traffic->mixed.bins.count; i++) {
        const MixedSteps *steps = traffic->mixed.bins.items[i];
        Shape shape = mixed_steps_shape(steps, &layers->shape);
        ok = importer_add(context, &VARLEN_ATTENTION, &shape, steps->count * (double)layers->count);
    }
    return ok;
}

bool model_add_traffic(const Model *model, ImportContext *context) {
    const Traffic *traffic = &context->traffic;
    bool ok = true;
    for (size_t i = 0; ok && i < model->attention.count; i++)
        ok = add_served(&model->attention.items[i], context);
    for (int64_t m = 1; ok && m <= traffic->server.step_tokens; m++)
        ok = add_products(model, context, (TokenRange){m, m}, traffic->by_tokens[m]);
    for (int64_t m = 1; ok && m <= traffic->server.max_batch; m++)
        ok = add_linears(model, context, true, (TokenRange){m, m}, traffic->by_sampled[m]);
    return ok;
}
