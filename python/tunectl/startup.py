"""What every Python process does first under `tunectl capture` and `tunectl run`.

Those commands put boot/ on PYTHONPATH and set a variable, so child processes inherit both.
"""

import functools
import importlib
import os

# If a variable is set, its module's `start` is called with the value. That must not import Triton
# or PyTorch, which most processes never need: hooks.py waits for them.
STARTERS = {"TUNECTL_CAPTURE": "tunectl.capture", "TUNECTL_OVERLAY": "tunectl.overlay"}


@functools.cache  # one command may run under another, and each puts a boot/ on the path
def start() -> None:
    for variable, module in STARTERS.items():
        if value := os.environ.get(variable):
            importlib.import_module(module).start(value)
