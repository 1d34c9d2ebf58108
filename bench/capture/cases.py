"""Runs 18 cases of other projects' Triton kernels. It knows nothing of tunectl.

python3 bench/capture/cases.py SOURCES [--only PATTERN] [--autotune]
"""

import argparse
import itertools
import math
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import torch
import triton.language as tl
from borrowed import Kernels
from torch import Tensor

Call = Callable[[Kernels], Tensor]  # launches one Triton kernel, and returns its result

DEVICE = "cuda"
FP8 = torch.float8_e4m3fn
PAGE = 16
EXPERTS, CHOSEN, HIDDEN, INNER = 128, 8, 2048, 768  # of Qwen3-30B-A3B


def normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, dtype=torch.float16, device=DEVICE).to(dtype)


def scales(*shape: int) -> Tensor:
    return (0.5 + torch.rand(shape, device=DEVICE)) / 16


def integers(values: Any) -> Tensor:
    return torch.as_tensor(values).to(DEVICE, torch.int32)


def unified_attention(sequences: list[tuple[int, int]]) -> Call:
    """Each sequence has so many queries and keys, in pages that are scattered over the cache."""
    queries, keys = zip(*sequences, strict=True)
    width = math.ceil(max(keys) / PAGE)
    table = integers(torch.randperm(len(keys) * width).view(len(keys), width))
    k, v = normal(table.numel(), 2, PAGE, 8, 128).unbind(1)
    q = normal(sum(queries), 32, 128)
    out = torch.zeros_like(q)
    starts, lengths = integers([0, *itertools.accumulate(queries)]), integers(keys)

    def call(kernels: Kernels) -> Tensor:
        sizes = (starts, max(queries), lengths, max(keys))
        options = (128**-0.5, True, (-1, -1), table, 0, None, None, None)
        kernels.unified.unified_attention(q, k, v, out, *sizes, *options)
        return out

    return call


def block_fp8(m: int, n: int = 4096, k: int = 7168) -> Call:
    operands = normal(m, k, dtype=FP8), normal(n, k, dtype=FP8)
    factors = scales(m, k // 128), scales(n // 128, k // 128)
    return lambda kernels: kernels.fp8.w8a8_triton_block_scaled_mm(
        *operands, *factors, [128, 128], torch.bfloat16
    )


def routing(choices: Tensor, rows: int) -> tuple[Tensor, Tensor, Tensor]:
    """The choices by expert in whole blocks, each block's expert, and the length, as in vLLM."""
    flat, blank = choices.flatten(), choices.numel()
    order: list[int] = []
    owners: list[int] = []
    for expert in range(EXPERTS):
        own = (flat == expert).nonzero().flatten().tolist()
        order += own + [blank] * (-len(own) % rows)
        owners += [expert] * math.ceil(len(own) / rows)
    room = blank + EXPERTS * (rows - 1)
    return (
        integers(order + [blank] * (room - len(order))),
        integers(owners + [0] * (math.ceil(room / rows) - len(owners))),
        integers([len(order)]),
    )


def experts(tokens: int, down: bool = False, fp8: bool = False) -> Call:
    n, k = (HIDDEN, INNER) if down else (2 * INNER, HIDDEN)
    rows = tokens * CHOSEN if down else tokens
    dtype = FP8 if fp8 else torch.bfloat16
    a, b = normal(rows, k, dtype=dtype), normal(EXPERTS, n, k, dtype=dtype)
    out = torch.zeros(tokens, CHOSEN, n, dtype=torch.bfloat16, device=DEVICE)
    factors = (scales(rows, k // 128), scales(EXPERTS, n // 128, k // 128)) if fp8 else (None, None)
    weights, choices = torch.rand(tokens, EXPERTS).topk(CHOSEN)
    weights = weights.to(DEVICE)
    prepared: list[Any] = []

    def call(kernels: Kernels) -> Tensor:
        if not prepared:
            config = kernels.moe_config(tokens, fp8)
            sorting = routing(choices, config["BLOCK_SIZE_M"])
            prepared.extend([*sorting, down, 1 if down else CHOSEN, config, tl.bfloat16])
        quantization = (fp8, False, False, False, False, [128, 128] if fp8 else None)
        kernels.moe.invoke_fused_moe_triton_kernel(
            a, b, out, *factors, weights, *prepared, *quantization
        )
        return out

    return call


def tutorial_attention(causal: bool, head_dim: int, tile: int) -> Call:
    q, k, v = (normal(2, 32, 4096, head_dim, dtype=torch.float16) for _ in range(3))

    def call(kernels: Kernels) -> Tensor:
        tiles = {"BLOCK_M": tile, "BLOCK_N": tile, "num_warps": tile // 16, "num_stages": 3}
        kernels.fix(kernels.attention._attn_fwd, **tiles)
        return kernels.attention._attention.apply(q, k, v, causal, head_dim**-0.5, False)

    return call


def tutorial_gemm(persistent: bool) -> Call:
    """Both multiply by the transpose of `b`, as a linear layer does."""
    a, b = (normal(4096, 4096, dtype=torch.float16) for _ in range(2))
    tiles = {"BLOCK_SIZE_M": 128, "BLOCK_SIZE_N": 256, "BLOCK_SIZE_K": 64}
    tiles |= {"num_warps": 8, "num_stages": 3}

    def call(kernels: Kernels) -> Tensor:
        if persistent:
            kernels.fix(kernels.tma.matmul_kernel_tma_persistent, **tiles)
            return kernels.tma.matmul_tma_persistent(a, b, False)
        kernels.fix(kernels.gemm.matmul_kernel, **tiles)
        return kernels.gemm.matmul(a, b.T)

    return call


MIXED = [(1, 500 + 97 * i) for i in range(30)] + [(512, 2048), (1000, 1000)]

CASES: dict[str, Callable[[], Call]] = {
    "unified-prefill": partial(unified_attention, [(2048, 2048)] * 2),
    "unified-mixed": partial(unified_attention, MIXED),
    "unified-decode": partial(unified_attention, [(1, 4096)] * 64),
    **{f"fp8-{m}": partial(block_fp8, m) for m in (16, 256, 4096)},
    **{f"moe-up-{tokens}": partial(experts, tokens) for tokens in (16, 512, 4096)},
    **{f"moe-down-{tokens}": partial(experts, tokens, down=True) for tokens in (512, 4096)},
    **{f"moe-fp8-up-{tokens}": partial(experts, tokens, fp8=True) for tokens in (512, 4096)},
    "attention-causal": partial(tutorial_attention, True, 128, 64),
    "attention-causal-64": partial(tutorial_attention, True, 64, 64),
    "attention-full": partial(tutorial_attention, False, 128, 128),
    "gemm-03": partial(tutorial_gemm, False),
    "gemm-09": partial(tutorial_gemm, True),
}


def names(patterns: list[str]) -> list[str]:
    return [name for name in CASES if any(fnmatchcase(name, each) for each in patterns)]


def prepare(patterns: list[str]) -> Iterator[tuple[str, Call]]:
    for name in names(patterns):
        torch.manual_seed(0)
        yield name, CASES[name]()


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sources", type=Path, help="the folder with vllm/ and tutorials/")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="these cases")
    return parser


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--autotune", action="store_true", help="let the tutorials choose tiles")
    options = parser.parse_args()
    kernels = Kernels(options.sources, options.autotune)
    for name, call in prepare(options.only):
        for _ in range(10):
            result = call(kernels)
        print(f"{name}: mean magnitude {result.float().abs().mean():.4f}", flush=True)


if __name__ == "__main__":
    main()
