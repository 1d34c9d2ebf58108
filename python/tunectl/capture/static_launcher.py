"""Brings the launches of Inductor's static launcher to Triton's, where the recorder sees them.

Turning it off would change the key of Inductor's cache. Inductor would then time its choices again,
and the capture would be of other kernels than the program runs.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .. import hooks, trials
from ..errors import LeftOut

# Takes what is lost, and why.
Note = Callable[[str, Exception], None]


def _tritons_launcher(module: ModuleType, result: Any, paths: list[Path]) -> Any:
    """For the very cubin of the static one, since the ptxas at hand may be another."""
    from triton.compiler import ASTSource, CompiledKernel

    files = {file.name: str(file) for file in paths if file.exists()}
    if f"{result.kernel.name}.json" not in files:
        raise LeftOut("it is no longer in Triton's cache; clear Inductor's cache too")
    meta, function = result.compile_meta, trials.thread.inductor.fn
    source = ASTSource(function, meta["signature"], meta["constants"], meta["configs"][0])
    kernel = CompiledKernel(source, files, result.kernel.hash)
    ordinary = module.TritonCompileResult(kernel, result.config, meta, result.inductor_meta)
    return ordinary.make_launcher()


def watch(module: ModuleType, note: Note) -> None:
    make_launcher = module.StaticTritonCompileResult.make_launcher

    def make_seen_launcher(result: Any) -> Any:
        static = make_launcher(result)
        paths = hooks.static_kernel_files(module, result)  # the cache may move before a launch

        @functools.cache
        def seen() -> Any:
            try:
                return _tritons_launcher(module, result, paths)
            except Exception as error:
                note(f"{result.kernel.name} is left out", error)
                return static

        @functools.wraps(static)  # for its attributes
        def launcher(*args: Any, **kwargs: Any) -> Any:
            return (static if trials.thread.is_trial else seen())(*args, **kwargs)

        return launcher

    module.StaticTritonCompileResult.make_launcher = make_seen_launcher
