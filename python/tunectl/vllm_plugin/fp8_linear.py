"""vLLM's linear layers in FP8 with block scales, which call the generated `gemm`.

vLLM still rounds the activations, so that its compiler can fuse that with the operator before.
"""

import functools
from typing import Any

import torch
from vllm.model_executor.layers.quantization.utils import fp8_utils

from ..patching import layers
from ..patching.folder import Part
from . import linear, refusals

PART = "linear"

# These leave the weights as the checkpoint has them.
_KERNELS = (
    "CutlassFp8BlockScaledMMKernel",
    "DeepGemmFp8BlockScaledMMKernel",
    "FlashInferFp8DeepGEMMDynamicBlockScaledKernel",
    "TritonFp8BlockScaledMMKernel",
)
_SCALE_ROWS = 4  # `gemm` takes columns of scales that are padded to a multiple of this

# The operator's `route` is a key of this, and gives the module and vLLM's own kernel.
_routes: dict[str, tuple[Part, Any]] = {}


def _kernel(layer: Any) -> Any:
    """compressed-tensors keeps it in a scheme."""
    owner = getattr(layer, "scheme", None) or getattr(layer, "quant_method", None)
    return getattr(owner, "fp8_linear", None)


def _weight_scales(layer: Any) -> Any:
    scales = getattr(layer, "weight_scale_inv", None)
    return layer.weight_scale if scales is None else scales


def matches(layer: Any) -> bool:
    return _kernel(layer) is not None


def plan(layer: Any, part: Part) -> list[layers.Change]:
    kernel = _kernel(layer)
    kind: type = type(kernel)
    reason = f"its kernel is {kind.__name__}, which has other scales or another layout"
    layers.require(kind.__name__ in _KERNELS, reason)
    layers.require(kernel.config.out_dtype == torch.bfloat16, "its result is not in bf16")
    layers.require_scales_of_blocks(layer.weight, _weight_scales(layer), kernel.weight_group_shape)
    linear.require_tuned(layer, part, "e4m3_block_t")
    _routes.setdefault(kind.__name__, (part, kernel))
    return [(kernel, "__class__", _tuned_class(kind, part))]


def _padded_columns(scales: Any) -> Any:
    """DeepGEMM's are so already. CUTLASS's lack the padding, and Triton's are rows."""
    strides = (1, -(-len(scales) // _SCALE_ROWS) * _SCALE_ROWS)
    if scales.stride() == strides:
        return scales
    return scales.new_empty_strided(scales.shape, strides).copy_(scales)


def _multiply(a: Any, b: Any, scale_a: Any, scale_b: Any, bias: Any, route: str) -> Any:
    """Without `scale_a`, `a` is in bf16, as for vLLM's kernel that rounds it by itself."""
    part, kernel = _routes[route]
    narrow, scales = a.contiguous(), scale_a
    if scale_a is None:
        narrow, scales = fp8_utils.per_token_group_quant_fp8(
            narrow,
            layers.BLOCK,
            column_major_scales=True,
            tma_aligned_scales=True,
            use_ue8m0=kernel.fallback.use_deep_gemm_e8m0,
        )
    try:
        scales = _padded_columns(scales)
        return part.module.gemm(narrow, b, bias, scale_a=scales, scale_b=scale_b, fallback=False)
    except refusals.errors(part) as error:
        refusals.note("FP8 linear layers", error)
    result = kernel.apply_block_scaled_mm(A=a, B=b, As=scale_a, Bs=scale_b)
    return result if bias is None else result + bias


# vLLM traces a model once for all numbers of tokens, so what depends on them must be in here.
_operator = torch.library.custom_op(
    "tunectl_vllm::block_scaled_gemm",
    _multiply,
    mutates_args=(),
    schema="(Tensor a, Tensor b, Tensor? scale_a, Tensor scale_b, Tensor? bias, str route)"
    " -> Tensor",
)
_operator.register_fake(
    lambda a, b, *_: a.new_empty((a.shape[0], b.shape[0]), dtype=torch.bfloat16)
)


@functools.cache
def _tuned_class(original: Any, part: Part) -> type:
    route = original.__name__

    def apply_weights(self: Any, layer: Any, x: Any, bias: Any = None, **keywords: Any) -> Any:
        if not layers.can_pass(torch.bfloat16, *((x,) if bias is None else (x, bias))):
            return original.apply_weights(self, layer, x, bias, **keywords)
        a, scale_a = x.view(-1, x.shape[-1]), None
        if self.apply_input_quant:
            a, scale_a = self.quant_fp8(a, None, None, use_triton=self.use_triton)
        result = _operator(a, layer.weight, scale_a, _weight_scales(layer), bias, route)
        return result.view(*x.shape[:-1], layer.weight.shape[0])

    return layers.subclass(original, part, apply_weights=apply_weights)
