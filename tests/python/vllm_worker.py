"""What a worker of vLLM's does with a model, up to the logits of three steps, in a new process."""

import multiprocessing
import os
import pathlib
import tempfile
import traceback
from typing import NamedTuple

import torch
import vllm_double

# isort: split
from vllm.compilation.counter import compilation_counter
from vllm.config import set_current_vllm_config
from vllm.distributed import init_distributed_environment, initialize_model_parallel
from vllm.engine.arg_utils import EngineArgs
from vllm.forward_context import set_forward_context
from vllm.model_executor.layers.attention import Attention
from vllm.model_executor.model_loader import get_model
from vllm.model_executor.models import ModelRegistry, qwen2_moe
from vllm.v1.attention.backends.flash_attn import FlashAttentionBackend, FlashAttentionMetadata

from tunectl.patching import folder, layers

# Each sequence's new tokens: two prompts, a token beside a chunk, and one beside padding.
STEPS = ((9, 7), (1, 4), (1, 0))
EAGER = {"mode": 0, "custom_ops": ["none", "+quant_fp8"]}

# Otherwise vLLM inspects the model in another interpreter, which has no doubles.
ModelRegistry.register_model("Qwen2MoeForCausalLM", qwen2_moe.Qwen2MoeForCausalLM)


class Outcome(NamedTuple):
    logits: list
    calls: dict
    said: str
    graphs_loaded: int


def integers(values):
    return torch.tensor(values, dtype=torch.int32)


def randomize(model):
    """In place and after loading, so that a copy of a weight would be out of date."""
    torch.manual_seed(1)
    for name, weight in model.named_parameters():
        if "scale" in name:
            weight.data.uniform_(0.02, 0.1)
        elif "norm" in name:
            weight.data.fill_(1)
        else:
            spread = 1 if weight.dtype == vllm_double.FP8 or "bias" in name else 0.06
            weight.data.copy_(spread * torch.randn(weight.shape))


def run_steps(model, config):
    page = config.cache_config.block_size
    attention = [layer for layer in model.modules() if isinstance(layer, Attention)]
    for layer in attention:
        shape = FlashAttentionBackend.get_kv_cache_shape(4, page, layer.num_kv_heads, 128)
        layer.kv_cache = torch.zeros(shape, dtype=layer.kv_cache_torch_dtype)
        for scale, value in ((layer._q_scale, 0.5), (layer._k_scale, 4), (layer._v_scale, 0.25)):
            scale.fill_(value)
    table, lengths, logits = integers([[3, 0, 0], [1, 2, 0]])[:, :2], integers([0, 0]), []
    for step in STEPS:
        positions = [torch.arange(n) + past for n, past in zip(step, lengths, strict=True)]
        slots = torch.cat([table[i, 0] * page + each for i, each in enumerate(positions)])
        lengths = lengths + integers(step)
        sizes = sum(step), max(step), integers([0, step[0], sum(step)]), int(lengths.max())
        metadata = FlashAttentionMetadata(*sizes, lengths, table, slots, False, 0, None, None, None)
        names = [layer.layer_name for layer in attention]
        with set_forward_context(
            dict.fromkeys(names, metadata), config, slot_mapping=dict.fromkeys(names, slots)
        ):
            hidden = model(torch.randint(250, (sum(step),)), torch.cat(positions))
        logits += model.compute_logits(hidden).tolist()
    return logits


def work(rank, store, tuned, options):
    if tuned:
        os.environ["TUNECTL_VLLM"] = tuned
        layers.on_gpu = lambda _: True
        for name, part in folder.read_parts(pathlib.Path(tuned)).items():
            vllm_double.stand_in_for_kernels(name, part.module)
    usual = {"load_format": "dummy", "skip_tokenizer_init": True, "compilation_config": EAGER}
    config = EngineArgs(".", **usual | options).create_engine_config()  # which loads the plugins
    size = config.parallel_config.tensor_parallel_size
    with set_current_vllm_config(config):
        init_distributed_environment(size, rank, f"file://{store}", rank, "gloo")
        initialize_model_parallel(size)
        model = get_model(vllm_config=config)
    randomize(model)
    with torch.inference_mode():
        return run_steps(model, config)


def report(pipe, prepare, *arguments):
    with tempfile.TemporaryFile("w+") as said:
        os.dup2(said.fileno(), 2)
        try:
            prepare()
            logits = work(*arguments)
        except Exception:
            logits = None
            traceback.print_exc()
        said.seek(0)
        loaded = compilation_counter.num_aot_artifacts_loaded
        pipe.send(Outcome(logits, dict(vllm_double.CALLS), said.read(), loaded))


def serve(tuned, prepare=lambda: None, **options):
    """An outcome for each GPU. `tuned` is the plugin's folder or None, and the options vLLM's."""
    forks, workers = multiprocessing.get_context("fork"), []
    store = pathlib.Path(tempfile.mkdtemp(dir="."), "store").resolve()
    for rank in range(options.get("tensor_parallel_size", 1)):
        ours, theirs = forks.Pipe()
        call = (theirs, prepare, rank, store, tuned, options)
        workers.append((forks.Process(target=report, args=call), ours))
        workers[-1][0].start()
        theirs.close()
    outcomes = [pipe.recv() for _, pipe in workers]
    for (process, _), outcome in zip(workers, outcomes, strict=True):
        process.join()
        assert outcome.logits, outcome.said
    return outcomes
