"""Loads vLLM's Triton kernels and those of Triton's tutorials, unchanged, from their sources."""

import ast
import enum
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import triton
import triton.language as tl

LAYERS = "vllm/model_executor/layers"
# The tutorials' own tests and comparisons need these.
NOT_NEEDED = ("pytest", "proton", "cublas")


class KVQuantMode(enum.IntEnum):
    NONE = 0
    INT8_PER_TOKEN_HEAD = 2
    FP8_PER_TOKEN_HEAD = 3


def _stand_ins(tree: ast.Module, real: dict[str, Any]) -> dict[str, Any]:
    """A mock for each module of vLLM that the file imports, unless it is among the real ones."""
    vllm = mock.MagicMock()
    vllm.triton_utils.tl, vllm.triton_utils.triton = tl, triton
    vllm.envs.VLLM_BATCH_INVARIANT = False
    vllm.v1.kv_cache_interface.KVQuantMode = KVQuantMode
    platform = vllm.platforms.current_platform
    platform.fp8_dtype.return_value = torch.float8_e4m3fn
    platform.is_rocm.return_value = platform.is_xpu.return_value = False
    platform.get_device_name = torch.cuda.get_device_name
    names = [node.module or "" for node in tree.body if isinstance(node, ast.ImportFrom)]
    names += [
        each.name for node in tree.body if isinstance(node, ast.Import) for each in node.names
    ]
    modules = {"vllm": vllm}
    for parts in [name.split(".") for name in names if name.startswith("vllm.")]:
        module = vllm
        for end in range(2, len(parts) + 1):
            module = modules[".".join(parts[:end])] = getattr(module, parts[end - 1])
    return modules | real


def load(path: Path, last: str | None = None, real: dict[str, Any] | None = None) -> ModuleType:
    """Runs the file, or only as far as its definition of `last`."""
    tree = ast.parse(path.read_text())
    if last:
        tree.body = tree.body[: [getattr(node, "name", None) for node in tree.body].index(last) + 1]
    tree.body = [
        node
        for node in tree.body
        if not isinstance(node, ast.Import | ast.If)
        or not any(word in ast.unparse(node) for word in NOT_NEEDED)
    ]
    module = sys.modules[path.stem] = ModuleType(path.stem)
    module.__file__ = str(path)
    stand_ins = _stand_ins(tree, real or {})
    sys.modules.update(stand_ins)
    try:
        exec(compile(tree, path, "exec"), vars(module))
    finally:
        for name in stand_ins:
            del sys.modules[name]
    return module


class Kernels:
    """Each instance has new Triton functions, whose autotuners have made no choice yet."""

    def __init__(self, sources: Path, autotune: bool) -> None:
        sources = self._sources = sources.resolve()
        self._autotune = autotune
        ops = sources / "vllm/v1/attention/ops"
        helpers = load(ops / "triton_attention_helpers.py")
        real = {"vllm.v1.attention.ops.triton_attention_helpers": helpers}
        self.unified = load(ops / "triton_unified_attention.py", real=real)
        self.fp8 = load(sources / LAYERS / "quantization/utils/fp8_utils.py")
        self.moe = load(sources / LAYERS / "fused_moe/fused_moe.py")
        self.gemm = load(sources / "tutorials/03-matrix-multiplication.py", "matmul")
        self.attention = load(sources / "tutorials/06-fused-attention.py", "_attention")
        self.tma = load(sources / "tutorials/09-persistent-matmul.py", "matmul_tma_persistent")
        self._declared: dict[Any, list[Any]] = {}

    def moe_config(self, tokens: int, fp8: bool) -> dict[str, int]:
        """From vLLM's table for the H200. It has none for the H100."""
        kind = ",dtype=fp8_w8a8,block_shape=[128,128]" if fp8 else ""
        table = f"fused_moe/configs/E=128,N=768,device_name=NVIDIA_H200{kind}.json"
        return dict(json.loads((self._sources / LAYERS / table).read_text())[str(tokens)])

    def fix(self, tuner: Any, **settings: int) -> None:
        """Leaves an autotuner one of its configurations, unless it is to choose."""
        declared = self._declared.setdefault(tuner, tuner.configs)
        if not self._autotune:
            tuner.configs = [c for c in declared if settings.items() <= c.all_kwargs().items()][:1]
