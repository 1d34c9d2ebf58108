#!/usr/bin/env python3
"""Races a generated attention module with FlashAttention-3, on its dense shapes in bshd.

Example: python3 bench/peers/dense_fa3.py controls.json
Needs the package fa3-fwd. Exits with 1 if the results differ.
"""

import functools
import statistics
from pathlib import Path

import torch
from chains import Racer, carve, chain_of, footprint
from fa3_fwd_interface import flash_attn_func
from racing import DEVICE, Refusal
from sweep import POOL_ELEMENTS, TOLERANCE, chain_length, label
from tuned import DTYPES, Report, Tuned, make_parser, run

FORM = {"layout": "bshd", "varlen": False, "page_size": 0}
SHOWN = ("batch", "q_len", "kv_len", "heads", "kv_heads", "head_dim", "causal")


def main() -> bool:
    parser = make_parser(__doc__, rounds=9)
    parser.add_argument("controls", type=Path)
    options = parser.parse_args()
    tuned = Tuned(options.controls, "attention", options)
    shapes = [s for s in tuned.controls["workload"]["shapes"] if FORM.items() <= s.items()]
    if not shapes:
        raise Refusal(f"{tuned.path} has no shape with {label(FORM)}")
    report, racer = Report(options), Racer(options.rounds)
    torch.manual_seed(options.seed)
    report.say(f"{'FA3, us':>9} {'Ours, us':>9} {'Ratio':>6}  Shape")
    rows = report.facts["shapes"] = []
    for shape in shapes:
        batch, q_len, kv_len, heads, kv_heads, dim, causal = (shape[name] for name in SHOWN)
        operands = [(batch, q_len, heads, dim), *[(batch, kv_len, kv_heads, dim)] * 2]
        elements = max(POOL_ELEMENTS, footprint(operands))
        pool = torch.randn(elements, dtype=DTYPES[shape["dtype"]], device=DEVICE)
        flops = (2 if causal else 4) * batch * q_len * kv_len * heads * dim
        sets = carve(pool, operands, chain_length(flops, pool.itemsize * footprint(operands)))
        sides = {
            "fa3": functools.partial(flash_attn_func, causal=bool(causal), num_splits=0),
            "ours": functools.partial(tuned.module.attention, causal=bool(causal), fallback=False),
        }
        timings = racer.race({side: chain_of(call, sets) for side, call in sides.items()})
        fa3, ours = (timings[side].microseconds / len(sets) for side in sides)
        right = timings["ours"].error <= TOLERANCE
        rows.append({"shape": shape, "fa3_us": fa3, "our_us": ours, "right": right})
        verdict = "" if right else "  DIFFERS"
        report.say(f"{fa3:9.1f} {ours:9.1f} {fa3 / ours:6.3f}  {label(shape, SHOWN)}{verdict}")
    mean = statistics.geometric_mean(row["fa3_us"] / row["our_us"] for row in rows)
    report.say(f"{mean:.3f}x FlashAttention-3 in the geometric mean")
    report.finish()
    return all(row["right"] for row in rows)


if __name__ == "__main__":
    run(main)
