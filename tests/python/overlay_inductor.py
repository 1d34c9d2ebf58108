"""A kernel as Inductor runs it, on the double of a GPU, for overlay_hooks.py.

Its autotuner likes the grid $LIKED best. The program prints what the driver got. With $SIZE, it
runs kernels instead whose caller depends on that setting of theirs. $WAVES adds one whose
configurations differ only in their grids. $TWINS runs kernels with one source instead, each given
as NUMBER:HINT.
"""

import inspect
import json
import os
import pickle
import runpy
from pathlib import Path

import fake_inductor
import triton
import triton.language as tl
from torch._inductor.runtime import triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType

gpu = fake_inductor.install()
gpu.name = "NVIDIA H100"
gpu.duration = lambda launch: 10_000 + 100 * abs(launch.grid[0] - int(os.environ["LIKED"]))
saved = []


def triton_poi_fused_add_0(in_out_ptr0, xnumel, XBLOCK: tl.constexpr):
    index = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tl.store(in_out_ptr0 + index, tl.load(in_out_ptr0 + index, index < xnumel) + 1, index < xnumel)


def users_own(x, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + index, tl.load(x + index) + 1)


def users_waves(x, WAVES: tl.constexpr):
    tl.store(x + tl.program_id(0), 1)


def triton_per_mixed(x, workspace, xnumel, XBLOCK: tl.constexpr, RSPLIT_SIZE: tl.constexpr):
    rows = tl.program_id(0) * RSPLIT_SIZE + tl.arange(0, RSPLIT_SIZE)
    tl.store(workspace + tl.program_id(0), tl.sum(tl.load(x + rows, rows < xnumel)))


def triton_meta(**signature):
    return {
        "signature": signature,
        "device": DeviceProperties("cuda", 0, 132, 90, 9, 65536, 2048, 1024, 32),
        "constants": {},
        "configs": [{} if "MISALIGNED" in os.environ else {(0,): [["tt.divisibility", 16]]}],
    }


def numbered(number):
    """The pointwise kernel, in a file of its own and with another number."""
    name = f"triton_poi_fused_add_{number}"
    source = inspect.getsource(triton_poi_fused_add_0).replace("triton_poi_fused_add_0", name)
    Path(f"{name}.py").write_text(f"import triton.language as tl\n{source}")
    return runpy.run_path(f"{name}.py")[name]


def tuner(function=triton_poi_fused_add_0, hint=None):
    return triton_heuristics.CachingAutotuner(
        triton.jit(function),
        configs=[triton.Config({"XBLOCK": size}, num_stages=1) for size in (128, 256)],
        triton_meta=triton_meta(in_out_ptr0="*fp32", xnumel="i32", XBLOCK="constexpr"),
        inductor_meta={"grid_type": "Grid1D", "coordinate_descent_tuning": True}
        | {"tma_min_block_sizes": {"XBLOCK": int(os.environ.get("LEAST", "1"))}},
        size_hints={"x": hint or int(os.environ.get("HINT", "2048"))},
        save_cache_hook=lambda config, *_, **__: saved.append(config.kwargs),
        mutated_arg_names=[],
        optimize_mem=False,
        heuristic_type=HeuristicType.POINTWISE,
    )


def from_a_compile_worker():
    compiled = tuner()
    compiled.precompile(warm_cache_only=True)
    compiled.prepare_for_pickle()
    hook, compiled.save_cache_hook = compiled.save_cache_hook, None
    returned = pickle.loads(pickle.dumps(compiled))
    returned.save_cache_hook = hook
    returned.restore_after_unpickle(old_values=None)
    returned.precompile(reload_kernel=tuner)
    return returned


def run_users_own(x, size):
    kernel = triton_heuristics.user_autotune(
        configs=[{"BLOCK": size, "num_warps": 4, "num_stages": 3}],
        triton_meta=triton_meta(x="*fp32", BLOCK="constexpr"),
        inductor_meta=triton_heuristics.FixedGrid.setup_grid_as_args(),
        custom_kernel=True,
    )(triton.jit(users_own))
    kernel.precompile()
    kernel.run(x, len(x) // size, 1, 1, stream=0)


def run_users_waves(x):
    grids = [{"config": {"WAVES": n}, "python": [str(n), "1", "1"]} for n in (1, 2, 3)]
    kernel = triton_heuristics.user_autotune(
        configs=[grid["config"] | {"num_warps": 4, "num_stages": 3} for grid in grids],
        triton_meta=triton_meta(x="*fp32", WAVES="constexpr"),
        inductor_meta={"grid_type": "PrecomputedGrid", "precomputed_grids": grids}
        | {"force_disable_caches": True},
        filename=__file__,
        custom_kernel=True,
    )(triton.jit(users_waves))
    kernel.precompile()
    kernel.run(x, stream=0)


def run_mixed_reduction(x, size):
    types = {"x": "*fp32", "workspace": "*fp32", "xnumel": "i32"}
    kernel = triton_heuristics.cached_autotune(
        size_hints={"x": len(x)},
        configs=[triton.Config({"XBLOCK": 1, "RSPLIT_SIZE": size})],
        triton_meta=triton_meta(**types, XBLOCK="constexpr", RSPLIT_SIZE="constexpr"),
        inductor_meta={"grid_type": "MixOrderReductionGrid", "RSPLIT_SIZE": size},
        heuristic_type=HeuristicType.PERSISTENT_REDUCTION,
    )(triton.jit(triton_per_mixed))
    kernel.precompile()
    kernel.run(x, fake_inductor.ramp(len(x) // size), len(x), stream=0)


def run_pointwise(x):
    kernel = from_a_compile_worker()
    for size in (2048, 2048, int(os.environ.get("LAST", "2048"))):
        kernel.run(x, size, stream=0)
    return [result.config.kwargs for result in kernel.compile_results]


def run_twins(x, twins):
    """Their best blocks are 128, 256, 256 and 128, so they are two kernels to a capture."""
    for twin, size, liked in zip(twins, (512, 1024, 2048, 1536), (4, 4, 8, 12), strict=False):
        number, hint = map(int, twin.split(":"))
        os.environ["LIKED"] = os.environ.get("ALL_LIKED", str(liked))
        kernel = tuner(numbered(number), hint)
        kernel.precompile()
        kernel.run(x, size, stream=0)


def main():
    x, kept = fake_inductor.ramp(2048), None
    if size := int(os.environ.get("SIZE", "0")):
        run_users_own(x, size)
        run_mixed_reduction(x, size)
    elif "TWINS" in os.environ:
        run_twins(x, os.environ["TWINS"].split())
    else:
        kept = run_pointwise(x)
    if "WAVES" in os.environ:
        run_users_waves(x)
    for launch in gpu.launches:
        print(json.dumps({**vars(launch), "saved": saved, "kept": kept}))


if __name__ == "__main__":
    main()
