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


def _as_trial(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def trial(*args: Any, **kwargs: Any) -> Any:
        before, thread.is_trial = thread.is_trial, True
        try:
            return method(*args, **kwargs)
        finally:
            thread.is_trial = before

    return trial


def _watch_inductor(heuristics: ModuleType) -> None:
    from torch._guards import CompileContext

    tuner = heuristics.CachingAutotuner
    original, trial, compiling = tuner.run, _as_trial(tuner.run), CompileContext.try_get

    @functools.wraps(original)
    def run(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("benchmark_run") or compiling() is not None:
            return trial(*args, **kwargs)
        return original(*args, **kwargs)

    tuner.run, tuner.bench = run, _as_trial(tuner.bench)


def _watch_choices(multi_kernel: ModuleType) -> None:
    choice = multi_kernel.MultiKernelCall
    choice.benchmark_sub_kernels = _as_trial(choice.benchmark_sub_kernels)


def _note_inductor(heuristics: ModuleType) -> None:
    original = heuristics.CachingAutotuner.run

    @functools.wraps(original)
    def run(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        thread.inductor = tuner
        try:
            return original(tuner, *args, **kwargs)
        finally:
            thread.inductor = None

    heuristics.CachingAutotuner.run = run


@functools.cache
def watch() -> None:
    """Keeps `thread.is_trial` current from now on. Triton must be imported."""
    from triton.runtime.autotuner import Autotuner

    Autotuner._bench = _as_trial(Autotuner._bench)
    hooks.after_import(hooks.INDUCTOR_RUNTIME, _watch_inductor)
    hooks.after_import("torch._inductor.codegen.multi_kernel", _watch_choices)


@functools.cache
def watch_tuners() -> None:
    """Likewise for `thread.inductor`, which costs every launch some time."""
    hooks.after_import(hooks.INDUCTOR_RUNTIME, _note_inductor)
