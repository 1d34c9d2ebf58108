"""The plugin for vLLM, which calls `register` in each of its processes.

loading.py patches a model once vLLM has loaded it. The kinds of layers have a file each, with the
three names that `tunectl.patching` describes.
"""

import os
import pathlib

from ..messages import warn
from ..patching.folder import read_parts

VARIABLE = "TUNECTL_VLLM"
RELEASES = ("0.24.0",)  # The plugin depends on vLLM's insides, and was tested with these.


def register() -> None:
    """Raises PatchError if the variable names a folder that cannot be used."""
    folder = os.environ.get(VARIABLE)
    if not folder:
        return
    import vllm

    if vllm.__version__.partition("+")[0] not in RELEASES:
        warn(
            f"{VARIABLE} is ignored, since the plugin was tested with vLLM {', '.join(RELEASES)} "
            f"and this is {vllm.__version__}"
        )
        return
    parts = read_parts(pathlib.Path(folder))
    from . import loading

    loading.install(parts)
