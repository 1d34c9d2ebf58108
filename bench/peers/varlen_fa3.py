#!/usr/bin/env python3
"""Races a generated varlen_attention module with vLLM's FlashAttention-3, on its paged shapes.

Example: python3 bench/peers/varlen_fa3.py controls.json --fa3 _vllm_fa3_C.abi3.so
Exits with 1 if the results differ.
"""

import importlib
import itertools
import math
import random
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from chains import Racer, chain_of
from racing import DEVICE
from sweep import TOLERANCE
from torch import Tensor
from tuned import DTYPES, Report, Shape, Tuned, make_parser, run

NO_WINDOW = 2**31 - 1
CHAIN_BYTES = 2 << 30  # of caches, so that no call finds its own in L2
LONGEST_CHAIN = 24
SHOWN = (
    "batch",
    "q_len",
    "kv_len",
    "tokens",
    "mean_kv_len",
    "prefill_kv_len",
    "window",
    "kv_dtype",
)


def mean_before_cutting(mean: int, longest: int) -> float:
    """Of the exponential distribution that has this mean once it is cut at `longest`."""
    before = float(mean)
    for _ in range(1000):
        before = mean / -math.expm1(-longest / before)
    return before


def draw_lengths(shape: Shape, draws: random.Random) -> tuple[list[int], list[int]]:
    """Queries as the search has them. Unequal keys are fresh, and exponential about their mean."""
    further = (shape["tokens"] or shape["batch"] * shape["q_len"]) - shape["batch"]
    each, longest = shape["q_len"] - 1, shape["kv_len"]
    queries = [1 + min(max(further - i * each, 0), each) for i in range(shape["batch"])]
    keys = []
    mean = shape["mean_kv_len"] and mean_before_cutting(shape["mean_kv_len"], longest)
    for count in queries:
        length = round(draws.expovariate(1 / mean)) if mean else longest
        length = shape["prefill_kv_len"] if count > 1 and shape["prefill_kv_len"] else length
        keys.append(min(max(length, count), longest))
    if longest not in keys:
        keys[-1] = longest
    return queries[::-1], keys[::-1]  # servers put decode steps first


