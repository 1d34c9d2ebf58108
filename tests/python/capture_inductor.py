"""A program for capture_hooks.py: a kernel as Inductor writes it, on the double of a GPU.

With $WARM it comes from Inductor's cache. $BARE adds one that Triton's cache has lost.
"""

import json
import os
import pickle
import sys
from pathlib import Path
from unittest import mock

import fake_inductor
import triton
import triton.language as tl
from torch._guards import CompileContext, compile_context
from torch._inductor.async_compile import CompiledTritonKernels
from torch._inductor.codegen.multi_kernel import MultiKernelCall
from torch._inductor.runtime import compile_tasks, triton_heuristics
from torch._inductor.runtime.cache_dir_utils import temporary_cache_dir
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType
from torch._inductor.triton_bundler import TritonBundler

gpu = fake_inductor.install()
gpu.duration = lambda launch: 1_000 if launch.grid[0] == 4 else 9_000


def triton_poi_fused_add_0(in_out_ptr0, xnumel, XBLOCK: tl.constexpr):
    index = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tl.store(in_out_ptr0 + index, tl.load(in_out_ptr0 + index, index < xnumel) + 1, index < xnumel)


def tuner():
    name = triton_poi_fused_add_0.__name__
    return triton_heuristics.CachingAutotuner(
        triton.jit(triton_poi_fused_add_0),
        configs=[triton.Config({"XBLOCK": size}, num_stages=1) for size in (128, 256)],
        triton_meta={
            "signature": {"in_out_ptr0": "*fp32", "xnumel": "i32", "XBLOCK": "constexpr"},
            "device": DeviceProperties("cuda", 0, 132, 90, 9, 65536, 2048, 1024, 32),
            "constants": {},
            "configs": [{(0,): [["tt.divisibility", 16]]}],
        },
        inductor_meta={"grid_type": "Grid1D", "kernel_name": name},
        save_cache_hook=None,
        mutated_arg_names=[],
        optimize_mem=False,
        heuristic_type=HeuristicType.POINTWISE,
    )


def from_a_compile_worker(**options):
    compiled = tuner()
    with mock.patch.dict(os.environ):
        compile_tasks._set_triton_ptxas_path()
        compiled.precompile(warm_cache_only=True)
    compiled.prepare_for_pickle()
    returned = pickle.loads(pickle.dumps(compiled))
    returned.restore_after_unpickle(old_values=None)
    returned.precompile(reload_kernel=tuner, **options)
    return returned


def from_the_cache_of_graphs():
    """As at a warm start from an artifact, whose folder is Triton's cache only while it loads."""
    TritonBundler.begin_compile()
    from_a_compile_worker(static_triton_bundle_key="key")
    bundle = pickle.dumps(TritonBundler.collect()[0])
    del os.environ["TRITON_CACHE_DIR"]
    with temporary_cache_dir(os.path.abspath("empty")):
        TritonBundler.read_and_emit(pickle.loads(bundle))
        future = CompiledTritonKernels._cache["key"]
        future.reload_kernel_from_src = tuner
        return future.result()


def main():
    kernel = from_the_cache_of_graphs() if "WARM" in os.environ else from_a_compile_worker()
    x = fake_inductor.ramp(1024)
    for _ in range(5):
        kernel.run(x, 1024, stream=0)
    kernel.run(x, 512, stream=0, benchmark_run=True)
    with compile_context(CompileContext(None)):
        kernel.run(x, 256, stream=0)
    with mock.patch.object(MultiKernelCall, "load_cache"):
        MultiKernelCall("choice", [kernel], [[slice(2)]]).benchmark_sub_kernels(x, 64, stream=0)
    assert ("TRITON_CACHE_DIR" in os.environ) != ("WARM" in os.environ)
    if "BARE" in os.environ:
        bare = from_a_compile_worker()
        for path in Path(os.environ["TRITON_CACHE_DIR"]).glob("*/triton_*.json"):
            path.unlink()
        bare.run(x, 128, stream=0)
    static = [hasattr(launch, "static") for launch in gpu.launches]
    Path("static.json").write_text(json.dumps(static))
    sys.stdout.write(x.numpy().tobytes().hex())


if __name__ == "__main__":
    main()
