"""Sees each launch of a Triton kernel. Most are only counted, and no fault here fails one."""

import atexit
import contextlib
import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from operator import index
from typing import Any

from .. import hooks, trials
from ..errors import reason
from ..identity import kernel_name
from ..messages import warn
from ..parameters import is_integer, scalar_bits, scalar_reader
from . import configurations, driver, origin, static_launcher, tuning
from .code import Code
from .graphs import Graphs
from .memory import Buffer, Call
from .records import MAX_SHAPES, Kernel, Part, Shape
from .settings import Settings
from .snapshots import Snapshots
from .store import NotNow, Store
from .timer import Timer

SAVE_SECONDS = 1  # so that a process that is killed loses little
EXIT_PATIENCE_SECONDS = 2

UNTIMED = "Some launches were not timed"


class Site:
    """One CompiledKernel. Several may have the same code, and so be one kernel."""

    def __init__(self, code: Code, kernel: Kernel, inductor: tuning.InductorTuning | None) -> None:
        self.code = code
        self.kernel = kernel
        self.read_integers = scalar_reader(list(filter(is_integer, code.parameters)))
        self.inductor = inductor

    def add_shape(self, key: tuple[Any, ...], arguments: Sequence[Any]) -> Shape:
        """`key` is Triton's grid, and then the integers."""
        if key not in self.kernel.shapes:
            scalars = [each for each in self.code.parameters if each.kind == "scalar"]
            values = tuple(scalar_bits(each.type, each.read(arguments)) for each in scalars)
            self.kernel.shapes[key] = Shape(tuple(self.code.grid(key[:3])), values)
        return self.kernel.shapes[key]


