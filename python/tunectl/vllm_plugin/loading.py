"""Patches each model that vLLM loads, and keeps its compiled graphs apart from others."""

import functools
import hashlib
import sys
from typing import Any

from vllm import envs
from vllm.config import set_current_vllm_config
from vllm.distributed import get_tensor_model_parallel_rank
from vllm.model_executor.model_loader.base_loader import BaseModelLoader

from ..messages import warn
from ..patching import patch_layers
from ..patching.folder import Part
from . import VARIABLE

_patched = hashlib.sha256()  # of the layers that were taken, and the operators that they call


def install(parts: dict[str, Part]) -> None:
    if VARIABLE in envs.environment_variables:
        return
    # vLLM hashes this table into the key of its compile cache, which it does after loading. Ray
    # also copies the table's variables to its workers.
    envs.environment_variables[VARIABLE] = _patched.hexdigest
    load = BaseModelLoader.load_model

    # Only now are the back ends chosen and the weights laid out, and vLLM has no hook here.
    @functools.wraps(load)
    def load_model(self: Any, vllm_config: Any, *arguments: Any, **keywords: Any) -> Any:
        model = load(self, vllm_config, *arguments, **keywords)
        if obstacle := _obstacle(vllm_config):
            warn(f"{VARIABLE} is ignored, since {obstacle}")
        else:
            with set_current_vllm_config(vllm_config):
                _patch(model, parts)
        return model

    BaseModelLoader.load_model = load_model


def _obstacle(config: Any) -> str | None:
    """Why no layer may be taken."""
    offload = config.offload_config
    if envs.VLLM_BATCH_INVARIANT:
        return "VLLM_BATCH_INVARIANT asks for bits that ignore the batch"
    if offload.uva.cpu_offload_gb or offload.prefetch.offload_group_size:
        return "weights are offloaded to the host"
    if config.lora_config:
        return "LoRA is enabled"
    return None


def _patch(model: Any, parts: dict[str, Part]) -> None:
    from . import attention, experts, fp8_linear, linear  # which only a worker should import

    done = patch_layers(model, parts, (fp8_linear, linear, attention, experts))
    _patched.update(repr((done.taken, [part.module._NAME for part in parts.values()])).encode())
    if get_tensor_model_parallel_rank() == 0:
        print(done, file=sys.stderr)
