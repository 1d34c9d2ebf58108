"""Routed experts, which reach the generated `experts` through transformers' ExpertsInterface."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from . import layers
from .folder import Part

PART = "experts"

# The implementation that is registered has this prefix before the name of the one that it replaces.
_PREFIX = "tunectl_"
_REPLACEABLE = ("eager", "batched_mm", "grouped_mm", "deepgemm")


def matches(layer: Any) -> bool:
    return type(layer).__name__.endswith("Experts")


def _is_fp8(kind: type) -> bool:
    return layers.is_class(kind, layers.FP8_MODULE, "FP8Experts")


def _require_swiglu(layer: Any) -> None:
    from transformers.activations import SiLUActivation
    from transformers.integrations.moe import _default_apply_gate

    layers.require(layer.has_gate and not layer.has_bias, "it has biases, or no gate")
    layers.require(layer.is_concatenated and not layer.is_transposed, "its layout is another")
    if _is_fp8(type(layer)):
        plain = layer.swiglu_alpha is None and layer.limit is None
    else:
        plain = type(layer)._apply_gate is _default_apply_gate
    silu = type(getattr(layer, "act_fn", None)) in (SiLUActivation, torch.nn.SiLU)
    layers.require(plain and silu, "its activation is not plain SwiGLU")


def plan(layer: Any, part: Part) -> list[layers.Change]:
    layers.require_transformers()
    kind: Any = type(layer)
    decorated = hasattr(layer, "is_concatenated") and hasattr(kind.forward, "__wrapped__")
    layers.require(decorated, f"{kind.__name__} does not use the ExpertsInterface")
    earlier = (layer.config._experts_implementation or "eager").removeprefix(_PREFIX)
    layers.require(earlier in _REPLACEABLE, f"its implementation is {earlier}")
    _require_swiglu(layer)
    w1, w2 = layer.gate_up_proj, layer.down_proj
    layers.require_plain(w1, w2)
    if _is_fp8(kind):
        layers.require_block_scales(layer, w1, layer.gate_up_proj_scale_inv)
        layers.require_block_scales(layer, w2, layer.down_proj_scale_inv)
    dtype = "e4m3_block" if _is_fp8(kind) else layers.dtype_name(w1.dtype)
    count, hidden, inner = w2.shape
    picks = tuple(each for *rest, each in part.families if rest == [count, inner, hidden, dtype])
    layers.require(picks, f"experts={count} inner={inner} hidden={hidden} in {dtype} is not tuned")
    layers.require_kernels(part, w1)
    _register(earlier)
    return [
        (layer, "__class__", _tuned_class(kind, part, w1.dtype, picks)),
        (layer.config, "_experts_implementation_internal", _PREFIX + earlier),
    ]


@functools.cache
def _register(earlier: str) -> None:
    """One model may have layers of both interfaces, which share its configuration."""
    from transformers.integrations.finegrained_fp8 import ALL_FP8_EXPERTS_FUNCTIONS
    from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

    for interface in (ALL_EXPERTS_FUNCTIONS, ALL_FP8_EXPERTS_FUNCTIONS):
        interface.register(_PREFIX + earlier, _in_front_of(interface.get(earlier, _eager)))


def _eager(layer: Any, *arguments: Any, **keywords: Any) -> Any:
    return inspect.unwrap(type(layer).forward)(layer, *arguments, **keywords)


def _in_front_of(earlier: Callable[..., Any]) -> Callable[..., Any]:
    def forward(layer: Any, hidden_states: Any, top_k_index: Any, top_k_weights: Any) -> Any:
        call = (hidden_states, top_k_index, top_k_weights)
        result = layer.tunectl_run(*call) if hasattr(layer, "tunectl_run") else None
        return earlier(layer, *call) if result is None else result

    return forward


@functools.cache
def _tuned_class(original: type, part: Part, stored: Any, picks: tuple[int, ...]) -> type:
    experts, narrow = part.module.experts, _is_fp8(original)
    dtype = torch.bfloat16 if narrow else stored

    def run(self: Any, x: Any, ids: Any, shares: Any) -> Any:
        """None for a call that the module would refuse."""
        w1, w2 = self.gate_up_proj, self.down_proj
        if not layers.can_pass(dtype, x) or w1.dtype != stored or w2.dtype != stored:
            return None
        if torch.is_grad_enabled() and any(each.requires_grad for each in (w1, w2, shares)):
            return None
        if x.ndim != 2 or ids.ndim != 2 or not any(ids.shape[1] == each for each in picks):
            return None
        return experts(
            x.contiguous(),
            w1,
            w2,
            shares.float().contiguous(),
            ids.int().contiguous(),
            w1_scale=self.gate_up_proj_scale_inv if narrow else None,
            w2_scale=self.down_proj_scale_inv if narrow else None,
        )

    return layers.subclass(original, part, tunectl_run=run)
