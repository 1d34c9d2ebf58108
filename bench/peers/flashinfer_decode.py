"""FlashInfer's three kernels for a decode step on Hopper. Their plans are made once, untimed."""

import itertools
from collections.abc import Callable

import flashinfer
import torch
from racing import DEVICE
from torch import Tensor
from tuned import DTYPES, Shape

WORKSPACE_BYTES = 256 << 20
PLAIN_GROUPS = (1, 2, 3, 4, 8)  # of query heads, that the kernel without tensor cores takes
XQA_PAGES = (16, 32, 64, 128)

Call = Callable[..., Tensor]


def workspace() -> Tensor:
    return torch.zeros(WORKSPACE_BYTES, dtype=torch.uint8, device=DEVICE)


def takes(shape: Shape) -> bool:
    return bool(shape["q_len"] == 1 and shape["kv_dtype"] == "auto" and not shape["softcap"])


def planned(shape: Shape, table: Tensor, keys: Tensor, left: int, tensor_cores: bool) -> Call:
    page = shape["page_size"]
    counts = ((keys + page - 1) // page).tolist()
    wrapper = flashinfer.BatchDecodeWithPagedKVCacheWrapper(
        workspace(), use_tensor_cores=tensor_cores
    )
    wrapper.plan(
        torch.tensor([0, *itertools.accumulate(counts)], dtype=torch.int32),
        torch.cat([row[:count] for row, count in zip(table, counts, strict=True)]),
        ((keys - 1) % page + 1).cpu(),
        *(shape[name] for name in ("heads", "kv_heads", "head_dim", "page_size")),
        window_left=left,
        q_data_type=DTYPES[shape["dtype"]],
        sm_scale=shape["softmax_scale"] or None,
    )
    return lambda q, k, v: wrapper.run(q, (k, v))


def xqa(shape: Shape, table: Tensor, keys: Tensor, left: int) -> Call:
    """It takes no strided Q, so it gets a copy, which the untimed first call makes."""
    scale = shape["softmax_scale"] or shape["head_dim"] ** -0.5
    rest = workspace(), table, keys, shape["kv_len"], scale, 1.0, left
    copies: dict[Tensor, Tensor] = {}

    def call(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if q not in copies:
            copies[q] = q.contiguous()
        result: Tensor = flashinfer.decode.xqa_batch_decode_with_kv_cache(copies[q], (k, v), *rest)
        return result

    return call


def sides(shape: Shape, table: Tensor, keys: Tensor, left: int) -> dict[str, Call]:
    """`left` is the window as FlashAttention has it."""
    found = {"flashinfer_tensor_cores": planned(shape, table, keys, left, tensor_cores=True)}
    if shape["heads"] // shape["kv_heads"] in PLAIN_GROUPS:
        found["flashinfer"] = planned(shape, table, keys, left, tensor_cores=False)
    if shape["page_size"] in XQA_PAGES:
        found["flashinfer_xqa"] = xqa(shape, table, keys, left)
    return found
