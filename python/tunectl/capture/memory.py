"""Which memory a launch's arguments point into, and each argument as a place in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import LeftOut
from ..parameters import Parameter, json_integer, scalar_bits
from . import driver
from .code import Code

ALIGNMENT = 256
# Kernels often reach past the view that they are given, so a tensor's whole storage is kept. The
# exception is a view of less than a quarter of a storage of more than this size.
LARGE_STORAGE = 256 << 20

_SWIZZLE_BYTES = (0, 32, 64, 128)
_MAP_TYPE_TF32 = 11
_LAST_UNPACKED_MAP_TYPE = 12


class Call(NamedTuple):
    """One launch, as Triton's launcher gets it."""

    code: Code
    programs: tuple[int, int, int]
    arguments: Sequence[Any]


@dataclass
class Buffer:
    addresses: range
    type: str


def _address(parameter: Parameter, value: Any) -> int:
    pointer = value.base if parameter.kind == "map" else value
    return int(pointer.data_ptr()) if hasattr(pointer, "data_ptr") else int(pointer or 0)


def _reach(shape: Sequence[int], strides: Sequence[int]) -> int:
    """Elements from the first to the last."""
    return 1 + sum(max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True))


def _memory_of(parameter: Parameter, value: Any, address: int) -> range:
    tensor = value
    while not hasattr(tensor, "untyped_storage") and hasattr(tensor, "base"):
        tensor = tensor.base  # of a descriptor, or of `triton.reinterpret`
    if not hasattr(tensor, "untyped_storage"):
        return driver.allocation(address)
    storage = tensor.untyped_storage()
    whole = range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())
    elements = _reach(tensor.shape, tensor.stride())
    if parameter.kind == "map":
        elements = max(elements, _reach(value.shape, value.strides))
    view = range(address, min(address + elements * tensor.element_size(), whole.stop))
    return view if len(whole) > max(LARGE_STORAGE, 4 * len(view)) else whole


def _refuse_address(parameter: Parameter, value: int) -> None:
    if value >= 1 << 32 and driver.is_device_memory(value):
        raise LeftOut(
            f"its argument {parameter.name} holds addresses, which a replay cannot follow"
        )


def _check_pointer(parameter: Parameter, address: int, memory: range, stream: int) -> None:
    if parameter.type in ("i64", "u64") and address + 8 <= memory.stop:
        first = next(driver.read(range(address, address + 8), stream))
        _refuse_address(parameter, int.from_bytes(first, "little"))


def _index_of(address: int, buffers: list[Buffer]) -> int | None:
    return next((i for i, buffer in enumerate(buffers) if address in buffer.addresses), None)


def buffers_of(call: Call, stream: int) -> list[Buffer]:
    """In the order of the arguments. Memory that arguments share is one buffer."""
    pieces = []
    for parameter in call.code.parameters:
        value = parameter.read(call.arguments)
        if parameter.kind == "scalar":
            if parameter.type in ("i64", "u64"):
                _refuse_address(parameter, int(value))
        elif address := _address(parameter, value):
            if not driver.is_device_memory(address):
                raise LeftOut(f"its argument {parameter.name} is not in the GPU's memory")
            memory = _memory_of(parameter, value, address)
            _check_pointer(parameter, address, memory, stream)
            start = memory.start - memory.start % ALIGNMENT
            pieces.append(Buffer(range(start, memory.stop), parameter.type))
    merged = merge(pieces)
    order = [_index_of(piece.addresses.start, merged) for piece in pieces]
    return [merged[index] for index in dict.fromkeys(order) if index is not None]


def merge(pieces: list[Buffer]) -> list[Buffer]:
    merged: list[Buffer] = []
    for piece in sorted(pieces, key=lambda each: each.addresses.start):
        if not merged or piece.addresses.start >= merged[-1].addresses.stop:
            merged.append(piece)
            continue
        last = merged[-1]
        addresses = range(last.addresses.start, max(last.addresses.stop, piece.addresses.stop))
        merged[-1] = Buffer(addresses, last.type if last.type == piece.type else "u8")
    return merged


def _place(parameter: Parameter, address: int, buffers: list[Buffer]) -> dict[str, Any] | None:
    if not address:
        return None
    index = _index_of(address, buffers)
    if index is None:
        raise LeftOut(f"its argument {parameter.name} points outside the snapshot")
    return {"buffer": index, "offset": address - buffers[index].addresses.start}


def _tensor_map(layout: dict[str, Any], descriptor: Any) -> dict[str, Any]:
    from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST

    if layout["fp4_padded"] or layout["elem_type"] > _LAST_UNPACKED_MAP_TYPE:
        raise LeftOut("it has a tensor descriptor of packed elements")
    rounds = getattr(descriptor, "round_f32_to_tf32", False)
    return {
        "data_type": _MAP_TYPE_TF32 if rounds else TMA_DTYPE_DEVICE_TO_HOST[layout["elem_type"]],
        "dims": [int(size) for size in reversed(descriptor.shape)],
        "strides": [int(step) * layout["elem_size"] for step in reversed(descriptor.strides[:-1])],
        "box": list(reversed(layout["block_size"])),
        "swizzle": _SWIZZLE_BYTES[layout["swizzle"]],
        "nan_fill": descriptor.padding == "nan",
    }


def _argument_json(parameter: Parameter, value: Any, buffers: list[Buffer]) -> Any:
    if parameter.kind == "scalar":
        return json_integer(scalar_bits(parameter.type, value))
    place = _place(parameter, _address(parameter, value), buffers)
    if place and parameter.layout:
        return place | _tensor_map(parameter.layout, value)
    return place


def launch_json(call: Call, buffers: list[Buffer]) -> dict[str, Any]:
    grid = call.code.grid(call.programs)
    arguments = [
        _argument_json(parameter, parameter.read(call.arguments), buffers)
        for parameter in call.code.parameters
    ]
    scratch = math.prod(grid) * call.code.metadata.global_scratch_size
    return {"grid": grid, "arguments": [*arguments, {"bytes": scratch} if scratch else None, None]}
