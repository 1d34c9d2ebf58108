"""vLLM's unquantized linear layers and logits, which call the generated `gemm`."""

import functools
from typing import Any

from vllm.config import get_current_vllm_config
from vllm.model_executor.layers import linear
from vllm.model_executor.layers import vocab_parallel_embedding as embedding

from ..patching import layers
from ..patching.folder import Part

PART = "linear"

_METHODS = (linear.UnquantizedLinearMethod, embedding.UnquantizedEmbeddingMethod)


def matches(layer: Any) -> bool:
    if type(layer) is embedding.VocabParallelEmbedding:  # Some models take the logits from it.
        config = get_current_vllm_config().model_config.hf_text_config
        return bool(getattr(config, "tie_word_embeddings", False))
    return isinstance(layer, linear.LinearBase | embedding.ParallelLMHead)


def _passes_bias(layer: Any) -> bool:
    """Of the GPUs that add up a product, only the first adds the bias."""
    later = isinstance(layer, linear.RowParallelLinear) and layer.tp_rank > 0
    skipped = later or getattr(layer, "skip_bias_add", False)
    return getattr(layer, "bias", None) is not None and not skipped


def require_tuned(layer: Any, part: Part, dtype: str) -> None:
    usual = type(layer).forward.__module__ in (linear.__name__, embedding.__name__)
    layers.require(usual, f"{type(layer).__name__} has code of its own")
    weight = layer.weight
    layers.require(weight.ndim == 2 and weight.is_contiguous(), "its weight has another layout")
    layers.require_product(part, weight, dtype, "nt", _passes_bias(layer))


def plan(layer: Any, part: Part) -> list[layers.Change]:
    kind: type = type(layer.quant_method)
    layers.require(kind in _METHODS, f"its {kind.__name__} is neither plain nor FP8 in blocks")
    require_tuned(layer, part, layers.dtype_name(layer.weight.dtype))
    return [(layer, "quant_method", _tuned_class(kind, part)())]


@functools.cache
def _tuned_class(original: Any, part: Part) -> type:
    gemm = part.module.gemm

    # vLLM traces this once for all numbers of tokens, so only the operator may choose by them. It
    # gives PyTorch the calls that it does not win, which is what vLLM does with all.
    def apply(self: Any, layer: Any, x: Any, bias: Any = None) -> Any:
        weight = layer.weight
        if layers.can_pass(weight.dtype, *((x,) if bias is None else (x, bias))):
            return gemm(x.contiguous(), weight.data, None if bias is None else bias.data)
        return original.apply(self, layer, x, bias)

    return layers.subclass(original, part, apply=apply)
