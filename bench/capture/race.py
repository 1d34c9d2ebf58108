"""Races the cases with and without an overlay, in one process, and prints the results as JSON.

python3 bench/capture/race.py SOURCES --overlay FOLDER
"""

import importlib
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import cases
import torch
from borrowed import Kernels
from torch import Tensor

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "python"), str(ROOT / "bench/peers")]
chains = importlib.import_module("chains")
tunectl = importlib.import_module("tunectl")

CHAIN = 6  # calls in a graph, on the same operands

Entrant = tuple[torch.cuda.CUDAGraph, Tensor]  # the graph, and a copy of what it computes


def record(racer: Any, call: cases.Call, kernels: Kernels) -> Entrant:
    call(kernels)  # compiles
    graph, result = racer.capture(lambda: [call(kernels) for _ in range(CHAIN)][-1])
    result.fill_(float("nan"))
    graph.replay()
    return graph, result.clone()


def hits() -> int:
    return sum(count.launches for count in tunectl.counts() if count.result == "hit")


def race(racer: Any, original: Entrant, tuned: Entrant) -> dict[str, Any]:
    graphs = [original[0], tuned[0]]
    times: tuple[list[float], list[float]] = [], []
    for _ in range(racer.rounds):
        for side in racer.shuffler.sample(range(2), 2):
            times[side].append(racer.time(graphs[side]) / CHAIN)
    before, after = original[1], tuned[1]
    return {
        "original_us": statistics.median(times[0]),
        "speedup": statistics.median(a / b for a, b in zip(*times, strict=True)),
        "same_bits": torch.equal(before.view(torch.int16), after.view(torch.int16)),
        "error": float((after.float() - before.float()).abs().max() / before.float().abs().max()),
    }


def main() -> None:
    parser = cases.make_parser(__doc__)
    parser.add_argument("--overlay", type=Path, required=True)
    parser.add_argument("--autotune", action="store_true", help="as the overlay's capture had")
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    racer = chains.Racer(options.rounds)
    calls = dict(cases.prepare(options.only))
    # A graph keeps the kernels that it was recorded with.
    kernels = Kernels(options.sources, autotune=False)
    originals = {name: record(racer, call, kernels) for name, call in calls.items()}
    tunectl.install(options.overlay)
    tuned_kernels = Kernels(options.sources, options.autotune)
    results = {}
    for name, call in calls.items():
        before = hits()
        tuned = record(racer, call, tuned_kernels)
        results[name] = race(racer, originals[name], tuned) | {"hit": hits() > before}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
