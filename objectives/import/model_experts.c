#include "objectives/import/model_experts.h"

#include "kernels/experts/experts.h"
#include "kernels/shape.h"

#include <stdlib.h>

#define OTHER_TYPE "; --dtype imports their sizes in another type"

// NULL if an expert is plain SwiGLU, with the router's weight on its result.
static const char *other_function(Family *family, const Node *block) {
    const Node *differs = node_get(block, "differs");
    if (differs)
        return differs->text;
    const char *activation = family_text(family, "ACTIVATION");
    if (!text_among_any_case(activation, "silu swish swiglu"))
        return arena_printf(family->arena, "their activation is %.40s, and not SiLU", activation);
    if (strtod(config_text(config_get(family->config, "swiglu_limit")), NULL) != 0)
        return "their activation is clamped by swiglu_limit";
    return NULL;
}

// The operation makes the activations' scales itself, so their order does not matter.
static int64_t layer_dtype(const Linear *linear) {
    int64_t dtype = linear->shape.field[GEMM_DTYPE];
    return dtype == SCALED_BLOCK_T ? SCALED_BLOCK : dtype;
}

static bool is_taken(int64_t dtype) {
    return dtype == DTYPE_BF16 || dtype == DTYPE_F16 || dtype == SCALED_BLOCK;
}

// NULL if all the matrices are in one type, which the operation takes.
static const char *other_type(Arena *arena, const Linear *linears, size_t count) {
    int64_t dtype = layer_dtype(linears);
    for (size_t i = 0; i < count; i++) {
        if (linears[i].unsupported)
            return arena_printf(arena, "they are quantized by the method '%.60s'" OTHER_TYPE,
                                linears[i].unsupported);
        if (layer_dtype(&linears[i]) != dtype)
            return "their matrices differ in type" OTHER_TYPE;
    }
    if (is_taken(dtype))
        return NULL;
    return arena_printf(arena, "their type is %s, and --dtype must make it bf16, f16 or e4m3_block",
                        DTYPE_CHOICES[dtype].name);
}

// From the last product, which leads from the inner size back to the hidden one. A type that the
// operation lacks becomes its own of the nearest width.
static Shape layer_shape(const Linear *down, int64_t skew) {
    int64_t dtype = layer_dtype(down);
    if (!is_taken(dtype))
        dtype = dtype_input(dtype) == DTYPE_E4M3 ? SCALED_BLOCK : DTYPE_BF16;
    return (Shape){{
        [ROUTED_TOKENS] = 1,
        [ROUTED_PICKS] = down->picks,
        [ROUTED_EXPERTS] = down->experts / down->ep,
        [ROUTED_N] = down->shape.field[GEMM_K],
        [ROUTED_K] = down->shape.field[GEMM_N],
        [ROUTED_DTYPE] = dtype,
        [ROUTED_SKEW] = skew,
        [ROUTED_ROUTER_EXPERTS] = down->ep > 1 ? down->experts : 0,
    }};
}

static const char *past_limit(Arena *arena, const Shape *shape) {
    Error invalid = {0};
    const char *why =
        EXPERTS.validate(shape, &invalid) ? NULL : arena_strdup(arena, invalid.message);
    error_clear(&invalid);
    return why;
}

bool model_count_experts(Family *family, const Node *block, const Linear *linears, size_t count,
                         Model *model) {
    ImportContext *context = family->context;
    Shape shape = layer_shape(&linears[count - 1], context->options->skew);
    const char *why = other_function(family, block);
    why = why ? why : other_type(family->arena, linears, count);
    why = why ? why : past_limit(family->arena, &shape);
    for (size_t i = 0; i < model->experts.count; i++) {
        ExpertLayers *equal = &model->experts.items[i];
        if (shape_compare(&equal->shape, &shape) == 0 && text_same(equal->unsupported, why)) {
            equal->count++;
            return !why;
        }
    }
    PUSH(context->arena, &model->experts,
         (ExpertLayers){shape, why ? arena_strdup(context->arena, why) : NULL, 1});
    return !why;
}

void model_check_experts(Family *family, const Model *model) {
    const ImportOptions *options = family->context->options;
    bool wanted = import_is_routed(options->op);
    if (model->experts.count == 0 && (wanted || options->ep > 1))
        FAMILY_REFUSE(family, family->config, "this model has no experts; leave out --%s%s",
                      wanted ? "op " : "ep", wanted ? options->op->name : "");
    bool any = false;
    for (size_t i = 0; i < model->experts.count; i++)
        any |= !model->experts.items[i].unsupported;
    if (wanted && !any && model->experts.count > 0)
        FAMILY_REFUSE(family, family->config, "--op %s does not cover its experts: %s",
                      options->op->name, model->experts.items[0].unsupported);
}
