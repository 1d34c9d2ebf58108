#!/usr/bin/env python3
"""Times a model in vLLM's engine, with and without the plugin.

Example: python3 bench/peers/vllm_step.py path/to/checkpoint tuned/
It needs tunectl's Python package. Both engines stay on the GPU, and take turns. The times are the
host's, with the scheduler and the sampler. Exits with 1 if the two sides' probabilities differ.
"""

import argparse
import functools
import math
import multiprocessing
import os
import random
import statistics
import sys
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from tuned import Report, make_parser, positive, run

CHECKED_TOKENS = 5  # the likeliest, at each place
TOLERANCE = 0.1  # for the root mean square of the differences in their log-probabilities
STEP_TOKENS = 8192  # as in `vllm serve` on Hopper
REST = 0.3  # seconds, which keep one side's heat from slowing the other

Engines = dict[str, Executor]


class Step(NamedTuple):
    token: int
    likeliest: dict[int, float]


engine: Any = None  # in each side's process


def start(options: argparse.Namespace, folder: str) -> None:
    """An engine in the caller's own process sees a batch's requests together."""
    global engine
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # for vLLM's log
    os.environ.update(TUNECTL_VLLM=folder, VLLM_ENABLE_V1_MULTIPROCESSING="0")
    import vllm

    longest, batch = options.prompt + options.steps + 1, max(options.batch)
    engine = vllm.LLM(
        str(options.checkpoint),
        load_format="dummy" if options.random_weights else "auto",
        skip_tokenizer_init=True,
        enable_prefix_caching=False,
        max_model_len=longest,
        max_num_seqs=batch,
        max_num_batched_tokens=min(STEP_TOKENS, batch * longest),  # or vLLM faults in warming up
        kv_cache_memory_bytes=options.cache_gb << 30,
        gpu_memory_utilization=0.1,  # with a given cache, only the share that must be free
    )


def generate(seed: int, batch: int, prompt: int, **sampling: int) -> tuple[float, Any]:
    """Greedily, from random prompts. Gives the seconds too."""
    import vllm

    draw, vocabulary = random.Random(seed), range(engine.model_config.get_vocab_size())
    prompts = [{"prompt_token_ids": draw.choices(vocabulary, k=prompt)} for _ in range(batch)]
    parameters = vllm.SamplingParams(temperature=0, ignore_eos=True, detokenize=False, **sampling)
    began = time.perf_counter()
    results = engine.generate(prompts, parameters, use_tqdm=False)
    return time.perf_counter() - began, [result.outputs[0] for result in results]


def seconds(options: argparse.Namespace, batch: int) -> tuple[float, float]:
    """Of the prompts, and of each decode step after them."""
    time.sleep(REST)
    call = functools.partial(generate, options.seed, batch, options.prompt)
    prefill, _ = call(max_tokens=1)
    time.sleep(REST)
    whole, _ = call(max_tokens=1 + options.steps)
    return prefill, (whole - prefill) / options.steps


def predictions(options: argparse.Namespace, batch: int) -> list[list[Step]]:
    sampling = {"max_tokens": 1 + options.steps, "logprobs": CHECKED_TOKENS}
    return [
        [
            Step(token, {other: value.logprob for other, value in likeliest.items()})
            for token, likeliest in zip(output.token_ids, output.logprobs, strict=True)
        ]
        for output in generate(options.seed, batch, options.prompt, **sampling)[1]
    ]


def distance(theirs: list[list[Step]], ours: list[list[Step]]) -> tuple[float, int]:
    """With the steps that it is over: a sequence counts until the sides choose different tokens."""
    squares, steps = [], 0
    for sequences in zip(theirs, ours, strict=True):
        for one, other in zip(*sequences, strict=True):
            shared = one.likeliest.keys() & other.likeliest.keys()
            differences = [one.likeliest[token] - other.likeliest[token] for token in shared]
            squares += [each * each for each in differences] or [math.inf]
            steps += 1
            if one.token != other.token:
                break
    return math.sqrt(statistics.fmean(squares)), steps


def race(engines: Engines, options: argparse.Namespace, batch: int) -> dict[str, list[float]]:
    """Medians of `seconds`, after a round that warms up."""
    shuffler = random.Random(0)
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in engines}
    for _ in range(1 + options.rounds):
        for name in shuffler.sample(list(engines), len(engines)):
            samples[name].append(engines[name].submit(seconds, options, batch).result())
    return {
        name: [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
        for name, rounds in samples.items()
    }


def parse_options() -> argparse.Namespace:
    parser = make_parser(__doc__, rounds=5, applies=False)
    add = parser.add_argument
    add("checkpoint", type=Path)
    add("folder", type=Path, help="that `tunectl model --target server` has tuned")
    add("--batch", type=positive, nargs="+", default=[1, 16], help="sequences at once (1 16)")
    add("--prompt", type=positive, default=1024, help="tokens of each (1024)")
    add("--steps", type=positive, default=64, help="of decoding (64)")
    add("--cache-gb", type=positive, default=4, help="for each side's keys and values (4)")
    add("--random-weights", action="store_true", help="read only config.json, and compare nothing")
    return parser.parse_args()


def main() -> bool:
    options = parse_options()
    report, right = Report(options), True
    folders = {"vllm": "", "tunectl": str(options.folder)}
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as plain, ProcessPoolExecutor(1, spawn) as patched:
        engines: Engines = {"vllm": plain, "tunectl": patched}
        for started in [engines[name].submit(start, options, folders[name]) for name in engines]:
            started.result()
        rows = report.facts["batches"] = {}
        for batch in options.batch:
            rows[batch] = times = race(engines, options, batch)
            for phase, theirs, ours in zip(("Prefill", "Decode"), *times.values(), strict=True):
                report.say(
                    f"{phase}, batch {batch}: vLLM {theirs * 1e6:.0f} us,"
                    f" with the plugin {ours * 1e6:.0f} us, {theirs / ours:.3f}x"
                )
            if not options.random_weights:
                sides = [each.submit(predictions, options, batch) for each in engines.values()]
                error, steps = distance(*(side.result() for side in sides))
                right &= error <= TOLERANCE
                verdict = "" if error <= TOLERANCE else "; WRONG RESULT"
                report.say(f"Log-probabilities of {steps} steps differ by {error:.2g}{verdict}")
    report.finish()
    return right


if __name__ == "__main__":
    run(main)
