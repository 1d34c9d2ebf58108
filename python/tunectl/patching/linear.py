"""Which linear layers can call a generated module, and the classes that do."""

import functools
from types import ModuleType
from typing import Any

import torch

from .folder import Product, TunedFolder

_DTYPES = {torch.bfloat16: "bf16", torch.float16: "f16", torch.float32: "f32"}


def _on_gpu(tensor: Any) -> bool:
    return bool(tensor.is_cuda)


def _is_conv1d(kind: type) -> bool:
    """transformers' name for a linear layer whose weight is [k, n]."""
    return (kind.__module__, kind.__name__) == ("transformers.pytorch_utils", "Conv1D")


def layout_of(layer: Any) -> str | None:
    """None unless it is a linear layer."""
    if isinstance(layer, torch.nn.Linear):
        return "nt"
    return "nn" if any(map(_is_conv1d, type(layer).__mro__)) else None


def obstacle(layer: Any, tuned: TunedFolder) -> str | None:
    """Why a linear layer must be left as it is; None if it need not be."""
    kind = type(layer)
    if hasattr(kind, "tunectl_module"):
        return "it is patched already"
    if kind is not torch.nn.Linear and not _is_conv1d(kind):
        return f"{kind.__name__} has code of its own"
    if "forward" in vars(layer):
        return "a hook has replaced its forward"
    weight, layout = layer.weight, layout_of(layer)
    if type(weight) is not torch.nn.Parameter or not weight.is_contiguous():
        return "its weight is not a plain, contiguous tensor"
    if not _on_gpu(weight):
        return "it is not on a GPU"
    assert layout
    n, k = weight.shape if layout == "nt" else reversed(weight.shape)
    dtype = _DTYPES.get(weight.dtype, str(weight.dtype))
    epilogue = "none" if layer.bias is None else "bias"
    if Product(n, k, dtype, layout, epilogue) not in tuned.products:
        return f"n={n} k={k} in {dtype}{'' if layer.bias is None else ' with a bias'} is not tuned"
    if not tuned.module.init(weight.device.index or 0):
        return "nothing is tuned for its GPU"
    return None


@functools.cache
def tuned_class(original: Any, module: ModuleType, dtype: Any) -> type:
    """A subclass of `original`. Its own code still runs the calls that the module would refuse."""
    gemm, layout = module.gemm, "nn" if _is_conv1d(original) else "nt"

    def forward(self: Any, input: Any) -> Any:
        weight, bias = self.weight, self.bias
        operands = (input, weight) if bias is None else (input, weight, bias)
        recording = torch.is_grad_enabled()
        for x in operands:
            fits = x.dtype == dtype and _on_gpu(x) and not x.is_nested and x.is_contiguous()
            if not fits or (recording and x.requires_grad):
                return original.forward(self, input)
        if torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda") != dtype:
            return original.forward(self, input)
        return gemm(input, weight, bias, layout=layout)

    members = {"forward": forward, "tunectl_module": module}
    return type(f"Tuned{original.__name__}", (original,), members)
