"""A function under torch.compile, for test_overlay_gpu.c. It prints its result and cache hits."""

import torch
from torch._dynamo.utils import counters


@torch.compile
def step(x):
    return ((x ^ (x >> 3)) * 5 + 1).sum(1)


def main():
    x = torch.arange(1 << 21, dtype=torch.int32).view(512, -1).cuda()
    results = [int(step(x).sum()) for _ in range(4)]
    print(results, "graphs from the cache:", counters["inductor"]["fxgraph_cache_hit"])


if __name__ == "__main__":
    main()
