"""Times single launches by events, without making the program wait for them."""

import time
from collections import deque
from typing import NamedTuple

from . import driver

# An idle GPU would record the first event at once, and the time would then be Python's. This keeps
# it busy for about 100 us, while the launch and both events are queued.
_DELAY = """
.version 7.0
.target sm_75
.address_size 64
.visible .entry tunectl_delay()
{
    .reg .b64 %start, %cycles;
    .reg .pred %early;
    mov.u64 %start, %clock64;
again:
    mov.u64 %cycles, %clock64;
    sub.s64 %cycles, %cycles, %start;
    setp.lt.s64 %early, %cycles, 200000;
    @%early bra again;
    ret;
}
"""


class Span(NamedTuple):
    start: int
    end: int
    stream: int
    samples: list[int]  # where its time goes, in nanoseconds


class Timer:
    def __init__(self) -> None:
        self._delays: dict[int, int] = {}  # by context
        self._pending: deque[Span] = deque()

    def begin(self, stream: int, samples: list[int]) -> Span:
        context = driver.context()
        if context not in self._delays:
            self._delays[context] = driver.load_function(_DELAY, "tunectl_delay")
        span = Span(driver.create_event(), driver.create_event(), stream, samples)
        driver.launch_one_thread(self._delays[context], stream)
        driver.record_event(span.start, stream)
        return span

    def end(self, span: Span) -> None:
        driver.record_event(span.end, span.stream)
        self._pending.append(span)

    def collect(self, patience: float = 0) -> None:
        """Takes the times of the launches that end within so many seconds."""
        deadline = time.monotonic() + patience
        while self._pending:
            if not driver.is_pending(self._pending[0].end):
                self._read(self._pending.popleft())
            elif time.monotonic() < deadline:
                time.sleep(0.001)
            else:
                return

    @staticmethod
    def _read(span: Span) -> None:
        if (elapsed := driver.elapsed_ns(span.start, span.end)) is not None:
            span.samples.append(max(elapsed, 1))
        driver.destroy_event(span.start)
        driver.destroy_event(span.end)
