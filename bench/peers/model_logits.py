#!/usr/bin/env python3
"""Compares a small pretrained model's logits in bf16, patched and not, with those in f32.

Example: python3 bench/peers/model_logits.py path/to/checkpoint tuned/
Tune the folder with `--dtype bf16`. A text is run as a prompt and then token by token, with a
static cache. Exits with 1 if the patched model is clearly further from f32.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
import transformers
from racing import DEVICE
from torch import Tensor
from tuned import patch, run

STEPS = 32
SLACK = 1.25  # two orders of rounding give errors that differ by chance
TEXT = (
    "A river that runs through a city is crossed by many bridges, and each was built for the"
    " traffic of its day. The oldest is made of stone and is too narrow for two carts. The next"
    " is of iron, and once carried the railway to the harbour. When the harbour silted up, the"
    " rails were taken away, and now people walk their dogs there in the evening. The newest"
    " bridge hangs from steel cables, and has six lanes that are full every morning. Engineers"
    " inspect all three in the spring, after the floods, and they say that the one of stone will"
    " outlast the others, because nothing in it can rust and nothing in it is ever pulled."
)


def logits_of(model: Any, tokens: Tensor) -> dict[str, Tensor]:
    cache = transformers.StaticCache(model.config, max_cache_len=2 * tokens.shape[1])
    pieces = (tokens[:, :-STEPS], *tokens[:, -STEPS:].split(1, 1))
    prompt, *steps = [model(piece, past_key_values=cache).logits[0].float() for piece in pieces]
    return {"prompt": prompt, "decoding": torch.cat(steps)}


def distance(logits: Tensor, exact: Tensor) -> float:
    """The root mean square of the differences."""
    return float((logits - exact).square().mean().sqrt())


def main() -> bool:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkpoint", type=Path, help="with weights and a tokenizer")
    parser.add_argument("folder", type=Path, help="that `tunectl model` has tuned")
    options = parser.parse_args()

    def load(dtype: torch.dtype) -> Any:
        kind = transformers.AutoModelForCausalLM
        return kind.from_pretrained(options.checkpoint, dtype=dtype).to(DEVICE)

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.checkpoint)
    tokens = tokenizer(TEXT, return_tensors="pt").input_ids.to(DEVICE)
    exact = logits_of(load(torch.float32), tokens)
    model = load(torch.bfloat16)
    unpatched = logits_of(model, tokens)
    patch(model, options.folder)
    patched = logits_of(model, tokens)
    right = True
    for name in exact:
        theirs, ours = (distance(side[name], exact[name]) for side in (unpatched, patched))
        close = ours <= SLACK * theirs
        print(
            f"{name}, {len(exact[name])} tokens: RMS error against f32 is {theirs:.4g} unpatched"
            f" and {ours:.4g} patched, {ours / theirs:.2f}x{'' if close else '; TOO FAR'}"
        )
        right &= close
    return right


if __name__ == "__main__":
    run(main)
