"""Puts the kernels that `tunectl model` tuned into a PyTorch model."""

import collections
import os
import pathlib
import re
import sys
from typing import Any

from .folder import TunedFolder

_OTHER_LAYERS = ("Attention", "Experts")  # how transformers ends the names of their classes


class Patch:
    """What `patch` did, by the layers' names in the model. `left` gives the reason for each."""

    def __init__(self) -> None:
        self.taken: list[str] = []
        self.left: dict[str, str] = {}
        self._originals: list[tuple[Any, type]] = []

    def undo(self) -> None:
        """Gives the layers their own code back. CUDA graphs keep what they have captured."""
        for layer, original in self._originals:
            layer.__class__ = original
        self._originals.clear()

    def __str__(self) -> str:
        outcomes = dict.fromkeys(self.taken, "took") | dict.fromkeys(self.left, "left")
        rows = collections.Counter(
            (outcome, re.sub(r"\b\d+\b", "*", name), self.left.get(name))
            for name, outcome in outcomes.items()
        )
        lines = [f"tunectl: patched {len(self.taken)} of {len(outcomes)} layers"]
        for (outcome, name, reason), count in rows.items():
            lines.append(f"  {outcome} {count:>3} {name}" + (f": {reason}" if reason else ""))
        return "\n".join(lines)


def patch(model: Any, folder: str | os.PathLike[str], *, quiet: bool = False) -> Patch:
    """Has the model's linear layers call the module that `tunectl model` wrote into `folder`.

    The model must be on its GPU already, and is changed in place. No weight is copied. Unless
    `quiet`, the layers that were taken and left are listed on stderr. Raises PatchError if the
    folder cannot be used.
    """
    from . import linear  # which imports PyTorch

    tuned = TunedFolder(pathlib.Path(folder))
    result = Patch()
    takeable = []
    for name, layer in model.named_modules():
        if linear.layout_of(layer) is None:
            if type(layer).__name__.endswith(_OTHER_LAYERS):
                result.left[name] = "only linear layers are patched"
        elif reason := linear.obstacle(layer, tuned):
            result.left[name] = reason
        else:
            result.taken.append(name)
            takeable.append(layer)
    for layer in takeable:
        original = layer.__class__
        result._originals.append((layer, original))
        layer.__class__ = linear.tuned_class(original, tuned.module, layer.weight.dtype)
    if not quiet:
        print(result, file=sys.stderr)
    return result
