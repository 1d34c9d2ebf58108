"""Lets Inductor's runtime load, time and launch kernels on the double of a GPU."""

import mmap
from types import SimpleNamespace
from unittest import mock

import fake_gpu
import torch
import triton
from torch._dynamo.device_interface import CudaInterface
from torch._inductor.runtime import static_triton_launcher, triton_heuristics


def ramp(count):
    """Aligned as on a GPU, so that its snapshot takes in none of the heap, which keeps changing."""
    return torch.arange(count, out=torch.frombuffer(mmap.mmap(-1, 4 * count), dtype=torch.float32))


def install():
    gpu = fake_gpu.install()

    class StaticLauncher:
        """In place of PyTorch's, which needs the real driver."""

        @staticmethod
        def _load_kernel(path, name, shared, device):
            with open(path, "rb") as file:
                return triton.runtime.driver.active.utils.load_binary(name, file.read(), 0, 0)[1:4]

        @staticmethod
        def _launch_kernel(function, x, y, z, warps, shared, types, arguments, stream):
            facts = vars(gpu._objects[function]) | {"static": True}
            launch = SimpleNamespace(**facts, grid=[x, y, z], block=[32 * warps, 1, 1])
            gpu.launches.append(launch)
            gpu.clock += gpu.duration(launch)

    def benchmark(fn, **_):
        start = gpu.clock
        fn()
        return gpu.clock - start

    mock.patch.object(triton_heuristics.triton_helpers, "set_driver_to_gpu").start()
    mock.patch.object(triton_heuristics.benchmarker, "benchmark", benchmark).start()
    static_triton_launcher.StaticallyLaunchedCudaKernel.C_impl = StaticLauncher
    for name in ("exchange_device", "maybe_exchange_device", "current_device", "get_raw_stream"):
        mock.patch.object(CudaInterface, name, staticmethod(lambda *_: 0)).start()
    return gpu
