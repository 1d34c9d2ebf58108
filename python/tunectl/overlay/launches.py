"""Puts the overlay between Triton's compiled kernels and their launchers."""

import copy
from typing import Any

from .. import hooks
from ..hooks import Launch
from ..identity import kernel_name
from ..parameters import parameters_of
from . import cuda
from .folder import Variant
from .routes import Kernel, Overlay


def _describe(compiled: Any, original: Launch) -> Kernel:
    blocks = compiled.metadata.num_ctas

    def bind(variant: Variant, function: int) -> tuple[Launch, tuple[Any, ...]]:
        launch: Any = original
        if variant.dependent and cuda.starts_early():
            launch = copy.copy(original)
            launch.launch_pdl = True
        return launch, (function, (variant.warps, blocks, variant.shared))

    asm = compiled.asm
    scalars = [parameter for parameter in parameters_of(compiled) if parameter.kind == "scalar"]
    name = kernel_name(compiled.name)
    return Kernel(name, lambda: asm, scalars, original, hooks.FIRST_ARGUMENT, bind)


def hook(overlay: Overlay) -> None:
    def wrap(compiled: Any, launch: Launch) -> Launch:
        # A cooperative launch needs all of its blocks at once, and a variant's may not fit.
        tunable = not compiled.metadata.launch_cooperative_grid
        return overlay.route(_describe(compiled, launch), tunable)

    hooks.on_load(wrap)
