#include "objectives/import/quantization.h"

#include "base/file.h"
#include "kernels/dtype.h"
#include "objectives/import/config_json.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_PATTERNS_TIMES_LAYERS = 100000 // bounds the time that matching takes
};

static const char *const CONFIG_KEYS[] = {"quantization_config", "compression_config",
                                          "quantization"};

// What stands in place of "config.json" in the name of a quantizer's own file, and its method.
static const char *const SIDECARS[][2] = {
    {"hf_quant_config.json", NULL},
    {"quantize_config.json", "gptq"},
    {"quant_config.json", "awq"},
};

static const char *const IGNORE_KEYS[] = {
    "modules_to_not_convert", "ignored_layers", "ignore",
    "exclude_modules",        "exclude",        "llm_int8_skip_modules"};

// Where checkpoints keep the layers of a language model.
static const char *const LAYER_PATHS[] = {
    "model.layers",
    "model.language_model.layers",
    "language_model.model.layers",
    "backbone.layers",
    "transformer.h",
    "gpt_neox.layers",
};

static bool find_sidecar(Arena *arena, const char *path, Quantization *quantization, Error *error) {
    const char *name = strrchr(path, 'c');
    for (size_t i = 0; text_same(name, "config.json") && i < COUNT_OF(SIDECARS); i++) {
        const char *beside =
            arena_printf(arena, "%.*s%s", (int)(name - path), path, SIDECARS[i][0]);
        const Node *root = NULL;
        Bytes content;
        if (lstat(beside, &(struct stat){0}) != 0) // a link whose file is missing is an error
            continue;
        if (!file_read(arena, beside, NODE_MAX_BYTES, &content, error) ||
            !config_parse(arena, beside, content, &root, error))
            return false;
        const Node *inner = config_get(root, "quantization");
        quantization->node = inner ? inner : root;
        quantization->scheme = SIDECARS[i][1];
        break;
    }
    return true;
}

// By what shares a scale. The names of the schemes that a GEMM computes have this form too.
static const char *scheme_of_scales(Arena *arena, const char *weights, const char *activations) {
    return arena_printf(arena, "fp8 weights by %s with activations by %s", weights, activations);
}

// As in "128x128", from a list of the sides or from that text.
static const char *block_name(Arena *arena, const Node *sides) {
    Text text = {.arena = arena};
    for (size_t i = 0; sides && sides->kind != NODE_MAP && i < node_length(sides); i++) {
        text_separate(&text, "x");
        text_printf(&text, "%s", config_text(node_item(sides, i)));
    }
    return text.size > 0 ? text.data : "block";
}

// Activations are cut as the weights' blocks are, unless their scale is fixed.
static const char *scheme_of_fp8(Arena *arena, const Node *node) {
    const Node *sides = config_get(node, "weight_block_size");
    if (!sides)
        return SCHEME_FP8;
    const char *block = block_name(arena, sides);
    const char *depth = strrchr(block, 'x');
    if (text_same(config_text(config_get(node, "activation_scheme")), "static"))
        return scheme_of_scales(arena, block, "tensor");
    return scheme_of_scales(arena, block, depth ? arena_printf(arena, "1%s", depth) : "group");
}

// ModelOpt's name for a scheme. vLLM runs FP8_PB_WO with blocks of 128 and FP8 activations.
static const char *scheme_of_algorithm(Arena *arena, const Node *node) {
    const char *name = config_text(config_get(node, "quant_algo"));
    if (text_among_any_case(name, "fp8"))
        return scheme_of_fp8(arena, node);
    if (text_among_any_case(name, "fp8_per_channel_per_token"))
        return SCHEME_FP8_CHANNEL;
    if (text_among_any_case(name, "fp8_pb_wo"))
        return SCHEME_FP8_BLOCK;
    return *name != '\0' ? name : NULL;
}

// As in "float8", or "" for operands that a group leaves alone.
static const char *operand_type(Arena *arena, const Node *group, const char *operand) {
    const Node *node = config_get(group, operand);
    return arena_printf(arena, "%s%s", config_text(node_get(node, "type")),
                        config_text(node_get(node, "num_bits")));
}

// What shares a scale. Without a strategy, compressed-tensors goes by the size of a group.
static const char *operand_scales(Arena *arena, const Node *group, const char *operand) {
    const Node *node = config_get(group, operand);
    const char *strategy = config_text(config_get(node, "strategy"));
    const char *size = config_text(config_get(node, "group_size"));
    if (text_same(strategy, "block"))
        return block_name(arena, config_get(node, "block_structure"));
    if (*strategy != '\0' && !text_same(strategy, "group"))
        return strategy;
    if (*size == '\0')
        return *strategy != '\0' ? strategy : "tensor";
    return text_same(size, "-1") ? "channel" : arena_printf(arena, "1x%s", size);
}

static const char *scheme_of_group(Arena *arena, const Node *group) {
    const char *weights = operand_type(arena, group, "weights");
    const char *inputs = operand_type(arena, group, "input_activations");
    if (text_same(weights, "float8") && text_same(inputs, "float8"))
        return scheme_of_scales(arena, operand_scales(arena, group, "weights"),
                                operand_scales(arena, group, "input_activations"));
    return arena_printf(arena, "%s weights with %s activations", weights,
                        *inputs != '\0' ? inputs : "16-bit");
}

// The form of compressed-tensors, which ModelOpt writes too.
static bool read_groups(Arena *arena, const Node *groups, Quantization *quantization,
                        Error *error) {
    for (size_t i = 0; i < groups->count; i++) {
        const char *scheme = scheme_of_group(arena, groups->items[i]);
        const Node *targets = config_get(groups->items[i], "targets");
        if (!targets)
            quantization->scheme = scheme;
        for (size_t j = 0; targets && j < node_length(targets); j++) {
            const Node *target = node_item(targets, j);
            if (text_same(config_text(target), "Linear"))
                quantization->scheme = scheme;
            else if (!module_names_add(&quantization->listed, target, config_text(target), scheme,
                                       error))
                return false;
        }
    }
    return true;
}

