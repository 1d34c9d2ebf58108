#!/usr/bin/env python3
"""Races a generated GEMM module with DeepGEMM and vLLM's CUTLASS kernel, on e4m3_block_t.

Example: python3 bench/peers/block_fp8.py controls.json --vllm WHEEL
Exits with 1 if the results differ, or our error is more than a tenth above DeepGEMM's.
"""

import math
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import vllm_wheel
from chains import Racer, chain_of
from racing import DEVICE, Refusal
from sweep import TOLERANCE, chain_length, label
from torch import Tensor
from tuned import Report, Shape, Tuned, make_parser, run
from vllm_wheel import BLOCK, FP8

FORM = {"dtype": "e4m3_block_t", "epilogue": "none"}
CHECKED_ROWS = 64


def make_operands(shape: Shape) -> list[Tensor]:
    m, n, k = (shape[name] for name in "mnk")
    a, b = (torch.randn(rows, k, dtype=torch.bfloat16, device=DEVICE).to(FP8) for rows in (m, n))
    depth = -(-k // BLOCK)
    of_a = torch.empty_strided((m, depth), (1, (m + 3) // 4 * 4), device=DEVICE)
    of_b = torch.empty(-(-n // BLOCK), depth, device=DEVICE)
    return [a, b, of_a.uniform_(0.5, 1.5), of_b.uniform_(0.5, 1.5)]


def make_sides(module: Any, deep_gemm: Any) -> dict[str, Callable[..., Tensor]]:
    def output(a: Tensor, b: Tensor) -> Tensor:
        return a.new_empty((len(a), len(b)), dtype=torch.bfloat16)

    def deep(a: Tensor, b: Tensor, of_a: Tensor, of_b: Tensor) -> Tensor:
        deep_gemm.fp8_gemm_nt((a, of_a), (b, of_b), d := output(a, b))
        return d

    def cutlass(a: Tensor, b: Tensor, of_a: Tensor, of_b: Tensor) -> Tensor:
        torch.ops._C.cutlass_scaled_mm(d := output(a, b), a, b.T, of_a, of_b.T, None)
        return d

    def ours(a: Tensor, b: Tensor, of_a: Tensor, of_b: Tensor) -> Tensor:
        d: Tensor = module.gemm(a, b, scale_a=of_a, scale_b=of_b, fallback=False)
        return d

    return {"deep_gemm": deep, "cutlass": cutlass, "ours": ours}


def error_of(call: Callable[..., Tensor], a: Tensor, b: Tensor, *scales: Tensor) -> float:
    """The relative root mean square error of the first rows, against f32."""
    rows, (n, k) = slice(CHECKED_ROWS), b.shape
    of_a, of_b = (each.repeat_interleave(BLOCK, 1)[:, :k] for each in scales)
    exact = (a[rows].float() * of_a[rows]) @ (b.float() * of_b.repeat_interleave(BLOCK, 0)[:n]).T
    return float((call(a, b, *scales)[rows] - exact).norm() / exact.norm())


def main() -> bool:
    parser = make_parser(__doc__, rounds=9)
    parser.add_argument("controls", type=Path)
    parser.add_argument("--vllm", type=Path, required=True, metavar="WHEEL", help="unpacked")
    options = parser.parse_args()
    tuned = Tuned(options.controls, "gemm", options)
    shapes = [s for s in tuned.controls["workload"]["shapes"] if FORM.items() <= s.items()]
    if not shapes:
        raise Refusal(f"{tuned.path} has no shape with {label(FORM)}")
    vllm_wheel.load_operators(options.vllm)
    all_sides = make_sides(tuned.module, vllm_wheel.deep_gemm(options.vllm))
    report, racer = Report(options), Racer(options.rounds)
    torch.manual_seed(options.seed)
    report.say("DeepGEMM, us  CUTLASS     Ours   Ratio  Errors of DeepGEMM, ours  Shape")
    rows = report.facts["shapes"] = []
    for shape in shapes:
        sides = dict(all_sides)
        if shape["m"] % 4:  # which vLLM's CUTLASS kernel does not take
            del sides["cutlass"]
        weights = shape["n"] * shape["k"]
        sets = [make_operands(shape) for _ in range(chain_length(shape["m"] * weights, weights))]
        timings = racer.race({side: chain_of(call, sets) for side, call in sides.items()})
        times = {side: timing.microseconds / len(sets) for side, timing in timings.items()}
        deep, cutlass, ours = (times.get(side, math.nan) for side in all_sides)
        errors = [error_of(sides[side], *sets[0]) for side in ("deep_gemm", "ours")]
        right = all(timing.error <= TOLERANCE for timing in timings.values())
        right = right and errors[1] <= 1.1 * errors[0]
        rows.append({"shape": shape, "us": times, "right": right})
        rows[-1] |= {"ratio": deep / ours, "errors": errors}
        report.say(
            f"{deep:12.1f} {cutlass:8.1f} {ours:8.1f} {deep / ours:7.3f} {errors[0]:16.2e}"
            f" {errors[1]:.2e}  {label(shape, ('m', 'n', 'k'))}{'' if right else '  DIFFERS'}"
        )
    ratios = [row["ratio"] for row in rows]
    mean = statistics.geometric_mean(ratios)
    report.say(f"{mean:.3f}x DeepGEMM in the geometric mean, lowest {min(ratios):.3f}x")
    report.finish()
    return all(row["right"] for row in rows)


if __name__ == "__main__":
    run(main)
