"""Pins the configurations of `@triton.autotune`, so that it has nothing to time.

Triton then makes the launch as it always does, with the program's own grid, heuristics and hooks.
"""

import functools
from collections.abc import Callable, Container
from operator import itemgetter
from typing import Any

from ..identity import config_settings, ptx_digest, tuning_key
from ..messages import warn
from .folder import Pin
from .routes import Overlay

Key = tuple[Any, ...]
Call = tuple[tuple[Any, ...], dict[str, Any]]


def _nothing(_: object) -> tuple[()]:
    return ()


class _Choice:
    """The pins for one key. Calls with one key can differ in other integers, and in their pins."""

    def __init__(self, tuner: Any, pins: list[Pin], given: Container[str]) -> None:
        self._tuner = tuner
        self._pins = pins
        self._configs: dict[str, Any] = {}  # by the PTX that they were seen to compile to
        self._settled: dict[Any, Any] = {}  # by a call's integers; by None for calls without a pin
        self.unanimous = all(pin.settings == pins[0].settings for pin in pins)
        positions = {position for pin in pins for position in pin.arguments}
        names = {n: i for i, n in enumerate(tuner.arg_names) if i in positions and n in given}
        self._integers: Callable[[dict[str, Any]], Any] = itemgetter(*names) if names else _nothing
        self._by_integers: dict[Any, list[Pin]] = {}
        for pin in pins:
            # Triton compiles a 1 in, and does not pass it.
            values = {name: pin.arguments.get(position, 1) for name, position in names.items()}
            self._by_integers.setdefault(self._integers(values), []).append(pin)

    def config(self, call: Call) -> Any:
        """That of the call's own pin, or else of the heaviest. None if no pin holds."""
        try:
            integers = self._integers(self._tuner.nargs | call[1])
        except KeyError:  # this call leaves one to its default
            integers = None
        if integers not in self._by_integers:
            integers = None
        if integers not in self._settled:
            tried = (self._try(pin, call) for pin in self._by_integers.get(integers, self._pins))
            self._settled[integers] = next(filter(None, tried), None)
        return self._settled[integers]

    def _try(self, pin: Pin, call: Call) -> Any:
        """The pin's configuration, if the tuner offers it and it still compiles to the same."""
        args, kwargs = call
        tuner = self._tuner
        offered = [c for c in tuner.prune_configs(kwargs) if config_settings(c) == pin.settings]
        if offered and pin.ptx not in self._configs:
            config = offered[0]
            options = {**kwargs, **config.all_kwargs()}
            if config.pre_hook:  # it may set the blocks of tensor descriptors
                config.pre_hook({**tuner.nargs, **options})
            kernel = tuner.fn.run(*args, **{**options, "warmup": True})
            self._configs[ptx_digest(kernel.asm["ptx"])] = config
        return self._configs.get(pin.ptx) if offered else None


class _PinnedCache(dict[Key, Any]):
    """An autotuner's cache, which fills in a key at the moment that Triton asks for it."""

    def __init__(self, tuner: Any, pins: dict[str, list[Pin]]) -> None:
        super().__init__(tuner.cache)
        self.call: Call | None = None
        self._tuner = tuner
        self._pins = pins
        self._choices: dict[Key, _Choice] = {}
        self._decided: set[Key] = set()  # keys for which there is no more to choose

    def __contains__(self, key: Any, /) -> bool:
        known = dict.__contains__(self, key)
        if key in self._decided or not self.call:
            return known
        try:
            return self._pin(key, self.call, known) or known
        except Exception as error:  # Triton meets it again, if it is the program's
            warn(f"{self._tuner.base_fn.__name__} is not pinned: {error!r}")
            self._decided.add(key)
            return known

    def _pin(self, key: Key, call: Call, known: bool) -> bool:
        tuner, choice = self._tuner, self._choices.get(key)
        if choice is None:
            if not (pins := self._pins.get(tuning_key(key))):
                self._decided.add(key)
                return False
            choice = self._choices[key] = _Choice(tuner, pins, tuner.nargs | call[1])
        if (config := choice.config(call)) is None:
            return False
        if not known:  # Triton applies reset_to_zero when it has tuned a key
            tuner.pre_hook(tuner.nargs | call[1] | config.all_kwargs(), reset_only=True)
        if choice.unanimous:
            self._decided.add(key)
        self[key] = config
        return True


def hook(overlay: Overlay) -> None:
    from triton.runtime.autotuner import Autotuner

    original = Autotuner.run

    def adopt(tuner: Any) -> None:
        tuner._tunectl_seen = True
        tuning = overlay.tuning()
        if tuning and (pins := tuning.pins.get(tuner.base_fn.__name__)):
            tuner.cache = _PinnedCache(tuner, pins)

    @functools.wraps(original)
    def run(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not tuner._tunectl_seen:
            try:
                adopt(tuner)
            except Exception as error:  # as under Triton's interpreter, which has no driver
                warn(f"{tuner.base_fn.__name__} is not pinned: {error!r}")
        cache = tuner.cache
        if type(cache) is not _PinnedCache:
            return original(tuner, *args, **kwargs)
        cache.call = args, kwargs
        try:
            return original(tuner, *args, **kwargs)
        finally:
            cache.call = None

    Autotuner._tunectl_seen = False
    Autotuner.run = run
