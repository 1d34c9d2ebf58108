"""What tunectl must do inside a Python program: capture or replace its kernels.

A program imports this to `patch` a model, or to load an overlay by itself with `install`.
"""

from .errors import OverlayError, PatchError
from .overlay import Count, counts, install
from .patching import Patch, patch

__all__ = ["Count", "OverlayError", "Patch", "PatchError", "counts", "install", "patch"]
