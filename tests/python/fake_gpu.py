"""A double of the CUDA driver, under Triton's real compiler and launcher. Needs no PyTorch.

    gpu = fake_gpu.install()
    kernel[grid](fake_gpu.tensor([1024]), 1024)
    gpu.launches[-1].parameters

The GPU's memory is the host's. A launch is noted, and does nothing else but call `gpu.on_launch`
and move the clock by `gpu.duration`.
"""

import ctypes
import hashlib
import math
import mmap
import os
import re
import struct
import subprocess
import sys
import tempfile
import traceback
from ctypes import c_float, c_int, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace

SHARED_BYTES = 227 << 10
PROGRAMMATIC_STREAM_SERIALIZATION = 6
DELAY = "tunectl_delay"
INVALID_VALUE, NOT_READY, UNSUPPORTED_IN_CAPTURE, UNKNOWN = 1, 600, 900, 999

# These succeed and do nothing.
IDLE = """cuCtxGetLimit cuCtxSetCurrent cuCtxSetLimit cuDevicePrimaryCtxRetain
cuEventDestroy_v2 cuFuncSetCacheConfig cuModuleUnload cuOccupancyMaxActiveClusters
cuPointerGetAttributes cuTensorMapEncodeIm2col""".split()  # noqa: SIM905

STUB = """
typedef unsigned long W;
int (*handler)(int, W *);
#define CALL(name, number) \\
    int name(W a, W b, W c, W d, W e, W f, W g, W h, W i, W j, W k, W l) { \\
        return handler(number, (W[]){a, b, c, d, e, f, g, h, i, j, k, l}); \\
    }
"""


def put(kind, address, value):
    kind.from_address(address).value = value


def array(kind, address, count):
    return list((kind * count).from_address(address))


def low(word):
    """An argument of 32 bits, without what else its register held."""
    return word & 0xFFFFFFFF


def cubin_at(address):
    header = ctypes.string_at(address, 64)
    segments, sections = struct.unpack_from("<QQ", header, 32)
    segment_size, segment_count, section_size, section_count = struct.unpack_from("<4H", header, 54)
    size = max(segments + segment_size * segment_count, sections + section_size * section_count)
    return ctypes.string_at(address, size)


def parameter_sizes(cubin):
    """From the attributes of its one entry."""
    found = re.findall(rb"\x04\x17\x0c\x00\x00{4}(.{8})", cubin, re.DOTALL)
    return [flags >> 18 for _, _, flags in sorted(struct.unpack("<HHI", each) for each in found)]


