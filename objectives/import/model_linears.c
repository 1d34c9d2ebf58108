#include "objectives/import/model_linears.h"

#include "objectives/import/model_experts.h"

#include <inttypes.h>

// One of a block's `linears`, with its values for each layer.
typedef struct {
    const char *name; // after any fusing
    Strings modules;  // what a checkpoint may call it
    bool exempt;
    const int64_t *present;
    const int64_t *n;
    const int64_t *k;
    const int64_t *bias;
} Part;

typedef struct {
    Family *family;
    const Quantization *quantization;
    Dtype dtype;
    Model *model;

    const Node *block;
    Rows rows;
    bool once;
    Linear *linears; // room for the block's in one layer
} Reader;

static bool is_set(const Node *node, const char *key) {
    return text_same(config_text(node_get(node, key)), "true");
}

static const char *name_in(Arena *arena, const Node *block, const char *name) {
    const Node *outer = node_get(block, "name");
    return outer ? arena_printf(arena, "%s.%s", outer->text, name) : arena_strdup(arena, name);
}

static Part read_part(const Reader *reader, const Node *node) {
    Family *family = reader->family;
    Arena *arena = family->arena;
    const Node *block = reader->block;
    const char *own = node_get(node, "name")->text;
    const Node *into = node_get(node, "into");
    bool routed = reader->rows == ROWS_ROUTED;
    bool fused = into && (routed || family->context->options->target == TARGET_SERVER);
    Part part = {name_in(family->context->arena, block, fused ? into->text : own),
                 .exempt = is_set(node, "unquantized"),
                 .present = family_part(family, block, node, "when", 1),
                 .n = family_part(family, block, node, "n", 1),
                 .k = family_part(family, block, node, "k", 1),
                 .bias = family_part(family, block, node, "bias", 0)};
    PUSH(arena, &part.modules, name_in(arena, block, own));
    if (into && routed) // some checkpoints store experts fused
        PUSH(arena, &part.modules, name_in(arena, block, into->text));
    if (routed) // the first expert stands for all
        PUSH(arena, &part.modules, name_in(arena, block, arena_printf(arena, "0.%s", own)));
    return part;
}

static void read_routing(Family *family, size_t layer, Linear *linear) {
    linear->experts = family_values(family, "EXPERTS")[layer];
    linear->picks = family_values(family, "PICKS")[layer];
    linear->ep = *family_values(family, "ep");
    if (linear->picks < 1)
        FAMILY_REFUSE(family, family->config, "%s: is missing; add it with the model's value",
                      node_get(family->entry, "PICKS")->text);
    if (linear->picks > linear->experts)
        FAMILY_REFUSE(family, family->config, "%s is more than there are experts",
                      node_get(family->entry, "PICKS")->text);
    family->ok =
        family->ok &&
        (linear->experts % linear->ep == 0 ||
         IMPORTER_FAIL(family->context, "--ep %" PRId64 " does not divide the %" PRId64 " experts",
                       linear->ep, linear->experts));
}

// False if no GEMM computes the scheme. Servers on Hopper transpose the activations' block scales.
static bool find_dtype(const Reader *reader, const char *scheme, int64_t *dtype) {
    const ImportOptions *options = reader->family->context->options;
    if (!scheme || options->has_dtype) {
        *dtype = scheme ? options->dtype : reader->dtype;
        return true;
    }
    bool supported = quantization_dtype(scheme, dtype);
    if (*dtype == SCALED_BLOCK && options->target == TARGET_SERVER)
        *dtype = SCALED_BLOCK_T;
    return supported;
}

static Linear make_linear(const Reader *reader, const Part *part, size_t layer) {
    Family *family = reader->family;
    const char *scheme = quantization_scheme(
        reader->quantization, reader->once ? -1 : (int64_t)layer, &part->modules, part->exempt);
    bool transposed = is_set(reader->block, "transposed") &&
                      family->context->options->target == TARGET_TRANSFORMERS;
    int64_t dtype = 0;
    bool supported = find_dtype(reader, scheme, &dtype);
    Linear linear = {part->name,
                     {{
                         [GEMM_M] = 1,
                         [GEMM_N] = part->n[layer],
                         [GEMM_K] = part->k[layer],
                         [GEMM_BATCH] = 1,
                         [GEMM_DTYPE] = dtype,
                         [GEMM_LAYOUT] = transposed && !scheme ? LAYOUT_NN : LAYOUT_NT,
                         [GEMM_EPILOGUE] = part->bias[layer] ? EPILOGUE_BIAS : EPILOGUE_NONE,
                     }},
                     supported ? NULL : scheme,
                     reader->rows,
                     part->exempt,
                     .count = 1};
    if (part->n[layer] < 1 || part->k[layer] < 1 || part->n[layer] > INT32_MAX ||
        part->k[layer] > INT32_MAX)
        FAMILY_REFUSE(family, family->config,
                      "its sizes give %s a weight of %" PRId64 " x %" PRId64
                      "; one of them is missing or wrong",
                      part->name, part->n[layer], part->k[layer]);
    if (reader->rows == ROWS_ROUTED)
        read_routing(family, layer, &linear);
    return linear;
}

