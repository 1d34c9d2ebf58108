"""Linear layers in 16 or 32 bits, which call the generated `gemm`."""

import functools
from typing import Any

import torch

from . import layers
from .folder import Part

PART = "linear"


def _is_conv1d(kind: type) -> bool:
    """transformers' name for a linear layer whose weight is [k, n]."""
    return layers.is_class(kind, "transformers.pytorch_utils", "Conv1D")


def matches(layer: Any) -> bool:
    return isinstance(layer, torch.nn.Linear) or any(map(_is_conv1d, type(layer).__mro__))


def plan(layer: Any, part: Part) -> list[layers.Change]:
    kind: type = type(layer)
    plain = kind is torch.nn.Linear or _is_conv1d(kind)
    layers.require(plain, f"{kind.__name__} has code of its own")
    layers.require_plain(layer.weight)
    dtype, layout = layer.weight.dtype, "nn" if _is_conv1d(kind) else "nt"
    biased = layer.bias is not None
    layers.require_product(part, layer.weight, layers.dtype_name(dtype), layout, biased)
    return [(layer, "__class__", tuned_class(kind, part, dtype, layout))]


@functools.cache
def tuned_class(original: Any, part: Part, dtype: Any, layout: str) -> type:
    """Its own code still runs the calls that the module would refuse."""
    gemm = part.module.gemm

    def forward(self: Any, input: Any) -> Any:
        weight, bias = self.weight, self.bias
        operands = (input, weight) if bias is None else (input, weight, bias)
        if layers.can_pass(dtype, *operands) and all(x.is_contiguous() for x in operands):
            return gemm(input, weight, bias, layout=layout)
        return original.forward(self, input)

    return layers.subclass(original, part, forward=forward)
