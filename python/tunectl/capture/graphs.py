"""Counts the launches that replays of PyTorch's CUDA graphs make."""

import functools
from collections import Counter
from types import ModuleType
from typing import Any

from .. import hooks
from .records import Shape


class Graphs:
    def __init__(self) -> None:
        # The launches of the graph that is being recorded, if there is one.
        self.recording: Counter[Shape] | None = None

    def watch(self) -> None:
        hooks.after_import("torch.cuda.graphs", self._wrap)

    def _wrap(self, graphs: ModuleType) -> None:
        kind = graphs.CUDAGraph
        begin, end, replay = kind.capture_begin, kind.capture_end, kind.replay

        @functools.wraps(begin)
        def capture_begin(graph: Any, *args: Any, **kwargs: Any) -> None:
            begin(graph, *args, **kwargs)
            self.recording = graph._tunectl_launches = Counter()

        @functools.wraps(end)
        def capture_end(graph: Any) -> None:
            try:
                end(graph)
            finally:
                self.recording = None

        @functools.wraps(replay)
        def counted_replay(graph: Any) -> None:
            replay(graph)
            for shape, launches in getattr(graph, "_tunectl_launches", {}).items():
                shape.replayed += launches

        kind.capture_begin, kind.capture_end = capture_begin, capture_end
        kind.replay = counted_replay
