"""What one process has learnt of its kernels and their shapes."""

import statistics
from dataclasses import dataclass, field
from typing import Any

from ..parameters import json_integer

MAX_SHAPES = 1024  # of one kernel, since a scalar such as a seed may differ in every launch

Json = dict[str, Any]


@dataclass
class Snapshot:
    buffers: list[Json]
    launches: list[Json]
    refused: list[Json] = field(default_factory=list)

    def sizes(self) -> dict[str, int]:
        """Of its files, by digest."""
        return {buffer["digest"]: buffer["bytes"] for buffer in self.buffers}


@dataclass(eq=False)
class Shape:
    grid: tuple[int, ...] = ()
    scalars: tuple[int, ...] = ()
    keys: list[str] = field(default_factory=list)  # under which an autotuner chose it
    settings: Json | None = None  # that it chose for the first of those
    direct: int = 0  # launches outside graphs
    replayed: int = 0
    next_look: float = 0  # the value of `direct` from which the recorder wants to see one again
    samples: list[int] = field(default_factory=list)
    snapshot: Snapshot | None = None
    left_out: str = "it was launched only inside a CUDA graph"
    hopeless: bool = False  # no later launch will get a snapshot either

    def time_ns(self) -> int | None:
        return statistics.median_low(self.samples) if self.samples else None

    def weight(self) -> int:
        """Its time in all so far, or 0 while that is not known."""
        return (self.direct + self.replayed) * (self.time_ns() or 0)

    def json(self) -> Json:
        return {
            "grid": self.grid,
            "scalars": [json_integer(scalar) for scalar in self.scalars],
            "keys": self.keys,
            "settings": self.settings,
            "count": max(self.direct + self.replayed, 1),
            "time_ns": self.time_ns(),
            "left_out": None if self.snapshot else self.left_out,
            "snapshot": vars(self.snapshot) if self.snapshot else None,
        }


@dataclass(eq=False)
class Kernel:
    facts: Json
    configs: list[Json]
    shapes: dict[object, Shape] = field(default_factory=dict)
    others: Shape = field(default_factory=lambda: Shape(next_look=float("inf")))  # past MAX_SHAPES
    lacked_bytes: int = 0  # what the last of its snapshots that did not fit would have added
    # Its other numbers of warps and stages once they are compiled, as configurations and refusals.
    neighbours: tuple[list[Json], list[Json]] | None = None

    def config_index(self, config: Json) -> int:
        """Never 0, which stands for the program's own launch of whichever shape."""
        if config not in self.configs[1:]:
            self.configs.append(config)
        return self.configs.index(config, 1)

    def launches(self) -> int:
        return sum(shape.direct + shape.replayed for shape in (self.others, *self.shapes.values()))

    def json(self) -> Json:
        return self.facts | {
            "other_launches": self.others.direct + self.others.replayed,
            "configs": self.configs,
            "shapes": [shape.json() for shape in self.shapes.values()],
        }


@dataclass
class Part:
    """One process's share of a capture."""

    facts: Json = field(default_factory=dict)
    kernels: dict[str, Kernel] = field(default_factory=dict)  # by the digest of their PTX
    notes: set[str] = field(default_factory=set)
    unselected: set[str] = field(default_factory=set)  # names that `--kernel` does not match
    finished: bool = False

    def with_snapshots(self) -> list[Shape]:
        kernels = self.kernels.values()
        return [shape for kernel in kernels for shape in kernel.shapes.values() if shape.snapshot]

    def json(self) -> Json:
        return {
            "format": 1,
            **self.facts,
            "finished": self.finished,
            "notes": sorted(self.notes),
            "unselected": sorted(self.unselected),
            "kernels": [kernel.json() for kernel in self.kernels.values()],
        }
