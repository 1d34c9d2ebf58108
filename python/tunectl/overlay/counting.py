"""Counts launches by kernel and outcome.

For `tunectl run`, the counts live in mapped files, which outlast a process that is killed.
controls/overlay/counts.c reads them.
"""

import enum
import mmap
import os
import tempfile
import threading
from dataclasses import dataclass

from ..messages import warn

FOLDER_VARIABLE = "TUNECTL_COUNTS"
RECORD_BYTES = 512  # a count of 8 bytes, then "RESULT\tREASON\tKERNEL" and at least one zero
PAGE_BYTES = 128 * RECORD_BYTES


class Outcome(enum.Enum):
    """What became of a launch: its result, and the reason."""

    TUNED = "hit", "ran tuned code"
    ORIGINAL = "hit", "Triton's own code was the fastest"
    UNTUNED = "untuned", "was captured, but not searched"
    OTHER_SHAPE = "miss", "another grid or other integers than were captured"
    OTHER_CODE = "miss", "other code or another configuration than was captured"
    OTHER_KERNEL = "miss", "was not captured"
    OTHER_GPU = "miss", "another GPU than was tuned"
    UNUSABLE = "miss", "the overlay could not be loaded"


def _new_page() -> memoryview:
    if folder := os.environ.get(FOLDER_VARIABLE):
        try:
            with tempfile.NamedTemporaryFile(dir=folder, suffix=".counts", delete=False) as file:
                os.posix_fallocate(file.fileno(), 0, PAGE_BYTES)  # or a full disk means SIGBUS
                return memoryview(mmap.mmap(file.fileno(), PAGE_BYTES))
        except OSError as error:
            warn(f"this process's hits and misses will not be reported: {folder}: {error.strerror}")
    return memoryview(bytearray(PAGE_BYTES))


@dataclass(frozen=True)
class Counter:
    cell: memoryview  # of one integer
    miss: str | None  # what to say of its launches, if they are misses


class Counts:
    def __init__(self) -> None:
        self._counters: dict[tuple[str, Outcome], Counter] = {}
        self._free = memoryview(b"")
        self._lock = threading.Lock()

    def counter(self, kernel: str, outcome: Outcome) -> Counter:
        with self._lock:
            if (kernel, outcome) not in self._counters:
                self._counters[kernel, outcome] = self._new_counter(kernel, *outcome.value)
            return self._counters[kernel, outcome]

    def _new_counter(self, kernel: str, result: str, reason: str) -> Counter:
        free = self._free or _new_page()
        record, self._free = free[:RECORD_BYTES], free[RECORD_BYTES:]
        label = f"{result}\t{reason}\t{kernel}".encode()[: RECORD_BYTES - 9]
        record[8 : 8 + len(label)] = label
        miss = f"{kernel} missed the overlay: {reason}" if result == "miss" else None
        return Counter(record[:8].cast("Q"), miss)

    def rows(self) -> list[tuple[str, str, str, int]]:
        """The kernel, result, reason and count of each counter that is not zero."""
        with self._lock:
            return [
                (kernel, *outcome.value, counter.cell[0])
                for (kernel, outcome), counter in self._counters.items()
                if counter.cell[0]
            ]