static bool read_layers(Arena *arena, const Node *layers, Quantization *quantization,
                        Error *error) {
    for (size_t i = 0; i < layers->count; i++) {
        const Node *layer = layers->items[i];
        const char *scheme = scheme_of_algorithm(arena, layer);
        if (scheme && !module_names_add(&quantization->listed, layer, layer->key, scheme, error))
            return false;
    }
    return true;
}

static const char *name_method(const Node *node, const char *method) {
    if (config_get(node, "sparsity_config"))
        return "sparse weights";
    if (*method != '\0')
        return method;
    return node_get(node, "load_in_8bit") || node_get(node, "load_in_4bit") ? "bitsandbytes"
                                                                            : "(no name)";
}

static bool read_schemes(Arena *arena, Quantization *quantization, Error *error) {
    const Node *node = quantization->node;
    const char *method = config_text(config_get(node, "quant_method"));
    const char *format = config_text(config_get(node, "fmt"));
    const char *algorithm = scheme_of_algorithm(arena, node);
    const Node *layers = config_get(node, "quantized_layers");
    const Node *groups = config_get(node, "config_groups");
    if (text_among_any_case(method, "fp8"))
        quantization->scheme = scheme_of_fp8(arena, node);
    if (text_among_any_case(method, "fbgemm_fp8"))
        quantization->scheme = SCHEME_FP8_CHANNEL;
    if (text_among_any_case(method, "fp8 fbgemm_fp8") && *format != '\0' && !strstr(format, "e4m3"))
        quantization->scheme = format;
    if (layers && layers->kind == NODE_MAP)
        return read_layers(arena, layers, quantization, error);
    if (algorithm && !(groups && text_among_any_case(algorithm, "mixed_precision")))
        quantization->scheme = algorithm;
    else if (groups)
        return read_groups(arena, groups, quantization, error);
    // ModelOpt leaves its algorithm null if only the KV cache is quantized.
    else if (!quantization->scheme && !node_get(node, "quant_algo"))
        quantization->scheme = name_method(node, method);
    return true;
}

static bool read_ignored(Quantization *quantization, Error *error) {
    for (size_t i = 0; i < COUNT_OF(IGNORE_KEYS); i++) {
        const Node *list = config_get(quantization->node, IGNORE_KEYS[i]);
        for (size_t j = 0; list && j < node_length(list); j++) {
            const Node *item = node_item(list, j);
            if (!module_names_add(&quantization->ignored, item, config_text(item), item, error))
                return false;
        }
    }
    return true;
}

bool quantization_read(Arena *arena, const Node *root, const Node *config, size_t layers,
                       Quantization *quantization, Error *error) {
    *quantization = (Quantization){.ignored.plain.arena = arena, .listed.plain.arena = arena};
    for (size_t i = 0; !quantization->node && i < 2 * COUNT_OF(CONFIG_KEYS); i++) {
        const Node *node = config_get(i % 2 == 0 ? root : config, CONFIG_KEYS[i / 2]);
        quantization->node = node && (node->kind == NODE_SCALAR || node->count > 0) ? node : NULL;
    }
    if (!quantization->node && !find_sidecar(arena, root->file, quantization, error))
        return false;
    const Node *node = quantization->node;
    if (!node)
        return true;
    quantization->kv_cache =
        config_get(node, "kv_cache_scheme") || config_get(node, "kv_cache_quant_algo");
    if (!read_schemes(arena, quantization, error) || !read_ignored(quantization, error))
        return false;
    size_t patterns = quantization->ignored.patterns.count + quantization->listed.patterns.count;
    return patterns <= MAX_PATTERNS_TIMES_LAYERS / layers ||
           NODE_FAIL(error, node,
                     "has %zu patterns, and the limit for %zu layers is %zu; give --dtype",
                     patterns, layers, MAX_PATTERNS_TIMES_LAYERS / layers);
}

static const void *find_module(const ModuleNames *list, int64_t layer, const Strings *names) {
    Arena scratch = {0};
    const void *value = NULL;
    bool empty = list->plain.count == 0 && list->patterns.count == 0;
    for (size_t i = 0; !empty && !value && i < names->count; i++) {
        const char *name = names->items[i];
        if (layer < 0)
            value = module_names_find(list, name);
        for (size_t j = 0; layer >= 0 && !value && j < COUNT_OF(LAYER_PATHS); j++)
            value = module_names_find(
                list, arena_printf(&scratch, "%s.%" PRId64 ".%s", LAYER_PATHS[j], layer, name));
    }
    arena_free(&scratch);
    return value;
}

const char *quantization_scheme(const Quantization *quantization, int64_t layer,
                                const Strings *names, bool exempt) {
    if (find_module(&quantization->ignored, layer, names))
        return NULL;
    const char *listed = find_module(&quantization->listed, layer, names);
    return listed || exempt ? listed : quantization->scheme;
}

bool quantization_dtype(const char *scheme, int64_t *dtype) {
    *dtype = DTYPE_E4M3;
    if (text_same(scheme, SCHEME_FP8_BLOCK))
        *dtype = SCALED_BLOCK;
    if (text_same(scheme, SCHEME_FP8_CHANNEL))
        *dtype = SCALED_CHANNEL;
    return *dtype != DTYPE_E4M3 || text_same(scheme, SCHEME_FP8);
}

void quantization_free(Quantization *quantization) {
    module_names_free(&quantization->ignored);
    module_names_free(&quantization->listed);
}
