"""Tells an autotuner's trials from the launches that do a program's work."""

import functools
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import hooks


class _Thread(threading.local):
    is_trial = False  # a launch on this thread now would be one
    inductor: Any = None  # the CachingAutotuner that is running on it


thread = _Thread()


def _mark_as_trial(owner: type, name: str) -> None:
    method: Callable[..., Any] = getattr(owner, name)

    @functools.wraps(method)
    def trial(*args: Any, **kwargs: Any) -> Any:
        before, thread.is_trial = thread.is_trial, True
        try:
            return method(*args, **kwargs)
        finally:
            thread.is_trial = before

    setattr(owner, name, trial)


def _watch_inductor_runs(heuristics: ModuleType) -> None:
    from torch._guards import CompileContext

    original = heuristics.CachingAutotuner.run
    compiling = CompileContext.try_get

    @functools.wraps(original)
    def run(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        was_trial, thread.inductor = thread.is_trial, tuner
        if kwargs.get("benchmark_run") or compiling() is not None:
            thread.is_trial = True
        try:
            return original(tuner, *args, **kwargs)
        finally:
            thread.is_trial, thread.inductor = was_trial, None

    heuristics.CachingAutotuner.run = run
    _mark_as_trial(heuristics.CachingAutotuner, "bench")


@functools.cache
def watch() -> None:
    """Keeps `thread` current from now on. Triton must be imported."""
    from triton.runtime.autotuner import Autotuner

    _mark_as_trial(Autotuner, "_bench")
    hooks.after_import("torch._inductor.runtime.triton_heuristics", _watch_inductor_runs)
