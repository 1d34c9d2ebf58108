// A Hugging Face config.json.
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/import/model_experts.h"
#include "objectives/import/model_linears.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONFIG_MAX_BYTES = 4 << 20,
};

static const Node *find_either(const Node *map, const char *key, const char *other) {
    const Node *node = config_get(map, key);
    return node ? node : config_get(map, other);
}

static bool asks_for_fp8(const ImportOptions *options) {
    return options->has_dtype && dtype_input(options->dtype) == DTYPE_E4M3;
}

// That of the activations, and of the layers that are not quantized.
static Dtype read_dtype(Family *family, const Node *root) {
    const ImportOptions *options = family->context->options;
    const Node *node = find_either(family->config, "dtype", "torch_dtype");
    node = node ? node : find_either(root, "dtype", "torch_dtype");
    Dtype dtype = DTYPE_BF16;
    if (asks_for_fp8(options))
        return dtype;
    if (options->has_dtype || !node)
        return (Dtype)importer_default_dtype(family->context);
    if (!foreign_dtype(config_text(node), &dtype))
        FAMILY_REFUSE(family, node, "'%.40s' is not supported; give --dtype", config_text(node));
    return dtype;
}

// Routers and the logits alone would be no use.
static void check_schemes(Family *family, const Quantization *quantization, const Model *model) {
    const char *unsupported = NULL;
    bool useful = false;
    for (size_t i = 0; i < model->linears.count; i++) {
        const Linear *linear = &model->linears.items[i];
        unsupported = unsupported ? unsupported : linear->unsupported;
        useful = useful || (!linear->unsupported && !linear->exempt && !linear->grouped);
    }
    if (unsupported && !useful)
        FAMILY_REFUSE(family, quantization->node,
                      "the method '%.60s' is not supported; for the same sizes in another type, "
                      "give --dtype",
                      unsupported);
}

static void remark_on_scales(ImportContext *context, const Linear *linear, Dtype dtype) {
    if (linear->misaligned)
        importer_note(context, 0,
                      "a part of %s is not a multiple of %d rows on one GPU, so the checkpoint's "
                      "blocks of scales do not line up with those of the fused layer",
                      linear->name, SCALE_BLOCK);
    if (dtype_has_fine_scales(linear->shape.field[GEMM_DTYPE]) && dtype != DTYPE_BF16)
        importer_note(context, 0, "its fp8 layers are imported with results in bf16, not in its %s",
                      DTYPE_CHOICES[dtype].name);
}

static void remark_on_linears(Family *family, Dtype dtype, const Model *model) {
    ImportContext *context = family->context;
    for (size_t i = 0; i < model->linears.count; i++) {
        const Linear *linear = &model->linears.items[i];
        if (linear->unsupported || linear->grouped != import_is_routed(context->options->op))
            continue;
        if (linear->shape.field[GEMM_DTYPE] == DTYPE_E4M3 && !context->options->has_dtype)
            importer_note(context, 0,
                          "its fp8 layers are imported as e4m3, without their scales; --dtype sets "
                          "another type");
        remark_on_scales(context, linear, dtype);
    }
}

static void remark_on_gemms(Family *family, const Model *model) {
    ImportContext *context = family->context;
    bool dense_experts = false;
    for (size_t i = 0; i < model->linears.count; i++) {
        const Linear *linear = &model->linears.items[i];
        dense_experts |= linear->rows == ROWS_ROUTED && !linear->grouped && !linear->unsupported;
    }
    for (size_t i = 0; dense_experts && i < model->experts.count; i++) {
        if (model->experts.items[i].unsupported)
            importer_note(context, 0,
                          "each expert is one GEMM, with tokens routed evenly, where --op experts "
                          "does not cover them: %s",
                          model->experts.items[i].unsupported);
    }
    if (*family_values(family, "LATENT") && context->options->target == TARGET_SERVER)
        importer_note(context, 0,
                      "the projections of latent attention (MLA) are imported one by one; a server "
                      "may fuse or absorb some");
}

static double plain_scale(Family *family, size_t layer) {
    return 1 / sqrt((double)family_values(family, "HEAD_SIZE")[layer]);
}

// 0 if it is the plain one.
static double other_scale(Family *family, size_t layer) {
    double plain = plain_scale(family, layer);
    double scale = family_real(family, "SCALE");
    if (scale == 0)
        scale = 1 / sqrt((double)family_values(family, "SCALE_SQUARED_INVERSE")[layer]);
    return fabs(scale - plain) > 1e-6 * plain ? scale : 0;
}

