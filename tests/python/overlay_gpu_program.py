"""Two badly configured kernels, for test_overlay_gpu.c. The program prints its results."""

import hashlib

import torch
import triton
import triton.language as tl


@triton.jit
def churn(x, y, rounds, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i)
    for _ in range(rounds):
        value = (value ^ (value >> 3)) * 5 + 1
    tl.store(y + i, value)


# Its tuner always takes the first configuration.
@triton.autotune(
    [triton.Config({"BLOCK": size}) for size in (32, 1024)],
    key=["n"],
    do_bench=lambda call, quantiles: [1.0 for _ in quantiles],
)
@triton.jit
def add(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def step(x, y):
    churn[(32,)](x, y, 200, BLOCK=1024, num_warps=1)
    add[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](y, x, len(x))


def main():
    x = torch.arange(1 << 21, dtype=torch.int32).cuda()
    y = x.clone()
    for _ in range(4):
        step(x, y)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(x, y)
    for _ in range(4):
        graph.replay()
    print(hashlib.sha256(x.cpu().numpy().tobytes()).hexdigest())


if __name__ == "__main__":
    main()
