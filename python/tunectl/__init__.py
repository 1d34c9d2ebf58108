"""What tunectl must do inside a Python program: capture its Triton kernels, or replace them.

A program needs to import this only if it loads an overlay by itself, with `install`.
"""

from .errors import OverlayError
from .overlay import Count, counts, install

__all__ = ["Count", "OverlayError", "counts", "install"]
