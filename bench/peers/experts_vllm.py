#!/usr/bin/env python3
"""Races a generated experts module with vLLM's Triton layer, on fresh routings.

Example: python3 bench/peers/experts_vllm.py controls.json --vllm WHEEL --skew 0 8
Exits with 1 if our error is more than a tenth above vLLM's.
"""

import functools
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import vllm_wheel
from chains import Racer, chain_of
from racing import DEVICE, Refusal
from sweep import chain_length, label
from torch import Tensor
from tuned import DTYPES, Report, Shape, Tuned, make_parser, run
from vllm_wheel import BLOCK, FP8

SHOWN = ("tokens", "picks", "experts", "inner", "hidden", "dtype")
LAYERS = 4  # which a chain takes in turn, so that no call finds its weights in L2
CHECKED_TOKENS = 4

Layer = tuple[Tensor, Tensor, dict[str, Tensor]]  # the two weights, and any scales


@functools.lru_cache(1)
def make_layers(experts: int, inner: int, hidden: int, dtype: str) -> list[Layer]:
    """Their sums stay near 1."""

    def make_layer() -> Layer:
        weights, scales = [], {}
        for name, n, k in (("w1_scale", 2 * inner, hidden), ("w2_scale", hidden, inner)):
            values = torch.randn(experts, n, k, dtype=DTYPES.get(dtype, torch.half), device=DEVICE)
            weights.append(values.mul_(k**-0.5) if dtype in DTYPES else values.to(FP8))
            if dtype not in DTYPES:
                blocks = experts, -(-n // BLOCK), -(-k // BLOCK)
                scales[name] = (0.5 + torch.rand(blocks, device=DEVICE)) * k**-0.5
        return weights[0], weights[1], scales

    return [make_layer() for _ in range(LAYERS)]


def make_call(shape: Shape, layer: Layer, skew: int) -> list[Any]:
    """Popularity falls exponentially with an expert's rank, from about `skew` times the mean."""
    tokens, experts = shape["tokens"], shape["experts"]
    popularity = torch.exp(-skew * torch.randperm(experts, device=DEVICE) / experts)
    ids = torch.multinomial(popularity.expand(tokens, experts), shape["picks"]).int()
    dtype = DTYPES.get(shape["dtype"], torch.bfloat16)
    x = torch.randn(tokens, shape["hidden"], dtype=dtype, device=DEVICE)
    return [x, layer, torch.randn(ids.shape, device=DEVICE).softmax(1), ids]


def with_layer(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, layer, weights, ids: function(x, *layer[:2], weights, ids, **layer[2])


def exact(x: Tensor, layer: Layer, weights: Tensor, ids: Tensor) -> Tensor:
    """The first tokens' results in f32, without any rounding on the way."""

    def times(which: int, rows: Tensor) -> Tensor:
        picked = ids[:CHECKED_TOKENS].long()
        whole: Any = layer[which]
        matrices = whole.view(torch.uint8)[picked].view(whole.dtype).float()
        if layer[2]:
            scales = layer[2][f"w{which + 1}_scale"][picked]
            scales = scales.repeat_interleave(BLOCK, -1).repeat_interleave(BLOCK, -2)
            matrices *= scales[..., : whole.shape[1], : whole.shape[2]]
        return (matrices * rows[..., None, :]).sum(-1)

    gate, other = times(0, x[:CHECKED_TOKENS, None].float()).chunk(2, -1)
    return (times(1, gate * gate.sigmoid() * other) * weights[:CHECKED_TOKENS, :, None]).sum(1)


def race(racer: Racer, sides: dict[str, Callable[..., Tensor]], shape: Shape, skew: int) -> Shape:
    layers = make_layers(*(shape[name] for name in SHOWN[2:]))
    slots, each = shape["tokens"] * shape["picks"], 3 * shape["inner"] * shape["hidden"]
    calls = chain_length(2 * slots * each, min(slots, shape["experts"]) * each)
    sets = [make_call(shape, layers[i % LAYERS], skew) for i in range(calls)]
    timings = racer.race({side: chain_of(call, sets) for side, call in sides.items()})
    expected = exact(*sets[0])
    errors = {
        side: float((call(*sets[0])[:CHECKED_TOKENS] - expected).norm() / expected.norm())
        for side, call in sides.items()
    }
    times = {side: timing.microseconds / calls for side, timing in timings.items()}
    right = errors["ours"] <= 1.1 * errors["vllm"] and timings["ours"].error <= 8 * errors["vllm"]
    return {"shape": shape, "skew": skew, "us": times, "errors": errors, "right": right}


def main() -> bool:
    parser = make_parser(__doc__, rounds=9)
    parser.add_argument("controls", type=Path)
    parser.add_argument("--vllm", type=Path, required=True, metavar="WHEEL", help="unpacked")
    parser.add_argument("--skew", type=int, nargs="+", default=[0], help="of the routing (0)")
    options = parser.parse_args()
    tuned = Tuned(options.controls, "experts", options)
    shapes = tuned.controls["workload"]["shapes"]
    if any(shape.get("router_experts", 0) > shape["experts"] for shape in shapes):
        raise Refusal("this races layers that have all their experts on one GPU")
    vllm_wheel.load_operators(options.vllm)
    sides = {
        "vllm": with_layer(vllm_wheel.expert_layer(options.vllm)),
        "ours": with_layer(functools.partial(tuned.module.experts, fallback=False)),
    }
    report, racer = Report(options), Racer(options.rounds)
    torch.manual_seed(options.seed)
    rows = report.facts["shapes"] = []
    for skew in options.skew:
        report.say("vLLM, us     Ours   Ratio  Errors of vLLM, ours  Shape")
        ratios = []
        for shape in shapes:
            rows.append(row := race(racer, sides, shape, skew))
            (vllm, ours), errors = row["us"].values(), row["errors"]
            ratios.append(vllm / ours)
            report.say(
                f"{vllm:8.1f} {ours:8.1f} {vllm / ours:7.3f} {errors['vllm']:12.2e}"
                f" {errors['ours']:.2e}  {label(shape, SHOWN)}{'' if row['right'] else '  DIFFERS'}"
            )
        mean = statistics.geometric_mean(ratios)
        report.say(
            f"Skew {skew}: {mean:.3f}x vLLM in the geometric mean, lowest {min(ratios):.3f}x"
        )
    report.finish()
    return all(row["right"] for row in rows)


if __name__ == "__main__":
    run(main)