class Batch:
    """The arguments that vLLM passes, apart from Q, K and V."""

    def __init__(self, shape: Shape, draws: random.Random) -> None:
        self.shape, page = shape, shape["page_size"]
        queries, keys = draw_lengths(shape, draws)
        counts = [math.ceil(length / page) for length in keys]
        self.tokens, self.pages = sum(queries), sum(counts)
        rows = torch.randperm(self.pages, dtype=torch.int32).split(counts)
        self.table = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(DEVICE)
        self.starts = torch.tensor([0, *itertools.accumulate(queries)]).to(DEVICE, torch.int32)
        self.keys = torch.tensor(keys).to(DEVICE, torch.int32)
        self.causal = bool(shape["causal"])
        left = -1 if shape["window"] == NO_WINDOW else shape["window"] - 1
        self.window = left, 0 if self.causal and left >= 0 else left
        self.scale = shape["softmax_scale"] or shape["head_dim"] ** -0.5
        self.dtype = DTYPES[shape["dtype"]]
        self.cached = torch.float8_e4m3fn if shape["kv_dtype"] == "e4m3" else self.dtype

    def operands(self) -> list[list[Tensor]]:
        """A chain's Q, as a view of a fused QKV, and its K and V, as views of a joint cache."""
        heads, kv_heads, dim = (self.shape[name] for name in ("heads", "kv_heads", "head_dim"))
        cache = (self.pages, 2, self.shape["page_size"], kv_heads, dim)
        calls = min(max(CHAIN_BYTES // (math.prod(cache) * self.cached.itemsize), 2), LONGEST_CHAIN)
        fused = (self.tokens, heads + 2 * kv_heads, dim)
        return [
            [
                torch.randn(fused, dtype=self.dtype, device=DEVICE)[:, :heads],
                *torch.randn(cache, dtype=self.dtype, device=DEVICE).to(self.cached).unbind(1),
            ]
            for _ in range(calls if self.tokens < 512 else min(calls, 4))
        ]

    def ours(self, module: Any) -> Callable[..., Tensor]:
        sizes = self.shape["q_len"], self.starts, self.shape["kv_len"], None, self.keys
        options = {"causal": self.causal, "window_size": self.window, "block_table": self.table}
        options |= {"softmax_scale": self.scale, "softcap": self.shape["softcap"]}
        return lambda q, k, v: module.flash_attn_varlen_func(q, k, v, *sizes, **options)

    def flash_attention(self) -> Callable[..., Tensor]:
        """Its schedule is worked out once and not timed, as vLLM does for all layers."""
        shape, ops = self.shape, torch.ops._vllm_fa3_C
        lengths = shape["q_len"], shape["kv_len"]
        heads = shape["heads"], shape["kv_heads"], shape["head_dim"], shape["head_dim"]
        mask = self.causal, *self.window
        schedule = ops.get_scheduler_metadata(
            *(shape["batch"], *lengths, *heads, self.cached, self.keys, self.starts),
            *(
                None,
                None,
                None,
                None,
                shape["page_size"],
                0,
                *mask,
                shape["softcap"] > 0,
                0,
                None,
                0,
            ),
        )
        rest = [None] * 4 + [self.starts, None, None, None, self.keys, *lengths, self.table]
        rest += [None] * 8 + [self.scale, *mask, shape["softcap"], True, schedule, 0, None, 0]
        rest += [None, 1, 0, None]
        return lambda q, k, v: ops.fwd(q.to(self.cached), k, v, *rest)[0]


def label(shape: Shape) -> str:
    shown = (name for name in SHOWN if shape[name] not in (0, NO_WINDOW, "auto"))
    return " ".join(f"{name}={shape[name]}" for name in shown)


def race(racer: Racer, batch: Batch, module: Any, flashinfer: Any) -> dict[str, Any]:
    """The microseconds of a call on each side, and whether all agree with FlashAttention-3."""
    sets = batch.operands()
    sides = {"fa3": batch.flash_attention(), "ours": batch.ours(module)}
    if flashinfer and flashinfer.takes(batch.shape):
        sides |= flashinfer.sides(batch.shape, batch.table, batch.keys, batch.window[0])
    timings = racer.race({side: chain_of(call, sets) for side, call in sides.items()})
    # With an e4m3 cache, FlashAttention-3 rounds Q and the weights to that type too.
    tolerance = TOLERANCE * (8 if batch.cached != batch.dtype else 1)
    return {
        "us": {side: timing.microseconds / len(sets) for side, timing in timings.items()},
        "differing": [side for side, timing in timings.items() if timing.error > tolerance],
    }


def main() -> bool:
    parser = make_parser(__doc__, rounds=9)
    parser.add_argument("controls", type=Path)
    parser.add_argument("--fa3", required=True, metavar="LIBRARY", help="from vLLM's wheel")
    parser.add_argument("--flashinfer", action="store_true", help="race it on decode steps too")
    options = parser.parse_args()
    tuned = Tuned(options.controls, "varlen_attention", options)
    torch.ops.load_library(options.fa3)
    flashinfer = importlib.import_module("flashinfer_decode") if options.flashinfer else None
    report, racer, draws = Report(options), Racer(options.rounds), random.Random(options.seed)
    torch.manual_seed(options.seed)
    report.say(f"{'FA3, us':>9} {'FlashInfer':>10} {'Ours, us':>9} {'Ratio':>6}  Shape")
    rows = report.facts["shapes"] = []
    for shape in tuned.controls["workload"]["shapes"]:
        if not shape["page_size"]:
            continue
        reals = {name: float(shape.get(name, 0)) for name in ("softmax_scale", "softcap")}
        batch = Batch(dict.fromkeys(SHOWN, 0) | shape | reals, draws)
        row = race(racer, batch, tuned.module, flashinfer)
        fa3, ours, *others = row["us"].values()
        rows.append(row | {"shape": shape, "ratio": min([fa3, *others]) / ours})
        best = f"{min(others):.1f}" if others else ""
        verdict = f"  DIFFERS: {', '.join(row['differing'])}" if row["differing"] else ""
        cells = f"{fa3:9.1f} {best:>10} {ours:9.1f} {rows[-1]['ratio']:6.3f}"
        report.say(f"{cells}  {label(batch.shape)}{verdict}")
    mean = statistics.geometric_mean(row["ratio"] for row in rows)
    report.say(f"{mean:.3f}x the fastest rival in the geometric mean")
    report.finish()
    return not any(row["differing"] for row in rows)


if __name__ == "__main__":
    run(main)
