"""The little that the overlay asks of the GPU's driver."""

import ctypes
import functools

from ..errors import OverlayError
from .folder import REMEDY, Variant

# Of CUfunction_attribute.
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
PREFERRED_SHARED_MEMORY_CARVEOUT = 9

DEPENDENT_DRIVER = 12030


def _call(function: str, *arguments: object) -> None:
    if result := getattr(ctypes.CDLL("libcuda.so.1"), function)(*arguments):
        raise RuntimeError(f"{function} gave CUDA error {result}")


def current_device() -> int:
    from triton.runtime import driver

    return int(driver.active.get_current_device())


@functools.cache
def starts_early() -> bool:
    """Whether graphs take a dependent launch. Its kernel is just as right in an ordinary one."""
    version = ctypes.c_int()
    _call("cuDriverGetVersion", ctypes.byref(version))
    return version.value >= DEPENDENT_DRIVER


@functools.cache
def gpu_name(device: int) -> str:
    handle = ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    _call("cuDeviceGet", ctypes.byref(handle), device)
    _call("cuDeviceGetName", name, len(name), handle)
    return name.value.decode()


@functools.cache
def load(variant: Variant, device: int) -> int:
    """The variant's CUfunction in the current context, which must be the device's."""
    from triton.runtime import driver

    code = variant.read()
    try:
        # Told of much shared memory, Triton would also shrink L1, which the search did not time.
        function = driver.active.utils.load_binary(variant.entry, code, 0, device)[1]
        handle = ctypes.c_void_p(function)
        _call("cuFuncSetAttribute", handle, MAX_DYNAMIC_SHARED_SIZE_BYTES, variant.shared)
        if variant.carveout is not None:
            _call("cuFuncSetAttribute", handle, PREFERRED_SHARED_MEMORY_CARVEOUT, variant.carveout)
    except RuntimeError as error:
        raise OverlayError(
            f"the driver refuses {variant.cubin} ({error}); if it is older than the ptxas that "
            f"the search chose, search on this machine and {REMEDY}"
        ) from None
    return int(function)
