"""One run of Kernel Tuner on sgemm.yaml's space. compare.py starts it, and stops it.

Prints a line of JSON for each candidate that it times, with the time on the system's monotonic
clock. Without --seconds, it only loads its libraries and prints its version and the space's size.
"""

import argparse
import contextlib
import importlib
import json
import random
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import yaml

HERE = Path(__file__).resolve().parent
BLOCK = ["THREADS_X", "THREADS_Y"]


def import_kernel_tuner() -> None:
    """Leaves out PyTorch, which is optional and would cost Kernel Tuner seconds."""
    sys.modules["torch"] = None  # type: ignore[assignment]
    importlib.import_module("kernel_tuner")
    del sys.modules["torch"]


def expand(expression: str, derived: dict[str, str]) -> str:
    """Writes out the manifest's derived names."""
    return re.sub(
        r"\w+",
        lambda word: f"({expand(derived[word[0]], derived)})" if word[0] in derived else word[0],
        expression,
    )


def restrictions(manifest: dict[str, Any]) -> list[str]:
    return [expand(constraint, manifest["derived"]) for constraint in manifest["constraints"]]


def describe(manifest: dict[str, Any], backend: str) -> None:
    from kernel_tuner import __version__
    from kernel_tuner.searchspace import Searchspace

    importlib.import_module(f"kernel_tuner.backends.{backend}")
    with contextlib.suppress(ImportError):
        importlib.import_module("cupy")  # which every back end loads, if it is there
    space = Searchspace(manifest["params"], restrictions(manifest), 1024)
    print(json.dumps({"version": __version__, "candidates": space.size}))


def tune(manifest: dict[str, Any], options: argparse.Namespace) -> None:
    from kernel_tuner import tune_kernel

    shape = yaml.safe_load((HERE / "objective.yaml").read_text())["shapes"][0]
    m, n, k = shape["m"], shape["n"], shape["k"]
    data = np.random.default_rng(0)
    a = data.standard_normal((m, k), dtype=np.float32)
    b = data.standard_normal((k, n), dtype=np.float32)
    timed: set[str] = set()

    def log(result: dict[str, Any]) -> int:
        params = " ".join(f"{name}={result[name]}" for name in manifest["params"])
        if params not in timed:
            timed.add(params)
            line = {"clock": time.monotonic(), "params": params, "ms": float(result["time"])}
            print(json.dumps(line), flush=True)
        return len(timed)

    random.seed(options.seed)
    np.random.seed(options.seed)
    tune_kernel(
        manifest["entry"],
        (HERE / manifest["source"]).read_text(),
        (n, m),
        [np.zeros((m, n), dtype=np.float32), a, b, np.int32(n), np.int32(k)],
        manifest["params"],
        grid_div_x=[manifest["derived"]["BN"]],
        grid_div_y=[manifest["derived"]["BM"]],
        block_size_names=list(BLOCK),
        restrictions=restrictions(manifest),
        answer=[a @ b, None, None, None, None] if options.verify else None,
        atol=1e-2,
        lang=options.backend,
        compiler_options=["--std=c++17"],
        strategy=options.strategy,
        strategy_options={"time_limit": options.seconds},
        metrics={"timed": log},
        quiet=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["nvcuda", "cupy"], required=True)
    parser.add_argument("--strategy")
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verify", action="store_true")
    options = parser.parse_args()
    manifest = yaml.safe_load((HERE / "sgemm.yaml").read_text())
    import_kernel_tuner()
    if options.seconds is None:
        describe(manifest, options.backend)
    else:
        tune(manifest, options)


if __name__ == "__main__":
    main()
