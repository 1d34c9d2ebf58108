"""Runs a Llama with random weights under torch.compile, and prints its times as JSON.

python3 bench/capture/model.py [--layers N] [--tokens N]
"""

import argparse
import hashlib
import json
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor
from torch.autograd import DeviceType
from transformers import LlamaConfig, LlamaModel

ROUNDS = 15
PROFILED_STEPS = 5


def step_microseconds(step: Callable[[], Tensor]) -> float:
    """The median of single steps, with rests that keep the card under its power limit."""
    times = []
    for _ in range(ROUNDS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        step()  # keeps the GPU busy while the timed one is queued
        start.record()
        step()
        end.record()
        end.synchronize()
        times.append(float(start.elapsed_time(end)))
        time.sleep(4 * times[-1] / 1e3)
    return 1e3 * statistics.median(times)


def triton_microseconds(step: Callable[[], Tensor]) -> float:
    """Of one step, by the profiler. A pass may have put a prefix before a kernel's name.

    A kernel that starts early counts from the end of the one before it.
    """
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(PROFILED_STEPS):
            step()
        torch.cuda.synchronize()
    kernels = [event for event in profile.events() if event.device_type == DeviceType.CUDA]
    total = ended = 0.0
    for kernel in sorted(kernels, key=lambda event: event.time_range.end):
        if "triton_" in kernel.name:
            total += kernel.time_range.end - max(kernel.time_range.start, ended)
        ended = kernel.time_range.end
    return total / PROFILED_STEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--tokens", type=int, default=1024)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    # The layers of Llama 3.2 1B.
    sizes = {"hidden_size": 2048, "intermediate_size": 8192, "vocab_size": 32000}
    heads = {"num_attention_heads": 32, "num_key_value_heads": 8}
    with torch.device("cuda"):
        config = LlamaConfig(num_hidden_layers=options.layers, use_cache=False, **sizes, **heads)
        model = LlamaModel(config).to(torch.bfloat16).eval()
        tokens = torch.randint(sizes["vocab_size"], (1, options.tokens))
    compiled = torch.compile(model, mode="max-autotune")

    def step() -> Tensor:
        torch.compiler.cudagraph_mark_step_begin()
        return compiled(tokens).last_hidden_state

    start = time.perf_counter()
    for _ in range(3):  # to compile, warm up and record the graph
        step()
    torch.cuda.synchronize()
    results = {
        "start_up_s": time.perf_counter() - start,
        "step_us": step_microseconds(step),
        "triton_us": triton_microseconds(step),
        "checksum": hashlib.sha256(str(step().tolist()).encode()).hexdigest()[:12],
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
