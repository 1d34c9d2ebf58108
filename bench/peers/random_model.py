"""Builds a transformers model from a checkpoint's config.json, with random weights."""

import copy
import functools
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.integrations.finegrained_fp8 import replace_with_fp8_linear

BLOCK = 128
FP8 = torch.float8_e4m3fn


def build(folder: Path, device: str, layers: int | None = None) -> Any:
    """In the 16-bit type of the configuration, whatever it says of quantization."""
    config = transformers.AutoConfig.from_pretrained(folder)
    if layers:
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    dtype = config.dtype or torch.bfloat16
    with torch.device(device):
        return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()


def fix_routing(model: Any, most_tokens: int) -> None:
    """Has a token's place choose its experts, at random.

    Otherwise one rounding changes a pick, and many layers later two right models no longer agree.
    """

    def replace_ids(order: Tensor, layer: Any, given: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        x, ids, shares = given
        return x, order[: len(ids), : ids.shape[1]].contiguous(), shares

    for layer in model.modules():
        if type(layer).__name__.endswith("Experts"):
            weights = layer.down_proj
            order = torch.rand(most_tokens, len(weights), device=weights.device).argsort(1)
            layer.register_forward_pre_hook(functools.partial(replace_ids, order))


def twin(model: Any) -> Any:
    """Has layers and a configuration of its own, and the same weights in the same memory."""
    return copy.deepcopy(model, {id(x): x for x in (*model.parameters(), *model.buffers())})


def quantize(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The weight in e4m3, and its blocks' scales. It also rounds `weight` to what they hold."""
    *outer, rows, columns = weight.shape
    padded = torch.nn.functional.pad(weight, (0, -columns % BLOCK, 0, -rows % BLOCK))
    blocks = padded.float().view(*outer, -1, BLOCK, padded.shape[-1] // BLOCK, BLOCK)
    scales = blocks.abs().amax((-3, -1), keepdim=True) / torch.finfo(FP8).max
    narrow = (blocks / scales).to(FP8)
    weight.copy_((narrow.float() * scales).view(padded.shape)[..., :rows, :columns])
    return narrow.view(padded.shape)[..., :rows, :columns].contiguous(), scales.squeeze((-3, -1))


def in_fp8(model: Any) -> Any:
    """A twin with transformers' FP8 layers where the quantization_config has them.

    The weights of `model` are rounded to the twin's, so that it stands for the dequantized model.
    Call it under torch.no_grad().
    """
    settings = transformers.FineGrainedFP8Config.from_dict(model.config.quantization_config)
    narrow = twin(model)
    replace_with_fp8_linear(narrow, [*(settings.modules_to_not_convert or ()), "lm_head"], settings)
    for path, layer in narrow.named_modules():
        for name, empty in list(layer.named_parameters(recurse=False)):
            if not empty.is_meta or name.endswith("_scale_inv"):
                continue
            wide = model.get_parameter(f"{path}.{name}")
            values = quantize(wide) if empty.dtype == FP8 else (wide,)
            for each, value in zip((name, f"{name}_scale_inv"), values, strict=False):
                setattr(layer, each, torch.nn.Parameter(value, requires_grad=False))
    return narrow.eval()
