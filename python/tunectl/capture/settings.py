"""The options of `tunectl capture`."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ..identity import kernel_name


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
        """Inductor's kernels of one name go together, whatever number a pattern gives them."""
        names = {name, f"{name}_0"} if kernel_name(f"{name}_0") == name else {name}
        patterns = [kernel_name(pattern) for pattern in self.kernels or ["*"]]
        return any(fnmatchcase(each, pattern) for each in names for pattern in patterns)
