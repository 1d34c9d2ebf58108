"""Puts the overlay between Triton's compiled kernels and their launchers."""

from typing import Any

from .. import hooks
from ..hooks import Launch
from ..parameters import parameters_of
from .folder import Variant
from .routes import Kernel, Overlay

FIRST_ARGUMENT = 6  # after the grid: the stream, the function, two kinds of metadata and two hooks


def _describe(compiled: Any, original: Launch) -> Kernel:
    blocks = compiled.metadata.num_ctas

    def bind(variant: Variant, function: int) -> Launch:
        packed = (variant.warps, blocks, variant.shared)

        def launch(x: int, y: int, z: int, stream: int, _: int, __: Any, *rest: Any) -> None:
            original(x, y, z, stream, function, packed, *rest)

        return launch

    ptx = compiled.asm.get("ptx", "")
    scalars = [parameter for parameter in parameters_of(compiled) if parameter.kind == "scalar"]
    return Kernel(compiled.name, lambda: ptx, scalars, original, FIRST_ARGUMENT, bind)


def hook(overlay: Overlay) -> None:
    hooks.on_load(lambda compiled, launch: overlay.route(_describe(compiled, launch)))
