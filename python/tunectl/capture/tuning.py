"""The choice of an autotuner, Triton's or Inductor's, that a launch comes from."""

import functools
import threading
from typing import Any, NamedTuple

from .. import identity


class Tuning(NamedTuple):
    """A call of a function under `triton.autotune`."""

    tuner: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def named_args(self) -> dict[str, Any]:
        return dict(zip(self.tuner.arg_names, self.args, strict=False))

    def key(self) -> str | None:
        """What the tuner remembers its choice by; None if it has no choice."""
        tuner = self.tuner
        if len(tuner.configs) < 2:
            return None
        given = self.named_args() | self.kwargs
        named = {name: value for name, value in given.items() if name in tuner.arg_names}
        types = [str(value.dtype) for value in named.values() if hasattr(value, "dtype")]
        return identity.tuning_key([*(named[name] for name in tuner.keys if name in named), *types])

    def settings(self) -> dict[str, Any]:
        """Of the configuration that the tuner chose for the call."""
        return identity.config_settings(self.tuner.best_config)

    def configs(self) -> list[Any]:
        return identity.admitted_configs(self.tuner, self.named_args(), self.kwargs)


class InductorTuning:
    """Inductor chooses once, for all launches of a kernel."""

    def __init__(self, tuner: Any) -> None:
        self._key = identity.inductor_key(tuner)
        self._settings = identity.config_settings(tuner.launchers[0].config)

    def key(self) -> str:
        return self._key

    def settings(self) -> dict[str, Any]:
        return self._settings


class _Thread(threading.local):
    call: tuple[Any, tuple[Any, ...], dict[str, Any]] | None = None


_thread = _Thread()


def tuning_of(compiled: Any) -> Tuning | None:
    """For a CompiledKernel that this thread is launching. A tuner's hook may launch others too."""
    if not (call := _thread.call):
        return None
    function = getattr(getattr(compiled.src, "fn", None), "fn", None)
    return Tuning(*call) if call[0].base_fn is function else None


def watch() -> None:
    from triton.runtime.autotuner import Autotuner

    original = Autotuner.run

    @functools.wraps(original)
    def run(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        before, _thread.call = _thread.call, (tuner, args, kwargs)
        try:
            return original(tuner, *args, **kwargs)
        finally:
            _thread.call = before

    Autotuner.run = run