static bool are_equal(const Linear *a, const Linear *b) {
    return text_same(a->name, b->name) && model_same_calls(a, b);
}

static bool can_fuse(const Linear *a, Linear b) {
    b.shape.field[GEMM_N] = a->shape.field[GEMM_N];
    return are_equal(a, &b);
}

static void fuse(Linear *first, const Linear *next) {
    int64_t *size = first->shape.field;
    bool has_blocks = size[GEMM_DTYPE] == SCALED_BLOCK || size[GEMM_DTYPE] == SCALED_BLOCK_T;
    first->misaligned |= has_blocks && size[GEMM_N] % SCALE_BLOCK != 0;
    size[GEMM_N] += next->shape.field[GEMM_N];
}

static void count_linear(const Reader *reader, Linear linear) {
    Model *model = reader->model;
    Arena *arena = reader->family->context->arena;
    for (size_t i = 0; i < model->linears.count; i++) {
        Linear *equal = &model->linears.items[i];
        if (are_equal(equal, &linear)) {
            equal->count++;
            equal->misaligned |= linear.misaligned;
            return;
        }
    }
    if (model->linears.count == MODEL_MAX_DISTINCT)
        FAMILY_REFUSE(reader->family, reader->family->config,
                      "has more than the limit of %d distinct linear layers", MODEL_MAX_DISTINCT);
    if (linear.unsupported)
        linear.unsupported = arena_strdup(arena, linear.unsupported);
    PUSH(arena, &model->linears, linear);
}

// Parts that are fused follow one another, and have one name.
static void read_layer(const Reader *reader, const Part *parts, size_t count, size_t layer) {
    Linear *linears = reader->linears;
    size_t made = 0;
    for (size_t i = 0; i < count; i++) {
        if (!parts[i].present[layer])
            continue;
        Linear linear = make_linear(reader, &parts[i], layer);
        if (!reader->family->ok)
            return;
        if (made > 0 && can_fuse(&linears[made - 1], linear))
            fuse(&linears[made - 1], &linear);
        else
            linears[made++] = linear;
    }
    bool grouped = reader->rows == ROWS_ROUTED &&
                   model_count_experts(reader->family, reader->block, linears, made, reader->model);
    for (size_t i = 0; i < made; i++) {
        linears[i].grouped = grouped;
        count_linear(reader, linears[i]);
    }
}

// NULL if no layer has the block, so that its keys are not asked for.
static const int64_t *layers_with(Family *family, const Node *block) {
    const int64_t *present = family_part(family, block, block, "when", 1);
    for (size_t i = 0; i < family->layers; i++) {
        if (present[i])
            return present;
    }
    return NULL;
}

static void read_block(const Reader *reader) {
    Family *family = reader->family;
    const int64_t *present = layers_with(family, reader->block);
    if (!present)
        return;
    const Node *nodes = node_get(reader->block, "linears");
    Part *parts = NEW_ARRAY(family->arena, Part, nodes->count);
    for (size_t i = 0; i < nodes->count; i++)
        parts[i] = read_part(reader, nodes->items[i]);
    for (size_t layer = 0; family->ok && layer < (reader->once ? 1 : family->layers); layer++) {
        if (present[layer])
            read_layer(reader, parts, nodes->count, layer);
    }
}

void model_read_linears(Family *family, const Quantization *quantization, Dtype dtype,
                        Model *model) {
    const Node *blocks = node_get(family->entry, "blocks");
    for (size_t i = 0; i < blocks->count; i++) {
        const Node *block = blocks->items[i];
        const char *rows = config_text(node_get(block, "rows"));
        Reader reader = {family, quantization, dtype, model, block, .once = is_set(block, "once")};
        reader.linears = NEW_ARRAY(family->arena, Linear, node_get(block, "linears")->count);
        if (*rows != '\0')
            reader.rows = text_same(rows, "routed") ? ROWS_ROUTED : ROWS_SAMPLED;
        read_block(&reader);
    }
}

void model_check_split(Family *family) {
    const Node *blocks = node_get(family->entry, "blocks");
    for (size_t i = 0; i < blocks->count; i++) {
        const Node *block = blocks->items[i];
        int64_t tp = *family_part(family, NULL, block, "tp", *family_values(family, "tp"));
        const Node *split = tp > 1 ? node_get(block, "split") : NULL;
        const int64_t *present = split ? layers_with(family, block) : NULL;
        for (size_t j = 0; present && j < split->count; j++) {
            const char *name = split->items[j]->key;
            const int64_t *sizes = family_part(family, block, split, name, 0);
            for (size_t layer = 0; family->ok && layer < family->layers; layer++)
                family->ok = !present[layer] || sizes[layer] % tp == 0 ||
                             IMPORTER_FAIL(family->context,
                                           "--tp %" PRId64 " does not divide the %" PRId64 " %s",
                                           tp, sizes[layer], name);
        }
    }
}