class Gpu:
    def __init__(self):
        self.name = "NVIDIA H100 80GB HBM3"
        self.launches = []
        self.maps = []  # a tensor map starts with its index here
        self.capturing = set()  # streams
        self.host = []  # ranges of addresses that are not the GPU's
        self.allocations = []
        self.stream = 0
        self.clock = 0
        self.on_launch = lambda launch: None
        self.duration = lambda launch: 10_000  # in nanoseconds
        self._objects = [None]

    def _new(self, address, value):
        put(c_void_p, address, len(self._objects))
        self._objects.append(value)

    def _is_device(self, address):
        mapped = ctypes.CDLL(None).msync(c_void_p(address & -mmap.PAGESIZE), 1, 1) == 0
        return mapped and not any(address in each for each in self.host)

    def cuCtxGetCurrent(self, context):
        put(c_void_p, context, 1)

    def cuCtxGetDevice(self, device):
        put(c_int, device, 0)

    cuDeviceGet = cuCtxGetDevice

    def cuDeviceGetName(self, name):
        ctypes.memmove(name, f"{self.name}\0".encode(), len(self.name) + 1)

    def cuDeviceGetAttribute(self, value, attribute):
        known = {10: 32, 16: 132, 75: 9, 76: 0, 81: SHARED_BYTES + 1024, 97: SHARED_BYTES}
        put(c_int, value, known.get(low(attribute), 1024))

    def cuGetErrorString(self, _, text):
        self._error = ctypes.create_string_buffer(b"an error of the double")
        put(c_void_p, text, ctypes.addressof(self._error))

    def cuModuleLoadData(self, module, image):
        is_cubin = ctypes.string_at(image, 4) == b"\x7fELF"
        self._new(module, cubin_at(image) if is_cubin else ctypes.string_at(image))

    def cuModuleGetFunction(self, function, module, name):
        code = self._objects[module]
        entry = ctypes.string_at(name).decode()
        facts = {"cubin": hashlib.sha256(code).hexdigest(), "sizes": parameter_sizes(code)}
        self._new(function, SimpleNamespace(entry=entry, attributes={}, **facts))
        return 0 if entry.encode() in code else INVALID_VALUE

    def cuFuncGetAttribute(self, value, attribute):
        put(c_int, value, 1024 if low(attribute) == 0 else 0)  # only its most threads are not 0

    def cuFuncSetAttribute(self, function, attribute, value):
        self._objects[function].attributes[low(attribute)] = low(value)

    def cuPointerGetAttribute(self, value, attribute, address):
        memory_type = 2
        if low(attribute) != memory_type:
            return put(c_uint64, value, address)
        return put(c_int, value, 2) if self._is_device(address) else INVALID_VALUE

    def cuMemGetAddressRange_v2(self, base, size, address):
        for each in self.allocations:
            if address in each:
                put(c_uint64, base, each.start)
                return put(c_uint64, size, len(each))
        return INVALID_VALUE

    def cuMemcpyDtoHAsync_v2(self, target, source, size):
        ctypes.memmove(target, source, size)

    def cuStreamIsCapturing(self, stream, status):
        put(c_int, status, stream in self.capturing)

    def cuStreamSynchronize(self):
        assert not self.capturing, "waiting would spoil a graph"

    def cuEventCreate(self, event):
        self._new(event, SimpleNamespace(time=None))

    def cuEventRecord(self, event, stream):
        assert stream not in self.capturing, "an event would become part of a graph"
        self._objects[event].time = self.clock

    def cuEventQuery(self):
        assert not self.capturing, "a query would spoil a graph"

    def cuEventElapsedTime(self, milliseconds, start, end):
        put(c_float, milliseconds, (self._objects[end].time - self._objects[start].time) / 1e6)

    def cuTensorMapEncodeTiled(
        self, map, kind, rank, base, dims, strides, box, _, __, mode, ___, fill
    ):
        put(c_uint64, map, len(self.maps))
        rank = low(rank)
        facts = {
            "data_type": low(kind),
            "dims": array(c_uint64, dims, rank),
            "strides": array(c_uint64, strides, rank - 1),
            "box": array(c_uint32, box, rank),
            "swizzle": (0, 32, 64, 128)[low(mode)],
            "nan_fill": bool(low(fill)),
        }
        self.maps.append(SimpleNamespace(address=base, facts=facts))

    def cuLaunchKernel(self, function):
        assert self._objects[function].entry == DELAY
        self.clock += 100_000

    def cuDriverGetVersion(self, version):
        put(c_int, version, int(os.environ.get("DRIVER_VERSION", "13000")))

    def cuLaunchKernelEx(self, config, function, parameters):
        *sizes, stream = struct.unpack("<7I4xQ", ctypes.string_at(config, 40))
        function = self._objects[function]
        pointers = array(c_uint64, parameters, len(function.sizes))
        values = [
            int.from_bytes(ctypes.string_at(pointer, min(size, 8)), "little")
            for pointer, size in zip(pointers, function.sizes, strict=True)
        ]
        launch = SimpleNamespace(
            **vars(function), grid=sizes[:3], block=sizes[3:6], shared=sizes[6], stream=stream
        )
        attributes, count = struct.unpack("<QI", ctypes.string_at(config + 40, 12))
        given = dict(array(c_uint32, attributes + 72 * i, 3)[::2] for i in range(count))
        launch.dependent = given.get(PROGRAMMATIC_STREAM_SERIALIZATION) == 1
        launch.parameters = values  # unsigned; a tensor map's is its index in `maps`
        self.launches.append(launch)
        if stream not in self.capturing:
            self.on_launch(launch)
            self.clock += self.duration(launch)

    def call(self, name, words):
        """A mistake of the caller's or of the double's ends the program."""
        try:
            method = getattr(self, name, None)
            return (method and method(*words[: method.__code__.co_argcount - 1])) or 0
        except BaseException:
            traceback.print_exc()
            os._exit(70)


