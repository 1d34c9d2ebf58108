"""SDPA's masks, with a note on those that the generated `attention` can do without.

A layer sees only a tensor on the GPU, which it cannot read in a graph. So the note is made with the
mask, once in a step. A mask that is derived from another, or that the user made, has none.

    tunectl_lengths  There is one query, which sees so many of each sequence's first keys.
    tunectl_causal   There are as many queries as keys, and the mask is the causal one.
"""

from typing import Any

import torch
from transformers.masking_utils import causal_mask_function, sdpa_mask
from transformers.utils.import_utils import is_tracing


def noted_mask(*arguments: Any, **given: Any) -> Any:
    """For transformers' AttentionMaskInterface."""
    mask = sdpa_mask(*arguments, **given)
    if mask is None or mask.dtype != torch.bool or mask.shape[1] != 1:
        return mask
    unpadded = given.get("attention_mask") is None
    causal = unpadded and given.get("mask_function") is causal_mask_function
    q_len, kv_len = mask.shape[2:]
    if q_len == 1:
        lengths = mask.sum((1, 2, 3), dtype=torch.int32)
        # `generate` always has a padding mask, but makes this one outside of the compiled step.
        if causal or (not is_tracing(mask) and _shows_first_keys(mask, lengths)):
            mask.tunectl_lengths = lengths
    elif causal and q_len == kv_len:
        first_query, first_key = given.get("q_offset", 0), given.get("kv_offset", 0)
        known = not torch.is_tensor(first_query) and not torch.is_tensor(first_key)
        if known and first_query == first_key:
            mask.tunectl_causal = True
    return mask


def _shows_first_keys(mask: Any, lengths: Any) -> bool:
    """Waits for the GPU."""
    keys = torch.arange(mask.shape[3], device=mask.device)
    return bool(torch.equal(mask[:, 0, 0], keys < lengths[:, None]))
