"""The places where the package enters a program: after an import, and at each kernel's launch."""

import functools
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from .messages import warn

TRITON_RELEASES = ("3.6", "3.7", "3.8", "3.9")
INDUCTOR_RUNTIME = "torch._inductor.runtime.triton_heuristics"

# Takes the grid's three sizes, the stream, the function, the packed metadata, the launch metadata,
# two hooks, and then the kernel's arguments, with its constexprs among them.
Launch = Callable[..., None]
FIRST_ARGUMENT = 5  # among what follows the stream
# Takes a CompiledKernel and its launcher.
Wrap = Callable[[Any, Launch], Launch]

_waiting: dict[str, list[Callable[[ModuleType], None]]] = {}
_wraps: list[Wrap] = []


def _call(action: Callable[[ModuleType], None], module: ModuleType) -> None:
    try:
        action(module)
    except Exception as error:  # the program's import must not fail
        warn(f"cannot hook into {module.__name__}, so it is left as it is: {error!r}")


class _ImportWatcher:
    """A finder that lets the others find a module, and runs the actions once it has loaded."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            for action in _waiting.pop(module.__name__, []):
                _call(action, module)

        spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    """Calls `action` with the module, now or when the program imports it."""
    if name in sys.modules:
        _call(action, sys.modules[name])
        return
    _waiting.setdefault(name, []).append(action)
    if _ImportWatcher not in sys.meta_path:
        sys.meta_path.insert(0, _ImportWatcher)


def after_triton(action: Callable[[], None]) -> None:
    """Calls `action` once Triton is imported. An unknown release gets a warning instead."""

    def check_release(triton: ModuleType) -> None:
        version = str(getattr(triton, "__version__", "without a version"))
        if ".".join(version.split(".")[:2]) in TRITON_RELEASES:
            action()
            return
        warn(
            f"this is Triton {version}, and tunectl knows {TRITON_RELEASES[0]} to "
            f"{TRITON_RELEASES[-1]}; the program runs untouched"
        )

    after_import("triton", check_release)


def static_kernel_files(heuristics: ModuleType, result: Any) -> list[Path]:
    """Inductor's static launcher keeps no PTX, but a kernel's folder in Triton's cache does."""
    cache = heuristics.triton_cache_dir(result.compile_meta.get("device") or 0)
    folder = Path(cache, heuristics.triton_hash_to_path_key(result.kernel.hash))
    return list(folder.glob(f"{result.kernel.name}.*"))


def _wrapped(kernel: Any, launcher: Launch) -> Launch:
    launch = launcher
    for wrap in _wraps:
        try:
            launch = wrap(kernel, launch)
        except Exception as error:  # the program's launch must not fail
            warn(f"{kernel.name} is left as it is: {error!r}")
    if isinstance(launch, FunctionType):  # some libraries read the launcher's attributes
        vars(launch).update(vars(launcher))
    return launch


def on_load(wrap: Wrap) -> None:
    """Calls `wrap` before each compiled kernel's first launch, and launches with what it returns.

    Triton must be imported. Nothing that Triton caches on disk is touched.
    """
    from triton.compiler import CompiledKernel

    _wraps.append(wrap)
    if len(_wraps) > 1:
        return
    # Dynamo must not compile the hooks as if they were the program.
    after_import("torch._dynamo.trace_rules", lambda rules: rules.add("tunectl"))
    load = CompiledKernel.run.fget

    def run(kernel: Any) -> Launch:
        launch: Launch | None = kernel._tunectl_launch
        if launch is None:
            launch = load(kernel)
            if not isinstance(launch, functools.partial):  # which only raises why it did not load
                launch = kernel._tunectl_launch = _wrapped(kernel, launch)
        return launch

    CompiledKernel._tunectl_launch = None
    CompiledKernel.run = property(run)
