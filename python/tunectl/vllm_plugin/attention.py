"""vLLM's FlashAttention back end, whose calls go to the generated `flash_attn_varlen_func`.

That back end finds the function among its module's globals, where no subclass could replace it.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from vllm.config import CUDAGraphMode, get_current_vllm_config
from vllm.model_executor.layers.attention import Attention, MLAAttention

from ..patching import layers
from ..patching.folder import Part
from . import refusals

PART = "attention"

_BACK_END = "vllm.v1.attention.backends.flash_attn"
_FUNCTION = "flash_attn_varlen_func"


def matches(layer: Any) -> bool:
    return isinstance(layer, Attention | MLAAttention)


def _family(heads: int, kv_heads: int, head_dim: int, dtype: Any, narrow: bool) -> tuple[Any, ...]:
    return heads, kv_heads, head_dim, layers.dtype_name(dtype), "e4m3" if narrow else "auto"


def plan(layer: Any, part: Part) -> list[layers.Change]:
    impl, config = layer.impl, get_current_vllm_config()
    usual = layers.is_class(type(impl), _BACK_END, "FlashAttentionImpl")
    layers.require(usual, f"its back end is {type(impl).__name__}")
    layers.require(hasattr(part.module, _FUNCTION), "the folder is not for --target server")
    layers.require(impl.attn_type == "decoder", "it is not a decoder's")
    layers.require(impl.alibi_slopes is None, "it has ALiBi")
    layers.require(impl.dcp_world_size == 1, "its keys are divided among GPUs")
    # Such a graph may be replayed with more queries in a sequence than it was captured with.
    mixed = config.compilation_config.cudagraph_mode.mixed_mode() == CUDAGraphMode.FULL
    layers.require(not mixed, "cudagraph_mode FULL captures the attention of prompts")
    narrow = impl.kv_cache_dtype.startswith("fp8")
    family = _family(impl.num_heads, impl.num_kv_heads, impl.head_size, layer.dtype, narrow)
    untuned = "heads={} kv_heads={} head_dim={} in {} with kv_dtype={} is not tuned"
    layers.require(family in part.families, untuned.format(*family))
    layers.require_kernels(part, layer._k_scale)
    back_end = sys.modules[_BACK_END]
    own = getattr(back_end, _FUNCTION)
    return [(back_end, _FUNCTION, _in_front_of(getattr(own, "tunectl_own", own), part))]


@functools.cache
def _in_front_of(own: Callable[..., Any], part: Part) -> Callable[..., Any]:
    tuned = getattr(part.module, _FUNCTION)

    def is_taken(q: Any, k: Any, out: Any = None, block_table: Any = None, **call: Any) -> bool:
        """All layers come here. Encoders have no pages, and partial sums ask for their weights."""
        if out is None or block_table is None or call.get("return_softmax_lse"):
            return False
        narrow = k.dtype == torch.float8_e4m3fn
        return _family(q.shape[1], k.shape[2], q.shape[2], out.dtype, narrow) in part.families

    def run(**call: Any) -> Any:
        if is_taken(**call):
            try:
                return tuned(**call)
            except refusals.errors(part) as error:
                refusals.note("attention", error)
        return own(**call)

    vars(run)["tunectl_own"] = own
    return run
