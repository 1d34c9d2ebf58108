"""The calls of the CUDA driver that a capture makes. PyTorch's modes and allocator see none."""

import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p

from ..errors import LeftOut

CHUNK_BYTES = 32 << 20

# From cuda.h.
_NOT_READY = 600
_POINTER_MEMORY_TYPE = 2
_DEVICE_MEMORY = 2
_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _try(name: str, *arguments: object) -> int:
    return int(getattr(_library(), name)(*arguments))


def _call(name: str, *arguments: object) -> None:
    if result := _try(name, *arguments):
        raise LeftOut(f"{name} failed with CUDA error {result}")


def _handle(name: str, *arguments: object) -> int:
    handle = c_void_p()
    _call(name, byref(handle), *arguments)
    return handle.value or 0


def _device() -> c_int:
    device = c_int()
    _call("cuCtxGetDevice", byref(device))
    return device


def context() -> int:
    """This thread's, or 0."""
    current = c_void_p()
    _try("cuCtxGetCurrent", byref(current))
    return current.value or 0


def gpu_name() -> str:
    name = ctypes.create_string_buffer(256)
    _call("cuDeviceGetName", name, len(name), _device())
    return name.value.decode(errors="replace")


def most_shared_bytes() -> int:
    size = c_int()
    _call("cuDeviceGetAttribute", byref(size), _MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, _device())
    return size.value


def is_capturing(stream: int) -> bool:
    """Whether work on the stream goes into a graph instead of running."""
    status = c_int()
    return bool(_try("cuStreamIsCapturing", c_void_p(stream), byref(status)) or status.value)


def synchronize(stream: int) -> None:
    _call("cuStreamSynchronize", c_void_p(stream))


def is_device_memory(address: int) -> bool:
    kind = c_int()
    failed = _try("cuPointerGetAttribute", byref(kind), _POINTER_MEMORY_TYPE, c_uint64(address))
    return not failed and kind.value == _DEVICE_MEMORY


def allocation(address: int) -> range:
    base, size = c_uint64(), c_size_t()
    _call("cuMemGetAddressRange_v2", byref(base), byref(size), c_uint64(address))
    return range(base.value, base.value + size.value)


def read(addresses: range, stream: int) -> Iterator[memoryview]:
    """The memory after the stream's earlier work, in chunks that each overwrite the last."""
    chunk = ctypes.create_string_buffer(min(len(addresses), CHUNK_BYTES))
    for start in addresses[::CHUNK_BYTES]:
        size = min(addresses.stop - start, CHUNK_BYTES)
        _call("cuMemcpyDtoHAsync_v2", chunk, c_uint64(start), c_size_t(size), c_void_p(stream))
        synchronize(stream)
        yield memoryview(chunk)[:size]


def load_function(ptx: str, entry: str) -> int:
    module = _handle("cuModuleLoadData", c_char_p(ptx.encode()))
    return _handle("cuModuleGetFunction", c_void_p(module), c_char_p(entry.encode()))


def launch_one_thread(function: int, stream: int) -> None:
    _call("cuLaunchKernel", c_void_p(function), 1, 1, 1, 1, 1, 1, 0, c_void_p(stream), None, None)


def create_event() -> int:
    return _handle("cuEventCreate", 0)


def record_event(event: int, stream: int) -> None:
    _call("cuEventRecord", c_void_p(event), c_void_p(stream))


def is_pending(event: int) -> bool:
    return _try("cuEventQuery", c_void_p(event)) == _NOT_READY


def elapsed_ns(start: int, end: int) -> int | None:
    """None if either event has not happened."""
    milliseconds = c_float()
    failed = _try("cuEventElapsedTime", byref(milliseconds), c_void_p(start), c_void_p(end))
    return None if failed else round(milliseconds.value * 1e6)


def destroy_event(event: int) -> None:
    _try("cuEventDestroy_v2", c_void_p(event))
