"""Puts the kernels that `tunectl model` tuned into a PyTorch model.

Each kind of layer has a file with the same three names. `PART` is the part of the folder that it
calls, `matches` recognises its layers, and `plan` gives the changes that patch one of them, or
raises `layers.Obstacle`.
"""

import collections
import os
import pathlib
import re
import sys
from typing import Any

from .folder import Part, read_parts


class Patch:
    """What `patch` did, by the layers' names in the model. `left` gives the reason for each."""

    def __init__(self) -> None:
        self.taken: list[str] = []
        self.left: dict[str, str] = {}
        self._changes: list[tuple[Any, str, Any, Any]] = []

    def _change(self, owner: Any, attribute: str, value: Any) -> None:
        self._changes.append((owner, attribute, getattr(owner, attribute), value))
        setattr(owner, attribute, value)

    def undo(self) -> None:
        """Gives the layers their own code back. CUDA graphs keep what they have captured."""
        while self._changes:
            owner, attribute, earlier, value = self._changes.pop()
            if getattr(owner, attribute) == value:  # or else the user has chosen anew
                setattr(owner, attribute, earlier)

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
    """Has the model's layers call the modules that `tunectl model` wrote into `folder`.

    The model must be on its GPU already, and is changed in place. No weight is copied. Unless
    `quiet`, the layers that were taken and left are listed on stderr. Raises PatchError if the
    folder cannot be used.
    """
    from . import attention, experts, fp8_linear, linear  # which import PyTorch

    kinds = (fp8_linear, linear, attention, experts)
    result = patch_layers(model, read_parts(pathlib.Path(folder)), kinds)
    if not quiet:
        print(result, file=sys.stderr)
    return result


def patch_layers(model: Any, parts: dict[str, Part], kinds: tuple[Any, ...]) -> Patch:
    """Offers each layer to the first of `kinds` that recognises it."""
    from . import layers

    result = Patch()
    changes = []
    for name, layer in model.named_modules():
        kind = next((kind for kind in kinds if kind.matches(layer)), None)
        if kind is None:
            continue
        try:
            layers.require(kind.PART in parts, f"the folder has no {kind.PART}.json")
            layers.require(not hasattr(layer, "tunectl_part"), "it is patched already")
            layers.require("forward" not in vars(layer), "a hook has replaced its forward")
            changes += kind.plan(layer, parts[kind.PART])
            result.taken.append(name)
        except layers.Obstacle as obstacle:
            result.left[name] = str(obstacle)
    for change in changes:
        result._change(*change)
    return result