// Whether a layer's attention differs from the plain one. If so, says how.
static bool compare_attention(Family *family, size_t layer) {
    ImportContext *context = family->context;
    double scale = other_scale(family, layer);
    double softcap = family_real(family, "SOFTCAP");
    Text text = {.arena = family->arena};
    if (scale != 0)
        text_printf(&text, "a scale of %.4g in place of %.4g", scale, plain_scale(family, layer));
    if (softcap != 0) {
        text_separate(&text, " and ");
        text_printf(&text, "a soft cap of %g", softcap);
    }
    if (family_values(family, "SINKS")[layer]) {
        text_separate(&text, " and ");
        text_printf(&text, "sinks");
    }
    if (text.size == 0)
        return false;
    context->other_attention = arena_printf(
        context->arena, "its attention has %s, which only varlen_attention computes", text.data);
    importer_note(context, 0, "%s; only the sizes are the model's", context->other_attention);
    return true;
}

static int64_t real_argument(Family *family, const char *what, double value) {
    if (value != 0 && !(value >= FLT_MIN && value <= FLT_MAX))
        FAMILY_REFUSE(family, family->config, "its attention has %s of %g, which is not supported",
                      what, value);
    return value > 0 ? field_from_real((float)value) : 0;
}

// Sinks are an operand that every call may have.
static void add_varlen_fields(Family *family, size_t layer, AttentionLayers *layers) {
    int64_t *field = layers->shape.field;
    field[VARLEN_PAGE_SIZE] = family->context->options->page_size;
    field[VARLEN_KV_DTYPE] = family->context->options->kv_dtype;
    field[VARLEN_WINDOW] = layers->window > 0 ? layers->window : VARLEN_NO_WINDOW;
    field[VARLEN_SCALE] = real_argument(family, "a scale", other_scale(family, layer));
    field[VARLEN_SOFTCAP] = real_argument(family, "a soft cap", family_real(family, "SOFTCAP"));
    layers->window = 0;
}

static void count_attention(Family *family, size_t layer, Dtype dtype, Model *model) {
    int64_t tp = *family_values(family, "tp");
    AttentionLayers layers = {
        {{
            [ATTENTION_BATCH] = 1,
            [ATTENTION_Q_LEN] = 1,
            [ATTENTION_KV_LEN] = 1,
            [ATTENTION_HEADS] = family_values(family, "HEADS")[layer] / tp,
            [ATTENTION_KV_HEADS] = (family_values(family, "KV_HEADS")[layer] + tp - 1) / tp,
            [ATTENTION_HEAD_DIM] = family_values(family, "HEAD_SIZE")[layer],
            [ATTENTION_CAUSAL] = family_values(family, "CAUSAL")[layer] != 0,
            [ATTENTION_DTYPE] = dtype,
        }},
        family_values(family, "WINDOW")[layer],
    };
    if (family->context->options->op == &VARLEN_ATTENTION)
        add_varlen_fields(family, layer, &layers);
    else
        layers.shape.field[ATTENTION_PAGE_SIZE] = family->context->options->page_size;
    size_t i = 0;
    while (i < model->attention.count &&
           memcmp(&model->attention.items[i], &layers, offsetof(AttentionLayers, count)) != 0)
        i++;
    if (i == MODEL_MAX_DISTINCT)
        FAMILY_REFUSE(family, family->config,
                      "has more than the limit of %d distinct layers of attention",
                      MODEL_MAX_DISTINCT);
    if (i == model->attention.count)
        PUSH(family->context->arena, &model->attention, layers);
    model->attention.items[i].count++;
}

