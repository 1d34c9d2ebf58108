"""transformers' FP8 linear layers, which call the generated `gemm` with block scales."""

import functools
from typing import Any

import torch

from . import layers
from .folder import Part

PART = "linear"

_LARGEST = torch.finfo(torch.float8_e4m3fn).max
_LEAST_SCALE = 1e-30  # so that a block of zeros stays zeros


def matches(layer: Any) -> bool:
    return layers.is_class(type(layer), layers.FP8_MODULE, "FP8Linear")


def plan(layer: Any, part: Part) -> list[layers.Change]:
    layers.require_transformers()
    layers.require_block_scales(layer, layer.weight, layer.weight_scale_inv)
    layers.require(layer.in_features % layers.BLOCK == 0, f"{layers.BLOCK} does not divide its k")
    fits = layer.bias is None or layer.bias.dtype == torch.bfloat16
    layers.require(fits, "its bias is not in bf16")
    layers.require_product(part, layer.weight, "e4m3_block", "nt", layer.bias is not None)
    return [(layer, "__class__", _tuned_class(layer.__class__, part))]


def _quantize(x: Any) -> tuple[Any, Any]:
    """`x` in e4m3, and a scale for each 1 x 128 values. torch.compile fuses these operators."""
    blocks = x.contiguous().unflatten(-1, (-1, layers.BLOCK)).float()
    scales = (blocks.abs().amax(-1) / _LARGEST).clamp(min=_LEAST_SCALE)
    return (blocks / scales[..., None]).to(torch.float8_e4m3fn).flatten(-2), scales


@functools.cache
def _tuned_class(original: Any, part: Part) -> type:
    gemm = part.module.gemm

    def forward(self: Any, input: Any) -> Any:
        weight, bias = self.weight, self.bias
        wide = (input,) if bias is None else (input, bias)
        narrow = weight.dtype == torch.float8_e4m3fn
        recording = torch.is_grad_enabled() and weight.requires_grad
        if recording or not narrow or not layers.can_pass(torch.bfloat16, *wide):
            return original.forward(self, input)
        a, scales = _quantize(input)
        return gemm(a, weight, bias, scale_a=scales, scale_b=self.weight_scale_inv)

    return layers.subclass(original, part, forward=forward)
