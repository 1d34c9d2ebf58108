"""Prints the host's microseconds for each way to launch a tiny kernel, as JSON.

python3 bench/capture/launches.py
"""

import json
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from torch import Tensor

BATCH = 200  # launches, which must fit in the driver's queue
ROUNDS = 50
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

    times = {
        "`@triton.jit`": host_microseconds(plain),
        "`@triton.autotune`": host_microseconds(autotuned),
        "torch.compile": host_microseconds(lambda: compiled(x)),
    }
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        plain()
    print(json.dumps(times | {"A graph's replay": host_microseconds(graph.replay)}))


if __name__ == "__main__":
    main()