class Recorder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._graphs = Graphs()
        self._reset()

    def _reset(self) -> None:
        """Also in a forked child, whose parent reports what came before."""
        # Its holder must not wait for the program's work on a GPU, which may be a collective that
        # needs another thread's launches.
        self._lock = threading.RLock()
        self._part = Part()
        self._store = Store(self._settings.folder)
        self._snapshots = Snapshots(self._settings, self._part, self._store)
        self._timer = Timer()
        self._started = False

    def install(self) -> None:
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self._finish)
        trials.watch()
        trials.watch_tuners()
        tuning.watch()
        self._graphs.watch()
        hooks.on_load(self._wrap)
        watch_static = functools.partial(static_launcher.watch, note=self._note)
        hooks.after_import(hooks.INDUCTOR_RUNTIME, watch_static)

    def _wrap(self, compiled: Any, launch: hooks.Launch) -> hooks.Launch:
        name = kernel_name(compiled.name)
        if not self._settings.selects(name):
            with self._lock, self._noting("The capture is incomplete"):
                self._part.unselected.add(name)
                self._start()
            return launch
        site: Site | None = None
        broken = False
        graphs, thread = self._graphs, trials.thread

        def watched(x: int, y: int, z: int, stream: int, *rest: Any) -> None:
            nonlocal site, broken
            x, y, z = index(x), index(y), index(z)  # a grid may hold 0-d tensors
            if thread.is_trial or broken or not (x and y and z):
                return launch(x, y, z, stream, *rest)
            arguments = rest[hooks.FIRST_ARGUMENT :]
            try:
                site = site or self._add_site(compiled)
                key = x, y, z, site.read_integers(arguments)
                shape = site.kernel.shapes.get(key) or self._add_shape(site, key, arguments)
                tuned = site.inductor or tuning.tuning_of(compiled)
                if tuned and shape is not site.kernel.others:
                    self._add_choice(shape, tuned)
            except Exception as error:
                broken = True
                self._note(f"{name} is left out", error)
            if broken or site is None:
                launch(x, y, z, stream, *rest)
            elif shape.direct < shape.next_look and graphs.recording is None:
                launch(x, y, z, stream, *rest)
                shape.direct += 1
            else:
                call = Call(site.code, (x, y, z), arguments)
                self._look(site, shape, call, stream, lambda: launch(x, y, z, stream, *rest))

        return watched

    def _note(self, effect: str, error: Exception) -> None:
        with self._lock:
            self._part.notes.add(f"{effect}: {reason(error)}.")
            self._start()

    @contextlib.contextmanager
    def _noting(self, effect: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._note(effect, error)

    def _add_site(self, compiled: Any) -> Site:
        with self._lock:
            self._start()
            code, tuner = Code(compiled), trials.thread.inductor
            inductor = None if tuner is None else tuning.InductorTuning(tuner)
            if code.digest not in self._part.kernels:
                self._store.write_ptx(code)
                self._part.kernels[code.digest] = origin.new_kernel(code, inductor)
            return Site(code, self._part.kernels[code.digest], inductor)

    def _add_shape(self, site: Site, key: tuple[Any, ...], arguments: Sequence[Any]) -> Shape:
        if len(site.kernel.shapes) >= MAX_SHAPES:
            return site.kernel.others
        with self._lock:
            return site.add_shape(key, arguments)

    def _add_choice(self, shape: Shape, tuned: tuning.Tuning | tuning.InductorTuning) -> None:
        """Several keys may lead to one shape, and several configurations to one kernel."""
        if (key := tuned.key()) is not None and key not in shape.keys:
            with self._lock:
                shape.settings = shape.settings or tuned.settings()
                shape.keys.append(key)

    def _look(
        self, site: Site, shape: Shape, call: Call, stream: int, launch: Callable[[], None]
    ) -> None:
        """Makes the launch, with a snapshot before it and events around it if that is safe."""
        recording = self._graphs.recording
        if driver.is_capturing(stream):
            launch()
            if recording is None:
                shape.replayed += 1  # the graph is not PyTorch's, so its replays cannot be seen
            else:
                recording[shape] += 1
            return
        # While any stream records a graph, waiting for another one may spoil it.
        if recording is not None or not driver.context():
            launch()
            shape.direct += 1
            return
        span = None
        with self._lock, self._noting(UNTIMED):
            shape.next_look = max(1, 4 * shape.direct)
            self._timer.collect()
            if "gpu" not in self._part.facts:
                self._part.facts["gpu"] = driver.gpu_name()
        buffers = self._take_snapshot(site.kernel, shape, call, stream)
        with self._noting(UNTIMED):  # loading a module, or launching into a full queue, may wait
            span = self._timer.begin(stream, shape.samples)
        launch()
        shape.direct += 1
        with self._noting(UNTIMED):
            if span:
                self._timer.end(span)
        if buffers is not None:
            self._complete_snapshot(site.kernel, shape, call, buffers)

    def _take_snapshot(
        self, kernel: Kernel, shape: Shape, call: Call, stream: int
    ) -> list[Buffer] | None:
        if shape.snapshot or shape.hopeless:
            return None
        try:
            with self._lock:
                self._snapshots.check(kernel, shape, call)
            driver.synchronize(stream)
            with self._lock:
                if not shape.snapshot:  # or another thread was quicker
                    return self._snapshots.take(kernel, shape, call, stream)
        except OSError as error:
            shape.left_out = f"its snapshot could not be written: {error.strerror}"
            shape.hopeless = True
        except Exception as error:
            shape.left_out = reason(error)
            shape.hopeless = not isinstance(error, NotNow)
        return None

    def _complete_snapshot(
        self, kernel: Kernel, shape: Shape, call: Call, buffers: list[Buffer]
    ) -> None:
        with self._lock, self._noting(f"{kernel.facts['name']} has no other configurations"):
            if shape.snapshot and self._settings.configurations:
                configurations.add(self._store, kernel, shape.snapshot, call, buffers)
        with self._lock, self._noting(UNTIMED):
            self._timer.collect()
        self._save()

    def _start(self) -> None:
        """Most processes launch nothing, and leave no trace."""
        if self._started:
            return
        self._started = True
        self._part.facts["triton"] = sys.modules["triton"].__version__
        threading.Thread(target=self._save_often, name="tunectl", daemon=True).start()
        if util := sys.modules.get("multiprocessing.util"):  # its forked children skip atexit
            util.Finalize(None, self._finish, exitpriority=0)

    def _save(self) -> None:
        with self._lock:
            try:
                self._store.write_part(self._part)
            except Exception as error:
                warn(f"cannot write to {self._settings.folder}: {reason(error)}")

    def _save_often(self) -> None:
        """This thread never calls the driver, which could spoil a graph that is being recorded."""
        saved = None
        pause: float = SAVE_SECONDS
        while not self._part.finished:
            time.sleep(pause)
            with self._lock:
                start = time.monotonic()
                launches = sum(kernel.launches() for kernel in self._part.kernels.values())
                state = launches, len(self._part.notes), len(self._part.unselected)
                if state != saved:
                    self._save()
                saved = state
            pause = max(SAVE_SECONDS, 20 * (time.monotonic() - start))

    def _finish(self) -> None:
        if not self._started:
            return
        with self._lock, self._noting(UNTIMED):
            self._part.finished = True
            self._timer.collect(EXIT_PATIENCE_SECONDS)
        self._save()
