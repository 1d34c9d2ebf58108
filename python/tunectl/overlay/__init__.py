"""Runs a program's Triton kernels as `tunectl search` tuned them.

folder.py reads the overlay, and routes.py gives each launch its code and has counting.py count it.
launches.py, autotune.py and inductor.py are the hooks into Triton and torch.compile.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import hooks
from ..messages import warn

if TYPE_CHECKING:
    from .routes import Overlay

FOLDER_VARIABLE = "TUNECTL_OVERLAY"
STRICT_VARIABLE = "TUNECTL_STRICT"
BOOT = Path(__file__).parent.parent / "boot"

_folder: Path | None = None
_overlay: "Overlay | None" = None


class Count(NamedTuple):
    kernel: str
    result: str  # "hit", "miss" or "untuned"
    reason: str
    launches: int


def _load(path: Path) -> None:
    from .. import trials
    from . import autotune, inductor, launches, routes

    global _overlay
    _overlay = routes.Overlay(path, strict=os.environ.get(STRICT_VARIABLE) == "1")
    trials.watch()
    launches.hook(_overlay)
    autotune.hook(_overlay)
    inductor.hook(_overlay)


def start(folder: str) -> None:
    """For a process that has inherited the overlay. It is read only if Triton is imported."""
    global _folder
    if _folder or os.environ.get("TUNECTL_CAPTURE"):  # a capture must see the original kernels
        return
    path = _folder = Path(folder).resolve()
    hooks.after_triton(lambda: _load(path))


def install(folder: str | os.PathLike[str], *, strict: bool = False) -> None:
    """Loads an overlay into this process, and into those that it starts from now on.

    Call it before the first kernel runs. An overlay that cannot be used costs only a warning.
    With `strict`, a launch that misses the overlay raises OverlayError instead of running.
    """
    path = Path(folder).resolve()
    if _folder and _folder != path:
        warn(f"{_folder} is loaded already, so {path} is ignored")
        return
    os.environ[FOLDER_VARIABLE] = str(path)
    if strict:
        os.environ[STRICT_VARIABLE] = "1"
        if _overlay:
            _overlay.strict = True
    others = os.environ.get("PYTHONPATH")
    if not others or str(BOOT) not in others.split(os.pathsep):
        os.environ["PYTHONPATH"] = f"{BOOT}{os.pathsep}{others}" if others else str(BOOT)
    start(str(path))


def counts() -> list[Count]:
    """This process's launches so far, by kernel and by what the overlay did with them."""
    return [Count(*row) for row in _overlay.counts.rows()] if _overlay else []