def _library(names):
    """Built once for all processes of a test, in its temporary folder."""
    source = STUB + "".join(f"CALL({name}, {number})\n" for number, name in enumerate(names))
    name = f"fake-gpu-{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    folder = os.path.join(tempfile.gettempdir(), name)
    path = os.path.join(folder, "libcuda.so.1")
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        built = f"{path}.{os.getpid()}"
        flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc", "-", "-o", built]
        subprocess.run(["cc", *flags], input=source.encode(), check=True)
        os.replace(built, path)
    os.environ["TRITON_LIBCUDA_PATH"] = folder
    return ctypes.CDLL(path)


def _activate(gpu, capability):
    import triton
    from triton.backends.nvidia import driver

    def benchmark(call, quantiles):
        start = gpu.clock
        call()
        return [(gpu.clock - start) / 1e6 for _ in quantiles]

    active = driver.CudaDriver.__new__(driver.CudaDriver)
    active.utils = driver.CudaUtils()
    active.launcher_cls = driver.CudaLauncher
    active.get_device_capability = lambda device: divmod(capability, 10)
    active.get_current_device = lambda: 0
    active.get_current_stream = lambda device: gpu.stream
    active.get_benchmarker = lambda: benchmark
    triton.runtime.driver.set_active(active)
    triton.set_allocator(lambda size, alignment, stream: tensor([size], "uint8"))


def install(capability=90):
    """Makes the double this process's libcuda.so.1 and Triton's driver."""
    gpu = sys.modules[__name__].gpu = Gpu()
    names = sorted([*IDLE, *(name for name in dir(Gpu) if name.startswith("cu"))])
    signature = ctypes.CFUNCTYPE(c_int, c_int, ctypes.POINTER(c_uint64))
    gpu.handler = signature(lambda number, words: gpu.call(names[number], words[:12]))
    c_void_p.in_dll(_library(names), "handler").value = ctypes.cast(gpu.handler, c_void_p).value
    _activate(gpu, capability)
    return gpu


class Dtype(str):
    """As PyTorch names it, such as "torch.float16"."""

    @property
    def itemsize(self):
        return int(re.search(r"\d+", self)[0]) // 8

    @property
    def is_floating_point(self):
        return "float" in self


class Storage:
    def __init__(self, size):
        self.bytes = mmap.mmap(-1, size)

    def data_ptr(self):
        return ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))

    def nbytes(self):
        return len(self.bytes)


class Tensor:
    """As much of PyTorch's as Triton and tunectl use."""

    def __init__(self, storage, shape, strides, offset, dtype):
        self._storage, self._strides, self._offset = storage, tuple(strides), offset
        self.shape, self.dtype = tuple(shape), dtype

    def as_strided(self, shape, strides, offset):
        return Tensor(self._storage, shape, strides, offset, self.dtype)

    def data_ptr(self):
        return self._storage.data_ptr() + self._offset * self.element_size()

    def element_size(self):
        return self.dtype.itemsize

    def stride(self):
        return self._strides

    def untyped_storage(self):
        return self._storage


class Size:
    """An integer only to those who ask for one, as a 0-d tensor is."""

    def __init__(self, value):
        self._value = value

    def __index__(self):
        return self._value


def tensor(shape, dtype="float32", content=b""):
    """A dense one, whose bytes repeat `content` or are zero."""
    dtype = Dtype(f"torch.{dtype}")
    storage = Storage(math.prod(shape) * dtype.itemsize)
    if content:
        storage.bytes[:] = (content * (storage.nbytes() // len(content) + 1))[: storage.nbytes()]
    return Tensor(storage, shape, [math.prod(shape[i + 1 :]) for i in range(len(shape))], 0, dtype)
