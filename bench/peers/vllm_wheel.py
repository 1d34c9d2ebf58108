"""vLLM's kernels for block-scaled FP8 and for experts, from its unpacked wheel."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

sys.path.append(str(Path(__file__).parent.parent / "capture"))
from borrowed import LAYERS, load  # noqa: E402

FP8 = torch.float8_e4m3fn
BLOCK = 128


def load_operators(wheel: Path) -> None:
    for name in ("_C", "_moe_C"):
        torch.ops.load_library(wheel / f"vllm/{name}_stable_libtorch.abi3.so")


def deep_gemm(wheel: Path) -> Any:
    """With dependent launch, as vLLM sets it up."""
    sys.path.append(str(wheel / "vllm/third_party"))
    module = importlib.import_module("deep_gemm")
    module.set_pdl(True)
    return module


def _quantize(**given: Any) -> tuple[Tensor, Tensor | None]:
    x = given["A"]
    if not given["block_shape"]:
        return x, None
    narrow = torch.empty_like(x, dtype=FP8)
    scales = x.new_empty((len(x), x.shape[1] // BLOCK), dtype=torch.float32)
    limits = 1e-10, torch.finfo(FP8).min, torch.finfo(FP8).max
    torch.ops._C.per_token_group_fp8_quant(x, narrow, scales, BLOCK, *limits, False, False, False)
    return narrow, scales


def expert_layer(wheel: Path) -> Callable[..., Tensor]:
    """vLLM's own `fused_experts_impl`, with what it takes from the rest of vLLM put in by hand.

    It gets the tuned tables of the H200, since vLLM has few for the H100.
    """
    folder = wheel / LAYERS / "fused_moe"
    moe: Any = load(folder / "fused_moe.py")
    align: Any = load(folder / "moe_align_block_size.py")
    moe.ops = align.ops = torch.ops._moe_C
    moe.moe_align_block_size = align.moe_align_block_size
    moe.moe_kernel_quantize_input = _quantize
    moe.apply_moe_activation = lambda _, out, x: torch.ops._C.silu_and_mul(out, x)
    moe.mk.FusedMoEExpertsModular.adjust_N_for_activation = lambda n, _: n // 2
    moe.envs.VLLM_TUNED_CONFIG_FOLDER = None
    moe.current_platform.get_device_name = lambda: "NVIDIA H200"

    def choose(w1: Any, w2: Any, picks: int, _: Any, tokens: int, block_shape: Any) -> Any:
        dtype = "fp8_w8a8" if block_shape else None
        if table := moe.get_moe_configs(w2[0], w2[2], dtype, *(block_shape or (0, 0))):
            return table[min(table, key=lambda tuned: abs(tuned - tokens))]
        return moe.get_default_config(tokens, w2[0], w2[2], w1[2], picks, dtype, block_shape)

    moe.try_get_optimal_moe_config = choose

    def run(*operands: Tensor, **scales: Tensor) -> Tensor:
        narrow = {"use_fp8_w8a8": True, "block_shape": [BLOCK, BLOCK]} if scales else {}
        result: Tensor = moe.fused_experts_impl(*operands, **narrow, **scales)
        return result

    return run
