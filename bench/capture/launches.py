"""Prints the host's microseconds for each way to launch a tiny kernel, as JSON.

It measures again for each line on its input, so that several processes can take turns.

python3 bench/capture/launches.py
"""

import json
import os
import sys
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from torch import Tensor

BATCH = 200  # launches, which must fit in the driver's queue
ROUNDS = 10
SIZE = 4096


@triton.jit  # type: ignore[untyped-decorator]
def scale(x: tl.tensor, y: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + index, 2 * tl.load(x + index, index < size), index < size)


def host_microseconds(launch: Callable[[], object]) -> float:
    """Of the fastest batch, since whatever else runs on the host can only add to it."""
    times = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(BATCH):
            launch()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / BATCH


def affine(x: Tensor) -> Tensor:
    return 2 * x + 1


def main() -> None:
    x, y = torch.randn(SIZE, device="cuda"), torch.zeros(SIZE, device="cuda")
    tuned = triton.autotune([triton.Config({"BLOCK": n}) for n in (256, 512)], key=["size"])(scale)
    compiled = torch.compile(affine)

    def plain() -> None:
        scale[(SIZE // 1024,)](x, y, SIZE, 1024)

    def autotuned() -> None:
        tuned[lambda config: (SIZE // config["BLOCK"],)](x, y, SIZE)

    plain()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        plain()
    ways: dict[str, Callable[[], object]] = {
        "`@triton.jit`": plain,
        "`@triton.autotune`": autotuned,
        "torch.compile": lambda: compiled(x),
        "A graph's replay": graph.replay,
    }
    while True:
        print(json.dumps({way: host_microseconds(ways[way]) for way in ways}), flush=True)
        if not sys.stdin.readline():
            break
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # cores differ in speed


if __name__ == "__main__":
    main()
