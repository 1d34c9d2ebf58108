"""The capture's folder, which all processes of the program write to."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import LeftOut
from .code import Code
from .records import Part

RESERVE_BYTES = 64 << 20  # of the disk, for the program and for the capture's small files


class NotNow(LeftOut):
    """A later launch of the shape may get a snapshot."""


def digest_of(chunks: Iterable[memoryview]) -> str:
    hasher = hashlib.sha256()
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.hexdigest()[:32]


class Store:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._parts = self._folder / "parts"
        self._buffers = self._folder / "buffers"
        self._own = self._parts / f"{time.time_ns()}-{os.getpid()}.json"

    @contextlib.contextmanager
    def _staged(self, path: Path) -> Iterator[Path]:
        """A file to write, which becomes `path` only if it is complete."""
        staged = self._parts / f"{os.getpid()}-{path.name}.tmp"
        try:
            yield staged
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)

    def write_part(self, part: Part) -> None:
        with self._staged(self._own) as staged:
            staged.write_text(json.dumps(part.json(), allow_nan=False))

    def write_ptx(self, code: Code) -> None:
        """Of two with one digest it keeps the lower `.version`, which either ptxas takes."""
        path = self._folder / "ptx" / f"{code.digest}.ptx"
        version, _, rest = (path.read_bytes() if path.exists() else b"").partition(b"\n")
        if rest != code.ptx.partition(b"\n")[2] or code.ptx < version:
            with self._staged(path) as staged:
                staged.write_bytes(code.ptx)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """For all that follows. Its holder lists the buffers that it has written before it ends."""
        with open(self._parts / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # a forked child may share the file

    def buffers_of_others(self) -> dict[str, int]:
        """The size of each buffer that another process lists, by digest."""
        parts = [self._parts / name for name in os.listdir(self._parts) if name.endswith(".json")]
        return {
            buffer["digest"]: buffer["bytes"]
            for path in parts
            if path != self._own
            for kernel in json.loads(path.read_bytes())["kernels"]
            for shape in kernel["shapes"]
            if shape["snapshot"]
            for buffer in shape["snapshot"]["buffers"]
        }

    def keep_buffers(self, digests: Iterable[str]) -> None:
        """Removes all others. The folder may also hold files of the user's."""
        wanted = set(digests)
        for path in self._buffers.glob("[0-9a-f]" * 32 + ".bin"):
            if path.stem not in wanted:
                path.unlink()

    def write_buffer(self, digest: str, size: int, chunks: Iterable[memoryview]) -> None:
        """Does not read the chunks if it has the buffer already."""
        path = self._buffers / f"{digest}.bin"
        if path.exists() and path.stat().st_size == size:
            return
        if shutil.disk_usage(self._buffers).free < size + RESERVE_BYTES:
            raise LeftOut("the disk is full")
        with self._staged(path) as staged, staged.open("wb") as file:

            def written() -> Iterator[memoryview]:
                for chunk in chunks:
                    file.write(chunk)
                    yield chunk

            if digest_of(written()) != digest:
                raise NotNow("another stream or process changed its buffers during the snapshot")
