"""The options of `tunectl capture`."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Settings:
    folder: str
    max_bytes: int  # of the buffers of all processes
    max_shapes: int  # with a snapshot, for each kernel
    kernels: list[str]  # patterns of names; all kernels if there is none
    configurations: bool  # whether to compile the other ones

    @classmethod
    def parse(cls, text: str) -> "Settings":
        return cls(**json.loads(text))

    def selects(self, name: str) -> bool:
        return not self.kernels or any(fnmatchcase(name, pattern) for pattern in self.kernels)
