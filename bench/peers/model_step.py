#!/usr/bin/env python3
"""Times a compiled transformers model with random weights, with and without tunectl.patch.

Example: python3 bench/peers/model_step.py path/to/checkpoint tuned/
It reads only the checkpoint's config.json. Each step is compiled whole and replayed as a CUDA
graph, so the host's time is in neither side. Exits with 1 if the two sides' logits differ.
"""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import random_model
import torch
import transformers
from chains import Chain, Racer
from racing import DEVICE, Refusal
from torch import Tensor
from transformers.cache_utils import StaticLayer
from transformers.integrations.finegrained_fp8 import load_finegrained_fp8_kernel
from tuned import Report, make_parser, patch, positive, run

# Shares of the largest logit.
# A deep model in FP8 can be 0.5 from its 16-bit one; unrelated ones are over 1.
TOLERANCE, FP8_TOLERANCE = 0.3, 0.8

Compile = Callable[[Any], Any]


def random_tokens(model: Any, batch: int, length: int) -> Tensor:
    return torch.randint(model.get_input_embeddings().num_embeddings, (batch, length)).to(DEVICE)


def full_cache(model: Any, batch: int, keys: int) -> Any:
    cache = transformers.StaticCache(model.config, max_cache_len=keys)
    if any(type(layer) is not StaticLayer for layer in cache.layers):
        raise Refusal("a layer with a window or a state of its own cannot be replayed as a graph")
    model(random_tokens(model, batch, 1), past_key_values=cache)  # which allocates it
    for layer in cache.layers:
        layer.keys.normal_()
        layer.values.normal_()
    return cache


def decoding(sides: dict[str, Any], build: Compile, batch: int, keys: int) -> dict[str, Chain]:
    """The sides share one static cache, and each step fills its last slot."""
    cache = full_cache(sides["tunectl"], batch, keys)
    tokens = random_tokens(sides["tunectl"], batch, 1)
    lengths = [layer.cumulative_length for layer in cache.layers]
    starts = [torch.full_like(length, keys - 1) for length in lengths]

    def step(model: Any) -> Any:
        torch._foreach_copy_(lengths, starts)
        return model(tokens, past_key_values=cache).logits

    return {name: functools.partial(step, build(model)) for name, model in sides.items()}


def not_tracing(tensor: Tensor | None = None) -> bool:
    return False


def prefill(sides: dict[str, Any], build: Compile, length: int) -> dict[str, Chain]:
    """With the last token's logits, and a cache that starts empty."""
    tokens = random_tokens(sides["tunectl"], 1, length)

    def step(model: Any) -> Any:
        # transformers makes a mask for a prompt that is compiled or captured, which would keep SDPA
        # from its fastest back ends. It makes none in `generate`, so neither side gets one here.
        with mock.patch("transformers.masking_utils.is_tracing", not_tracing):
            return model(tokens, use_cache=True, logits_to_keep=1).logits

    return {name: functools.partial(step, build(model)) for name, model in sides.items()}


def make_sides(options: argparse.Namespace) -> dict[str, Any]:
    """The unpatched model, and one that shares its weights and is yet to be patched."""
    model = random_model.build(options.checkpoint, DEVICE, options.layers)
    quantization = getattr(model.config, "quantization_config", None)
    if not quantization:
        return {"transformers": model, "tunectl": random_model.twin(model)}
    if quantization.get("quant_method") != "fp8" or not quantization.get("weight_block_size"):
        raise Refusal("of quantized checkpoints, only those in FP8 with block scales are built")
    if not options.dequantized:
        try:
            load_finegrained_fp8_kernel()
        except (ImportError, OSError) as missing:
            raise Refusal(f"{missing}; --dequantized needs no such kernels") from None
    narrow = random_model.in_fp8(model)
    unpatched = model if options.dequantized else random_model.twin(narrow)
    return {"transformers": unpatched, "tunectl": narrow}


def parse_options() -> argparse.Namespace:
    parser = make_parser(__doc__, rounds=15, applies=False)
    add = parser.add_argument
    add("checkpoint", type=Path)
    add("folder", type=Path, help="that `tunectl model` has tuned")
    add("--batch", type=positive, nargs="*", default=[1, 16], help="of decode steps (1 16)")
    add("--keys", type=positive, default=2048, help="in each sequence, with the new one (2048)")
    add("--prompt", type=positive, nargs="*", default=[2048], help="tokens of prefills (2048)")
    add("--layers", type=positive, help="build only so many, which compiles sooner")
    add("--eager", action="store_true", help="capture the steps without compiling them")
    add(
        "--decode-experts",
        choices=("batched_mm", "grouped_mm"),
        default="batched_mm",
        help="what runs the unpatched experts in decoding (batched_mm, as in generate)",
    )
    add(
        "--dequantized",
        action="store_true",
        help="race an FP8 model against its 16-bit one, where transformers' FP8 kernels are absent",
    )
    return parser.parse_args()


def main() -> bool:
    options = parse_options()
    report, racer = Report(options), Racer(options.rounds)
    torch.manual_seed(options.seed)
    sides = make_sides(options)
    unpatched = sides["transformers"]
    for model in sides.values():
        torch.manual_seed(options.seed)
        random_model.fix_routing(model, max(1, *options.batch, *options.prompt))
    patch(sides["tunectl"], options.folder)
    layers = unpatched.config.num_hidden_layers
    report.facts |= {"layers": layers, "keys": options.keys, "steps": {}}
    report.facts |= {name: getattr(options, name) for name in ("eager", "dequantized")}
    report.say(f"{options.checkpoint}, {layers} layers, transformers {transformers.__version__}")

    limit = FP8_TOLERANCE if hasattr(unpatched.config, "quantization_config") else TOLERANCE

    def build(model: Any) -> Any:
        return model if options.eager else torch.compile(model, fullgraph=True, dynamic=False)

    def race(name: str, experts: str, chains: dict[str, Chain]) -> bool:
        if any(type(layer).__name__.endswith("Experts") for layer in unpatched.modules()):
            unpatched.set_experts_implementation(experts)
            name += f", against {experts}"
        torch.compiler.reset()
        timings = racer.race(chains)
        theirs, ours = (timings[side].microseconds for side in sides)
        error = timings["tunectl"].error
        facts = {"transformers_us": theirs, "tunectl_us": ours, "ratio": theirs / ours}
        report.facts["steps"][name] = facts | {"error": error}
        report.say(
            f"{name}: transformers {theirs:.0f} us, patched {ours:.0f} us, {theirs / ours:.3f}x;"
            f" {'error' if error <= limit else 'WRONG RESULT: error'} {error:.2g}"
        )
        return error <= limit

    right = True
    for batch in options.batch:
        name = f"Decode, batch {batch}, {options.keys} keys"
        right &= race(name, options.decode_experts, decoding(sides, build, batch, options.keys))
    for length in options.prompt:
        right &= race(f"Prefill of {length}", "grouped_mm", prefill(sides, build, length))
    report.finish()
    return right


if __name__ == "__main__":
    run(main)
