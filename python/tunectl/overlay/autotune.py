"""Pins the configurations of `@triton.autotune`, so that it has nothing to time.

The launch keeps the program's own grid, heuristics and hooks. Once a kind of call is known, it is
handed past the autotuner, which takes longer to work out its key than the overlay's hooks do.
"""

import functools
import threading
from collections.abc import Callable, Collection, Container
from operator import itemgetter
from typing import Any, NamedTuple

from ..identity import admitted_configs, config_settings, kernel_digest, tuning_key
from ..messages import warn
from .folder import Pin
from .routes import Overlay

Key = tuple[Any, ...]
Named = dict[str, Any]


class Call(NamedTuple):
    args: tuple[Any, ...]
    kwargs: Named
    given: Named  # both kinds. The tuner's `nargs` may be another thread's


class _Thread(threading.local):
    call: Call | None = None  # that an autotuner is being asked about


def _getter(names: Collection[str]) -> Callable[[dict[str, Any]], Any]:
    return itemgetter(*names) if names else lambda _: ()


def _constexprs(function: Any) -> list[str]:
    while not hasattr(function, "params"):  # through heuristics, to the JITFunction
        function = function.fn
    return [param.name for param in function.params if param.is_constexpr]


class _Choice:
    """The pins for one key. Calls with one key can differ in other arguments, and in their pins."""

    def __init__(self, tuner: Any, pins: list[Pin], given: Container[str]) -> None:
        self._tuner = tuner
        self._pins = pins
        self._digests: dict[str, str] = {}  # of PTX, by Triton's hash
        self._settled: dict[tuple[Any, Any], Any] = {}  # by integers and constexprs
        self.unanimous = all(pin.settings == pins[0].settings for pin in pins)
        positions = {position for pin in pins for position in pin.arguments}
        names = {n: i for i, n in enumerate(tuner.arg_names) if i in positions and n in given}
        self._integers = _getter(names)
        self._constexprs = _getter([name for name in _constexprs(tuner.fn) if name in given])
        self._by_integers: dict[Any, list[Pin]] = {}
        for pin in pins:
            # Triton compiles a 1 in, and does not pass it.
            values = {name: pin.arguments.get(position, 1) for name, position in names.items()}
            self._by_integers.setdefault(self._integers(values), []).append(pin)

    def _kind(self, given: Named) -> tuple[Any, Any]:
        try:
            integers, constexprs = self._integers(given), self._constexprs(given)
        except KeyError:  # this call leaves one to its default
            return None, None
        return integers if integers in self._by_integers else None, constexprs

    def config(self, call: Call) -> Any:
        """That of the call's own pin, or else of the heaviest. None if no pin holds."""
        kind = self._kind(call.given)
        if kind not in self._settled:
            self._settled[kind] = self._settle(self._by_integers.get(kind[0], self._pins), call)
        return self._settled[kind]

    def recall(self, given: Named, unpinned: Any) -> Any:
        """The same, or `unpinned` if no pin holds. None if `config` has met no such call."""
        kind = self._kind(given)
        return self._settled[kind] or unpinned if kind in self._settled else None

    def _settle(self, pins: list[Pin], call: Call) -> Any:
        """The first pinned configuration that the tuner offers, and that compiles as captured."""
        positional = dict(zip(self._tuner.arg_names, call.args, strict=False))
        configs = admitted_configs(self._tuner, positional, call.kwargs)
        offered = [(config_settings(each), each) for each in configs]
        compile_once = functools.cache(lambda index: self._compile(offered[index][1], call))
        for pin in pins:
            for index, (settings, config) in enumerate(offered):
                if settings == pin.settings and compile_once(index) == pin.ptx:
                    return config
        return None

    def _compile(self, config: Any, call: Call) -> str:
        options = call.kwargs | config.all_kwargs()
        if config.pre_hook:  # it may set the blocks of tensor descriptors
            config.pre_hook(call.given | options)
        kernel = self._tuner.fn.run(*call.args, **options | {"warmup": True})
        if kernel.hash not in self._digests:
            self._digests[kernel.hash] = kernel_digest(kernel.asm)
        return self._digests[kernel.hash]


class _PinnedCache(dict[Key, Any]):
    """An autotuner's cache, which fills in a key at the moment that Triton asks for it."""

    def __init__(self, tuner: Any, pins: dict[str, list[Pin]]) -> None:
        super().__init__(tuner.cache)
        self.thread = _Thread()
        self._tuner = tuner
        self._pins = pins
        self._choices: dict[Key, _Choice] = {}
        self._decided: set[Key] = set()  # keys for which there is no more to choose
        self._keys: dict[Key, Key] = {}  # Triton's, by `_brief`

    def _brief(self, given: Named) -> Key:
        """Calls that agree in this have the same key."""
        types = [getattr(value, "dtype", None) for value in given.values()]
        return *[given.get(name, ...) for name in self._tuner.keys], *types

    def recall(self, given: Named) -> Any:
        """The configuration that the autotuner would take. None if it must be asked."""
        if (key := self._keys.get(self._brief(given))) is None:
            return None
        config = self.get(key)
        return config if key in self._decided else self._choices[key].recall(given, config)

    def __contains__(self, key: Any, /) -> bool:
        known = dict.__contains__(self, key)
        if not (call := self.thread.call):
            return known
        try:
            if key not in self._decided:
                known = self._pin(key, call, known) or known
            self._keys[self._brief(call.given)] = key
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
            choice = self._choices[key] = _Choice(tuner, pins, call.given)
        if (config := choice.config(call)) is None:
            return False
        if not known:  # Triton applies reset_to_zero when it has tuned a key
            tuner.pre_hook(call.given | config.all_kwargs(), reset_only=True)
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
        if type(cache) is not _PinnedCache or len(tuner.configs) < 2:
            return original(tuner, *args, **kwargs)
        given = dict(zip(tuner.arg_names, args, strict=False), **kwargs)
        if (config := cache.recall(given)) is not None:
            tuner.best_config, settings = config, config.all_kwargs()
            if config.pre_hook:
                config.pre_hook(given | settings)
            return tuner.fn.run(*args, **kwargs, **settings)
        cache.thread.call = Call(args, kwargs, given)
        try:
            return original(tuner, *args, **kwargs)
        finally:
            cache.thread.call = None

    Autotuner._tunectl_seen = False
    Autotuner.run = run
