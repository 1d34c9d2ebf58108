"""Attention, which reaches the generated `attention` through transformers' AttentionInterface.

The implementation that is registered stands in front of SDPA, and gets SDPA's masks. It takes two
kinds of call, in the forms that `--target transformers` imports: decoding and whole prompts.
"""

import functools
import inspect
import re
import sys
from typing import Any

import torch

from . import layers
from .folder import Part

PART = "attention"

_NAME = "tunectl"

# A family's `causal`, `layout` and `varlen`.
_DECODING = (True, "bhsd", True)
_PROMPTS = (True, "bshd", False)

# These keywords do not change what SDPA computes. A sliding window is in the mask.
_HARMLESS = (
    "cache_position",
    "output_hidden_states",
    "output_router_logits",
    "position_ids",
    "return_dict",
    "sliding_window",
    "use_cache",
)


def matches(layer: Any) -> bool:
    return type(layer).__name__.endswith("Attention")


@functools.cache
def _asks_for_sdpa(module: str) -> bool:
    """Whether a model's code may do something else once its implementation has another name."""
    try:
        source = inspect.getsource(sys.modules[module])
    except (KeyError, OSError, TypeError):
        return True
    return re.search(r"""_attn_implementation\b.*["']sdpa["']""", source) is not None


def _is_plain_scale(scale: float | None, head_dim: int) -> bool:
    return scale is None or abs(scale * scale * head_dim - 1) < 1e-6


def _sizes(layer: Any) -> tuple[int, int, int]:
    """The heads, KV heads and head_dim that its calls are expected to have."""
    heads = getattr(layer.config, "num_attention_heads", 0)
    head_dim = getattr(layer, "head_dim", 0) or getattr(layer, "head_size", 0)
    layers.require(heads and head_dim, "the sizes of its heads are not known")
    return heads, heads // getattr(layer, "num_key_value_groups", 1), head_dim


def plan(layer: Any, part: Part) -> list[layers.Change]:
    kind: Any = type(layer)
    names = inspect.unwrap(kind.forward).__code__.co_names
    usual = "ALL_ATTENTION_FUNCTIONS" in names and hasattr(layer, "config")
    layers.require(usual, f"{kind.__name__} does not use the AttentionInterface")
    layers.require_transformers()
    earlier = layer.config._attn_implementation
    layers.require(earlier in ("sdpa", _NAME), f"its implementation is {earlier}, and not sdpa")
    layers.require(not _asks_for_sdpa(kind.__module__), "its model has code of its own for sdpa")
    layers.require(getattr(layer, "is_causal", True), "it is not causal")
    weight = next(layer.parameters(), None)
    if weight is None:
        raise layers.Obstacle("it has no weights that show its type")
    heads, kv_heads, head_dim = _sizes(layer)
    plain = _is_plain_scale(getattr(layer, "scaling", None), head_dim)
    layers.require(plain, "its scale is not 1/sqrt(head_dim)")
    layers.require(not getattr(layer, "attn_logit_softcapping", None), "it has a soft cap")
    dtype = torch.bfloat16 if weight.dtype == torch.float8_e4m3fn else weight.dtype
    family = (heads, kv_heads, head_dim, layers.dtype_name(dtype))
    forms = tuple(form for form in (_DECODING, _PROMPTS) if (*family, *form) in part.families)
    served = hasattr(part.module, "flash_attn_varlen_func")
    layers.require(not served, "the folder is tuned for a server; tune with --target transformers")
    layers.require(forms, "heads={} kv_heads={} head_dim={} in {} is not tuned".format(*family))
    layers.require_kernels(part, weight)
    _register()
    return [
        (layer, "__class__", _tuned_class(kind, part, dtype, family[:3], forms)),
        (layer.config, "_attn_implementation_internal", _NAME),
    ]


@functools.cache
def _register() -> None:
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

    from .masks import noted_mask

    def forward(layer: Any, q: Any, k: Any, v: Any, attention_mask: Any, **keywords: Any) -> Any:
        call = (q, k, v, attention_mask)
        if hasattr(layer, "tunectl_run") and _is_plain(layer, q, keywords):
            result = layer.tunectl_run(*call)
            if result is not None:
                return result, None
        return ALL_ATTENTION_FUNCTIONS["sdpa"](layer, *call, **keywords)

    AttentionInterface.register(_NAME, forward)
    AttentionMaskInterface.register(_NAME, noted_mask)


def _is_plain(layer: Any, q: Any, keywords: dict[str, Any]) -> bool:
    """Whether a call asks for causal attention and no more. An unknown keyword asks for more."""
    for name, value in keywords.items():
        if name == "scaling":
            plain = _is_plain_scale(value, q.shape[-1])
        elif name == "dropout":
            plain = not value
        elif name == "is_causal":
            plain = value is None or value is True
        else:
            plain = name in _HARMLESS or value is None or value is False
        if not plain:
            return False
    return bool(getattr(layer, "is_causal", True))


@functools.cache
def _tuned_class(
    original: type, part: Part, dtype: Any, sizes: tuple[int, ...], forms: tuple[Any, ...]
) -> type:
    attention = part.module.attention
    decodes, takes_prompts = _DECODING in forms, _PROMPTS in forms
    heads, kv_heads, head_dim = sizes

    def decode(q: Any, k: Any, v: Any, mask: Any) -> Any:
        batch, kv_len = q.shape[0], k.shape[2]
        if mask is None:  # Without lengths, cuDNN might get the call, and plan anew for each step.
            lengths = torch.full((batch,), kv_len, dtype=torch.int32, device=q.device)
        elif hasattr(mask, "tunectl_lengths") and mask.shape == (batch, 1, 1, kv_len):
            lengths = mask.tunectl_lengths
        else:
            return None
        if not (k.is_contiguous() and v.is_contiguous()) or lengths.device != q.device:
            return None
        o = attention(q.contiguous(), k, v, causal=True, layout="bhsd", kv_lens=lengths)
        return o.view(batch, 1, heads, head_dim)

    def prefill(q: Any, k: Any, v: Any, mask: Any) -> Any:
        """Without a mask SDPA aligns top-left, so that it sees only as many keys as queries."""
        q_len, kv_len = q.shape[2], k.shape[2]
        if mask is None:
            whole = kv_len >= q_len
        else:
            whole = hasattr(mask, "tunectl_causal") and mask.shape[2:] == (q_len, kv_len)
        if not whole:
            return None
        q, k, v = (x[:, :, :q_len].transpose(1, 2).contiguous() for x in (q, k, v))
        return attention(q, k, v, causal=True)

    def run(self: Any, q: Any, k: Any, v: Any, mask: Any) -> Any:
        """Takes [batch, heads, length, head_dim]. None unless the module does the call exactly."""
        if not layers.can_pass(dtype, q, k, v) or q.ndim != 4:
            return None
        batch, q_len, cache = q.shape[0], q.shape[2], (kv_heads, k.shape[2], head_dim)
        if q.shape != (batch, heads, q_len, head_dim) or not k.shape == v.shape == (batch, *cache):
            return None
        if q_len == 1:
            return decode(q, k, v, mask) if decodes else None
        return prefill(q, k, v, mask) if takes_prompts else None

    return layers.subclass(original, part, tunectl_run=run)