static void read_attention(Family *family, Dtype dtype, Model *model) {
    if (*family_values(family, "LATENT"))
        FAMILY_REFUSE(family, family->config,
                      "this model has latent attention (MLA), which is not the attention that "
                      "tunectl describes; its linear layers import with --op gemm");
    const Node *longest = find_either(family->config, "max_position_embeddings", "n_positions");
    model->max_length = strtoll(config_text(longest), NULL, 10);
    const Operation *op = family->context->options->op;
    if ((size_t)dtype >= op->fields[ATTENTION_DTYPE].choice_count)
        FAMILY_REFUSE(family, family->config, "%s is not for %s; give --dtype bf16 or f16",
                      op->name, DTYPE_CHOICES[dtype].name);
    bool differs = false;
    for (size_t i = 0; family->ok && i < family->layers; i++) {
        if (!family_values(family, "ATTENDS")[i])
            continue;
        int64_t keys = family_values(family, "HEAD_SIZE")[i];
        int64_t values = family_values(family, "VALUE_SIZE")[i];
        if (keys != values)
            FAMILY_REFUSE(family, family->config,
                          "its heads have %" PRId64 " columns of keys and %" PRId64
                          " of values, which is not the attention that tunectl describes; its "
                          "linear layers import with --op gemm",
                          keys, values);
        count_attention(family, i, dtype, model);
        differs = differs || (op == &ATTENTION && compare_attention(family, i));
    }
}

static void check_heads(Family *family) {
    const int64_t *heads = family_values(family, "HEADS");
    const int64_t *kv_heads = family_values(family, "KV_HEADS");
    for (size_t i = 0; i < family->layers; i++) {
        if (kv_heads[i] < 1 || heads[i] % kv_heads[i] != 0)
            FAMILY_REFUSE(family, family->config,
                          "num_key_value_heads (%" PRId64
                          ") must divide num_attention_heads (%" PRId64 ")",
                          kv_heads[i], heads[i]);
    }
}

static void read_layers(Family *family, const Node *root, Dtype dtype, Model *model) {
    ImportContext *context = family->context;
    const ImportOptions *options = context->options;
    Quantization quantization = {0};
    if (options->has_dtype)
        quantization.scheme = asks_for_fp8(options) ? SCHEME_FP8 : NULL;
    else
        family->ok = family->ok && quantization_read(family->arena, root, family->config,
                                                     family->layers, &quantization, context->error);
    if (!is_attention(options->op)) {
        model_read_linears(family, &quantization, dtype, model);
        model_check_experts(family, model);
        remark_on_linears(family, dtype, model);
    }
    if (options->op == &GEMM) {
        check_schemes(family, &quantization, model);
        remark_on_gemms(family, model);
    }
    if (is_attention(options->op)) {
        read_attention(family, dtype, model);
        if (quantization.kv_cache && options->kv_dtype == 0)
            importer_note(context, 0, "its KV cache is quantized, and is imported in 16 bits%s",
                          options->op == &ATTENTION ? "" : "; give --kv-dtype e4m3");
    }
    quantization_free(&quantization);
}

static void read_model(Family *family, const Node *root, Model *model) {
    ImportContext *context = family->context;
    Dtype dtype = read_dtype(family, root);
    family_values(family, "layer_types"); // a foreign kind of layer has other products too
    check_heads(family);
    model_check_split(family);
    read_layers(family, root, dtype, model);
    family_remark(family);
    if (find_either(root, "vision_config", "audio_config"))
        importer_note(context, 0,
                      "only the language model is imported, not its vision or audio encoder");
    if (context->options->tp > 1)
        importer_note(context, 0, "the shapes are those of one GPU, with --tp %" PRId64,
                      context->options->tp);
    if (context->options->ep > 1)
        importer_note(context, 0,
                      "with --ep %" PRId64
                      ", one GPU has its share of whole experts, and the tokens "
                      "that are routed are those of all GPUs",
                      context->options->ep);
}

static bool read_config(Arena *scratch, Stream *stream, ImportContext *context) {
    Bytes content;
    const Node *root = NULL;
    if (!stream_rest(scratch, stream, CONFIG_MAX_BYTES, &content, context->error) ||
        !config_parse(scratch, context->file->path, content, &root, context->error))
        return false;
    const Node *config = find_either(root, "text_config", "llm_config");
    config = config ? config : root;
    if (config->kind != NODE_MAP)
        return NODE_FAIL(context->error, config, "expected a JSON object with the model's keys");
    Family family = family_open(scratch, context, root, config);
    Model *model = NEW(context->arena, Model);
    model->file = context->file;
    PUSH(context->arena, &context->models, model);
    read_model(&family, root, model);
    return family.ok;
}

static bool recognises(const char *head) {
    return json_mentions(head, "model_type") || json_mentions(head, "hidden_size");
}

const Importer MODEL_IMPORTER = {
    .format = "Hugging Face config.json",
    .sign = "JSON with model_type",
    .content = HOLDS_MODEL,
    .recognises = recognises,
    .read = read_config,
};
