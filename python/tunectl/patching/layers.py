"""What the kinds of layers share: the checks of weights and of calls, and their subclasses."""

import sys
from typing import Any

import torch

from .folder import Part

BLOCK = 128  # the rows and columns of FP8 weights that share a scale
FP8_MODULE = "transformers.integrations.finegrained_fp8"

_DTYPES = {torch.bfloat16: "bf16", torch.float16: "f16", torch.float32: "f32"}

Change = tuple[Any, str, Any]  # the arguments of setattr


class Obstacle(Exception):
    """Why a layer must be left as it is."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Obstacle(reason)


def on_gpu(tensor: Any) -> bool:
    return bool(tensor.is_cuda)


def dtype_name(dtype: Any) -> str:
    """In the words of the controls, where they have one."""
    return _DTYPES.get(dtype, str(dtype))


def is_class(kind: type, module: str, name: str) -> bool:
    """Imports nothing, so that a model without transformers can be patched."""
    return (kind.__module__, kind.__name__) == (module, name)


def require_transformers() -> None:
    """For the layers whose patch depends on that library's insides."""
    version = getattr(sys.modules.get("transformers"), "__version__", "0.0").split(".")
    require(version[0] == "5" and int(version[1]) >= 17, "it needs transformers 5, from 5.17 on")


def require_plain(*weights: Any) -> None:
    for weight in weights:
        plain = type(weight) is torch.nn.Parameter and weight.is_contiguous()
        require(plain, "its weight is not a plain, contiguous tensor")


def require_block_scales(layer: Any, weight: Any, scales: Any) -> None:
    """Of one of transformers' FP8 layers."""
    require_plain(weight, scales)
    require(layer.activation_scheme == "dynamic", "its activations have a static scale")
    require_scales_of_blocks(weight, scales, layer.block_size)


def require_scales_of_blocks(weight: Any, scales: Any, block_size: Any) -> None:
    *outer, rows, columns = weight.shape
    require(weight.dtype == torch.float8_e4m3fn, f"its weight is in {dtype_name(weight.dtype)}")
    require(
        tuple(block_size or ()) == (BLOCK, BLOCK)
        and scales.dtype == torch.float32
        and scales.is_contiguous()
        and scales.shape == (*outer, -(-rows // BLOCK), -(-columns // BLOCK)),
        f"its scales are not one f32 for each {BLOCK} x {BLOCK} weights",
    )


def require_kernels(part: Part, weight: Any) -> None:
    """Also loads them, which a call that is being captured could not."""
    require(on_gpu(weight), "it is not on a GPU")
    require(part.module.init(weight.device.index or 0), "nothing is tuned for its GPU")


def require_product(part: Part, weight: Any, dtype: str, layout: str, biased: bool) -> None:
    """That the GEMM with this weight is tuned, and has kernels for its GPU."""
    n, k = weight.shape if layout == "nt" else reversed(weight.shape)
    epilogue, words = ("bias", " with a bias") if biased else ("none", "")
    tuned = (n, k, dtype, layout, epilogue) in part.families
    require(tuned, f"n={n} k={k} in {dtype}{words} is not tuned")
    require_kernels(part, weight)


def can_pass(dtype: Any, *operands: Any) -> bool:
    """Whether a generated module may get these tensors of a call, which must all be in `dtype`."""
    recording = torch.is_grad_enabled()
    for x in operands:
        if x.dtype != dtype or not on_gpu(x) or x.is_nested or (recording and x.requires_grad):
            return False
    return not torch.is_autocast_enabled("cuda") or torch.get_autocast_dtype("cuda") == dtype


def subclass(original: type, part: Part, **methods: Any) -> type:
    return type(f"Tuned{original.__name__}", (original,), {"tunectl_part": part, **methods})
