#include "objectives/import/custom_operators.h"

#include "kernels/varlen_attention/varlen_attention.h"

#include <fnmatch.h>
#include <string.h>

// Each pattern is matched against a name without its namespace, between underscores. A namespace
// such as fbgemm or _moe_C says nothing of the operator.
static const char *const PRODUCTS[] = {
    "*_mm_*",     "*_[bg]mm_*",        "*addmm_*",      "*addbmm_*", "*gemm_*",
    "*_matmul_*", "_f8[fi][48]bf16_*", "_bf16i4bf16_*", NULL,
};
static const char *const EXPERT_LAYERS[] = {"*_moe_*", "*_fmoe_*", "*_fused_experts_*", NULL};
static const char *const ATTENTIONS[] = {"*attention*", "*attn*", NULL};

// What prepares or follows the work, and Inductor's pointwise and reducing kernels, which are named
// after the operators around them.
static const char *const HELPERS[] = {
    "_triton_poi_*", "_triton_red_*", "_triton_per_*", "*_pack_*",     "*_repack_*",  "*_prepack_*",
    "*_quantize_*",  "*_align_*",     "*_sum_*",       "*permute_*",   "*_sorting_*", "*_topk_*",
    "*_gate_",       "*_metadata_*",  "_merge_*",      "*_supports_*", "*_data_*",    NULL,
};

// PyTorch's own, which wrap the operators that are imported or are wrapped by them.
static const char *const WRAPPERS[] = {"aten::*matmul*", "aten::*attention*", "autograd::*",
                                       "*Backward[0-9]", NULL};

static bool matches(const char *name, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns != NULL;
}

static const char *without_namespace(const char *name) {
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static bool does_work(const Operation *op, const char *name, bool *has_experts) {
    if (matches(name, WRAPPERS))
        return false;
    Arena scratch = {0};
    const char *words = arena_printf(&scratch, "_%s_", without_namespace(name));
    *has_experts = (op == &GEMM || import_is_routed(op)) && matches(words, EXPERT_LAYERS);
    // FlashAttention's operators are named only by their namespace, as in flash_attn_3::fwd.
    bool named = *has_experts || (op == &GEMM && matches(words, PRODUCTS)) ||
                 (is_attention(op) && matches(name, ATTENTIONS));
    bool works = named && !matches(words, HELPERS);
    arena_free(&scratch);
    return works;
}

void custom_operators_see(CustomOperators *custom, ImportContext *context, const char *name,
                          TraceSpan span) {
    bool has_experts = false;
    if (!does_work(context->options->op, name, &has_experts))
        return;
    if (!trace_span_holds(&custom->span, &span))
        custom_operators_finish(custom, context);
    custom->name.size = 0;
    text_printf(&custom->name, "%.80s", name);
    *custom = (CustomOperators){custom->name, span, context->line, has_experts};
}

// A layer of experts may call mm for its router, and still run the experts in kernels of its own.
void custom_operators_see_call(CustomOperators *custom, TraceSpan span) {
    if (!custom->has_experts && trace_span_holds(&custom->span, &span))
        custom->name.size = 0;
}

void custom_operators_finish(CustomOperators *custom, ImportContext *context) {
    if (custom->name.size == 0)
        return;
    int line = context->line;
    context->line = custom->line;
    importer_skip(context, 1, "the operator %s is not one that can be imported", custom->name.data);
    context->line = line;
    custom->name.size = 0;
}
