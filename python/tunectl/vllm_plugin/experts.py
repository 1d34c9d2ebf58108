"""vLLM's routed experts, which call the generated `experts`.

vLLM keeps the router, any shared experts and the sum over the GPUs.
"""

import functools
from typing import Any

import torch
from vllm.model_executor.layers.fused_moe.activation import MoEActivation
from vllm.model_executor.layers.fused_moe.routed_experts import RoutedExperts

from ..patching import layers
from ..patching.folder import Part
from . import refusals

PART = "experts"

_METHODS = ("UnquantizedFusedMoEMethod", "Fp8MoEMethod")
_BACK_ENDS = ("TritonExperts", "TritonOrDeepGemmExperts")  # The others reorder the weights.
_LOCAL = "MoEPrepareAndFinalizeNoDPEPModular"  # It sends no tokens, and runs no shared experts.


def matches(layer: Any) -> bool:
    return isinstance(layer, RoutedExperts)


def _require_plain(layer: Any) -> None:
    layers.require(type(layer) is RoutedExperts, f"{type(layer).__name__} has code of its own")
    method, kernel = type(layer.quant_method).__name__, layer.quant_method.moe_kernel
    layers.require(method in _METHODS and kernel, f"its method is {method}")
    back_end = type(kernel.fused_experts).__name__
    layers.require(back_end in _BACK_ENDS, f"its back end is {back_end}, and not triton")
    local = type(kernel.prepare_finalize).__name__ == _LOCAL
    layers.require(local, "its tokens are sent between GPUs")
    layers.require(not layer.moe_config.has_bias, "it has biases")
    tweaks = (layer.swiglu_limit, layer.swiglu_alpha, layer.swiglu_beta)
    swiglu = layer.activation == MoEActivation.SILU and tweaks == (None, None, None)
    layers.require(swiglu, "its activation is not plain SwiGLU")
    layers.require(not layer.apply_router_weight_on_input, "the router's weight is on its input")


def plan(layer: Any, part: Part) -> list[layers.Change]:
    _require_plain(layer)
    w1, w2 = layer.w13_weight, layer.w2_weight
    layers.require_plain(w1, w2)
    narrow = w1.dtype == torch.float8_e4m3fn
    if narrow:
        block = layer.weight_block_size
        layers.require(block, "it has one scale for each expert")
        layers.require_scales_of_blocks(w1, layer.w13_weight_scale_inv, block)
        layers.require_scales_of_blocks(w2, layer.w2_weight_scale_inv, block)
        layers.require(layer.moe_config.in_dtype == torch.bfloat16, "its input is not in bf16")
    count, hidden, inner = w2.shape
    family = count, inner, hidden, "e4m3_block" if narrow else layers.dtype_name(w1.dtype)
    untuned = "experts={} inner={} hidden={} in {} with picks={} is not tuned"
    layers.require((*family, layer.top_k) in part.families, untuned.format(*family, layer.top_k))
    layers.require_kernels(part, w1)
    return [(layer, "__class__", _tuned_class(part, narrow))]


@functools.cache
def _tuned_class(part: Part, narrow: bool) -> type:
    experts = part.module.experts

    # This runs inside an operator of vLLM's, and so is not traced.
    def forward_modular(
        self: Any, x: Any, topk_weights: Any, topk_ids: Any, *shared: Any, **keywords: Any
    ) -> Any:
        ids = topk_ids.int()
        if self.expert_map is not None:  # It has -1 for other GPUs' experts, which adds nothing.
            ids = torch.where(ids < 0, ids, self.expert_map[ids])
        try:
            return experts(
                x.contiguous(),
                self.w13_weight,
                self.w2_weight,
                topk_weights.float().contiguous(),
                ids.contiguous(),
                w1_scale=self.w13_weight_scale_inv if narrow else None,
                w2_scale=self.w2_weight_scale_inv if narrow else None,
                fallback=False,
            )
        except refusals.errors(part) as error:
            refusals.note("experts", error)
        return RoutedExperts.forward_modular(self, x, topk_weights, topk_ids, *shared, **keywords)

    return layers.subclass(RoutedExperts, part, forward_modular=forward_modular)
