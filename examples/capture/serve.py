"""A small model on Triton kernels, which knows nothing of tunectl. Needs PyTorch and a GPU.

python3 examples/capture/serve.py
"""

import argparse
import hashlib
import time

import torch
import triton
import triton.language as tl
from torch import Tensor

WIDTH = 2048
LAYERS = 4
BATCHES = (64, 2048)  # tokens


@triton.jit  # type: ignore[untyped-decorator]
def normalize(x: tl.tensor, normed: tl.tensor, WIDTH: tl.constexpr) -> None:
    row = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    values = tl.load(x + row).to(tl.float32)
    tl.store(normed + row, values * tl.rsqrt(tl.sum(values * values) / WIDTH + 1e-5))


@triton.autotune(  # type: ignore[untyped-decorator]
    [
        triton.Config({"ROWS": 64, "COLUMNS": 32, "DEPTH": 128}, num_warps=4, num_stages=3),
        triton.Config({"ROWS": 64, "COLUMNS": 128, "DEPTH": 64}, num_warps=4, num_stages=3),
        triton.Config({"ROWS": 128, "COLUMNS": 128, "DEPTH": 64}, num_warps=8, num_stages=3),
    ],
    key=["tokens"],
    restore_value=["total"],
)
@triton.jit  # type: ignore[untyped-decorator]
def add_product(
    x: tl.tensor,
    weights: tl.tensor,
    total: tl.tensor,
    tokens: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Adds x times the transposed weights to `total`, in place."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    sums = tl.zeros([ROWS, COLUMNS], tl.float32)
    for first in range(0, width, DEPTH):
        depth = first + tl.arange(0, DEPTH)
        left = tl.load(x + rows * width + depth[None, :], rows < tokens, other=0)
        sums = tl.dot(left, tl.load(weights + columns * width + depth[:, None]), sums)
    place = total + rows * width + columns
    tl.store(place, sums + tl.load(place, rows < tokens), rows < tokens)


def forward(inputs: Tensor, layers: Tensor) -> Tensor:
    tokens = len(inputs)
    total, normed = inputs.clone(), torch.empty_like(inputs)

    def grid(config: dict[str, int]) -> tuple[int, int]:
        return triton.cdiv(tokens, config["ROWS"]), WIDTH // config["COLUMNS"]

    for weights in layers:
        normalize[(tokens,)](total, normed, WIDTH)
        add_product[grid](normed, weights, total, tokens, WIDTH)
    return total


def serve(inputs: Tensor, layers: Tensor, steps: int) -> None:
    start = time.perf_counter()
    forward(inputs, layers)
    torch.cuda.synchronize()
    first_seconds = time.perf_counter() - start

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = forward(inputs, layers)
    begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    graph.replay()
    begin.record()
    for _ in range(steps):
        graph.replay()
    end.record()
    end.synchronize()
    checksum = hashlib.sha256(str(result[:64].tolist()).encode()).hexdigest()[:12]
    print(
        f"{len(inputs):4} tokens: first step {first_seconds:.2f} s, "
        f"then {1000 * begin.elapsed_time(end) / steps:.1f} us a step, checksum {checksum}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200, help="for each batch")
    parser.add_argument("--tokens", type=int, nargs="+", default=BATCHES, help="of each batch")
    options = parser.parse_args()
    torch.manual_seed(0)
    layers = torch.randn(LAYERS, WIDTH, WIDTH, dtype=torch.bfloat16, device="cuda") / WIDTH**0.5
    for tokens in options.tokens:
        serve(torch.randn(tokens, WIDTH, dtype=layers.dtype, device="cuda"), layers, options.steps)


if __name__ == "__main__":
    main()
