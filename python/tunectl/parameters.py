"""From the arguments of a Triton function to the parameters of its PTX entry."""

import ctypes
import functools
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .errors import LeftOut

# Finds a value among the arguments that Triton's launcher gets.
Read = Callable[[Sequence[Any]], Any]

_TYPES = {
    **{f"{sign}{bits}": f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)},
    **{"i1": "u8", "u1": "u8", "fp8e4nv": "e4m3", "fp8e5": "e5m2"},
    **{"fp16": "f16", "bf16": "bf16", "fp32": "f32", "f32": "f32", "fp64": "f64"},
}
_DESCRIPTOR = re.compile(r"tensordesc<(\w+)\[([^\]]*)\]")


class Parameter(NamedTuple):
    name: str
    kind: str  # pointer, scalar or map
    type: str
    argument: int
    value: str  # an expression in `arguments`. It holds no text of the user's
    layout: dict[str, Any] | None = None  # of a map, from Triton's `tensordesc_meta`

    def read(self, arguments: Sequence[Any]) -> Any:
        return _compile(self.value)(arguments)


@functools.cache
def _compile(expression: str) -> Read:
    read: Read = eval(f"lambda arguments: {expression}", {})
    return read


def _sizes(of: Parameter, rank: int, shape_type: str) -> Iterator[Parameter]:
    for member, type_name in (("shape", shape_type), ("strides", "i64")):
        for i in range(rank):
            part = f".{member}[{i}]"
            yield Parameter(of.name + part, "scalar", type_name, of.argument, of.value + part)


def _without_tma(of: Parameter, rank: int) -> Iterator[Parameter]:
    """Before Hopper, a descriptor is a pointer with its sizes and its options."""
    from triton.tools.tensor_descriptor import TensorDescriptor

    yield of._replace(kind="pointer", value=f"{of.value}.base")
    yield from _sizes(of, rank, "i64")
    options = {"padding": ".padding == 'nan'"}
    if hasattr(TensorDescriptor, "round_f32_to_tf32"):
        options["round_f32_to_tf32"] = ".round_f32_to_tf32"
    for name, option in options.items():
        yield Parameter(f"{of.name}.{name}", "scalar", "u8", of.argument, of.value + option)


def _expand(of: Parameter, declared: Any, layouts: Iterator[Any]) -> Iterator[Parameter]:
    """`of` has an argument's name and place, and `declared` is its type as Triton spells it."""
    if isinstance(declared, tuple):
        for i, item in enumerate(declared):
            member = of._replace(name=f"{of.name}[{i}]", value=f"{of.value}[{i}]")
            yield from _expand(member, item, layouts)
    elif declared.startswith("*"):
        yield of._replace(kind="pointer", type=_TYPES.get(declared.lstrip("*k"), "u8"))
    elif descriptor := _DESCRIPTOR.match(declared):
        rank = descriptor[2].count(",") + 1
        of = of._replace(kind="map", type=_TYPES.get(descriptor[1], "u8"))
        layout = next(layouts, None)
        yield from [of._replace(layout=layout)] if layout else _without_tma(of, rank)
        yield from _sizes(of, rank, "i32")
    elif declared in _TYPES:
        yield of._replace(kind="scalar", type=_TYPES[declared])
    elif declared != "constexpr":
        raise LeftOut(f"its argument {of.name} has the unknown type {declared}")


def parameter_at(position: int, name: str, kind: str, type_name: str = "") -> Parameter:
    """One that is a whole argument."""
    return Parameter(name, kind, type_name, position, f"arguments[{position}]")


def parameters_of(compiled: Any) -> list[Parameter]:
    """Those of a CompiledKernel, without the two scratch pointers that follow them."""
    layouts = iter(getattr(compiled.metadata, "tensordesc_meta", None) or [])
    return [
        parameter
        for i, (name, declared) in enumerate(compiled.src.signature.items())
        for parameter in _expand(parameter_at(i, str(name), ""), declared, layouts)
    ]


def is_integer(parameter: Parameter) -> bool:
    """Passes may compile integers in, so those tell launches apart. Floats are free."""
    return parameter.kind == "scalar" and parameter.type[0] in "iu"


def scalar_reader(parameters: Sequence[Parameter]) -> Read:
    """A quick function whose result is the tuple of a launch's scalars, as Python has them."""
    values = [parameter.value for parameter in parameters if parameter.kind == "scalar"]
    return _compile(f"({''.join(f'{value}, ' for value in values)})")


def scalar_bits(type_name: str, value: Any) -> int:
    """What Triton's launcher passes for a value: an integer, or a float's bits."""
    if type_name == "f16":
        return int.from_bytes(struct.pack("<e", value), "little")
    if type_name in ("f32", "bf16"):
        bits = int.from_bytes(bytes(ctypes.c_float(value)), "little")
        return bits if type_name == "f32" else bits >> 16
    if type_name == "f64":
        return int.from_bytes(struct.pack("<d", value), "little", signed=True)
    return ctypes.c_int64(int(value)).value


def json_integer(value: int) -> int | str:
    """Most readers of JSON would round a larger number."""
    return value if abs(value) < 2**53 else str(value)
