"""Decides which launches have a snapshot, and takes them.

Nothing says how often a shape will come, so its first launch gets a snapshot while there is room.
After that, a shape must have taken more than twice the time of those whose room it gets.
"""

from ..errors import LeftOut
from . import driver, memory
from .memory import Buffer, Call
from .records import Kernel, Part, Shape, Snapshot
from .settings import Settings
from .store import NotNow, Store, digest_of

# What `search` can launch.
MAX_PARAMETERS = 128
MAX_MAPS = 16

NO_BYTES = "--max-bytes left no room for it"
NO_SHAPES = "its kernel has as many snapshots as --max-shapes allows"


def check_replayable(call: Call) -> None:
    metadata, parameters = call.code.metadata, call.code.parameters
    if metadata.launch_cooperative_grid:
        raise LeftOut("it is a cooperative launch")
    if metadata.profile_scratch_size:
        raise LeftOut("it is instrumented for a profiler")
    if len(parameters) + 2 > MAX_PARAMETERS:
        raise LeftOut(f"it has more than {MAX_PARAMETERS} parameters")
    if sum(parameter.kind == "map" for parameter in parameters) > MAX_MAPS:
        raise LeftOut(f"it has more than {MAX_MAPS} tensor descriptors")


def _sizes(shapes: list[Shape]) -> dict[str, int]:
    snapshots = [shape.snapshot for shape in shapes if shape.snapshot]
    return {digest: size for each in snapshots for digest, size in each.sizes().items()}


def _lighter(shapes: list[Shape], than: Shape) -> list[Shape]:
    """The lightest of the shapes, as far as they weigh less than half of `than` together."""
    chosen, total = [], 0
    for shape in sorted(filter(Shape.weight, shapes), key=Shape.weight):
        total += shape.weight()
        if 2 * total >= than.weight():
            break
        chosen.append(shape)
    return chosen


class Snapshots:
    def __init__(self, settings: Settings, part: Part, store: Store) -> None:
        self._settings = settings
        self._part = part
        self._store = store

    def check(self, kernel: Kernel, shape: Shape, call: Call) -> None:
        """Raises LeftOut if it is not worth waiting for the GPU."""
        if self._settings.max_bytes == 0:
            raise LeftOut("--max-bytes 0 asks for no snapshots")
        check_replayable(call)
        self._displaced_sibling(kernel, shape)

    def take(self, kernel: Kernel, shape: Shape, call: Call, stream: int) -> list[Buffer]:
        """Gives the shape a snapshot, or raises LeftOut.

        The call must have passed `check` and not have been made, and the stream must be idle.
        """
        displaced = self._displaced_sibling(kernel, shape)
        buffers = memory.buffers_of(call, stream)
        sizes = [len(buffer.addresses) for buffer in buffers]
        if max(sizes, default=0) > self._settings.max_bytes:
            raise LeftOut("one of its buffers is larger than --max-bytes")
        if kernel.lacked_bytes:  # then do not read its buffers only to find that again
            guess = {"": min(kernel.lacked_bytes, sum(sizes))}
            self._evictions(shape, guess | self._store.buffers_of_others(), displaced)
        listed = [
            {
                "digest": digest_of(driver.read(each.addresses, stream)),
                "bytes": n,
                "type": each.type,
            }
            for each, n in zip(buffers, sizes, strict=True)
        ]
        snapshot = Snapshot(listed, [{"config": 0, **memory.launch_json(call, buffers)}])
        with self._store.locked():
            self._make_room(kernel, shape, snapshot, displaced)
            for buffer, each in zip(buffers, snapshot.buffers, strict=True):
                chunks = driver.read(buffer.addresses, stream)
                self._store.write_buffer(each["digest"], each["bytes"], chunks)
            shape.snapshot = snapshot
            try:
                self._store.write_part(self._part)
            except OSError:
                shape.snapshot = None
                raise
        return buffers

    def _displaced_sibling(self, kernel: Kernel, shape: Shape) -> list[Shape]:
        siblings = [each for each in kernel.shapes.values() if each.snapshot]
        if len(siblings) < self._settings.max_shapes:
            return []
        if lighter := _lighter(siblings, shape):
            return lighter[:1]
        raise NotNow(NO_SHAPES)

    def _evictions(self, shape: Shape, needed: dict[str, int], gone: list[Shape]) -> list[Shape]:
        """Which shapes must lose their snapshots, beyond `gone`, for the needed files to fit."""
        kept = [each for each in self._part.with_snapshots() if each not in gone]
        lighter = _lighter(kept, shape)
        for count in range(len(lighter) + 1):
            files = needed | _sizes([each for each in kept if each not in lighter[:count]])
            if sum(files.values()) <= self._settings.max_bytes:
                return lighter[:count]
        raise NotNow(NO_BYTES)

    def _make_room(
        self, kernel: Kernel, shape: Shape, snapshot: Snapshot, displaced: list[Shape]
    ) -> None:
        others = self._store.buffers_of_others()
        stored = others | _sizes(self._part.with_snapshots())
        needed = others | snapshot.sizes()
        kernel.lacked_bytes = sum(size for digest, size in needed.items() if digest not in stored)
        evicted = self._evictions(shape, needed, displaced)
        kernel.lacked_bytes = 0
        for losers, why in ((displaced, NO_SHAPES), (evicted, NO_BYTES)):
            for loser in losers:
                loser.snapshot, loser.left_out = None, why
        if displaced or evicted:
            self._store.write_part(self._part)  # so that it never lists a file that is gone
        self._store.keep_buffers(needed | _sizes(self._part.with_snapshots()))
