"""A program for capture_hooks.py: a kernel as Inductor writes it, on the double of a GPU."""

import os
import pickle
import sys
from unittest import mock

import fake_gpu
import torch
import triton
import triton.language as tl
from torch._dynamo.device_interface import CudaInterface
from torch._guards import CompileContext, compile_context
from torch._inductor.runtime import compile_tasks, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties, HeuristicType

gpu = fake_gpu.install()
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


def from_a_compile_worker():
    compiled = tuner()
    with mock.patch.dict(os.environ):
        compile_tasks._set_triton_ptxas_path()
        compiled.precompile(warm_cache_only=True)
    compiled.prepare_for_pickle()
    returned = pickle.loads(pickle.dumps(compiled))
    returned.restore_after_unpickle(old_values=None)
    returned.precompile(reload_kernel=tuner)
    return returned


def benchmark(fn, **_):
    start = gpu.clock
    fn()
    return gpu.clock - start


def main():
    mock.patch.object(triton_heuristics.triton_helpers, "set_driver_to_gpu").start()
    mock.patch.object(triton_heuristics.benchmarker, "benchmark", benchmark).start()
    for name in ("exchange_device", "maybe_exchange_device", "current_device", "get_raw_stream"):
        mock.patch.object(CudaInterface, name, staticmethod(lambda *_: 0)).start()
    kernel, x = from_a_compile_worker(), torch.arange(1024.0)
    for _ in range(5):
        kernel.run(x, 1024, stream=0)
    kernel.run(x, 512, stream=0, benchmark_run=True)
    with compile_context(CompileContext(None)):
        kernel.run(x, 256, stream=0)
    static = mock.MagicMock(kernel=mock.MagicMock(hash="00"))
    static._get_arg_lists.return_value = [], [], []
    triton_heuristics.StaticTritonCompileResult.make_launcher(static)
    sys.stdout.write(x.numpy().tobytes().hex())


if __name__ == "__main__":
    main()
