"""Reads the folder that `tunectl apply` writes. docs/internals/overlay.md has the format."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import OverlayError
from ..identity import digest

FORMAT = 2
REMEDY = "run `tunectl apply` again"


@dataclass(frozen=True)
class Variant:
    cubin: Path
    entry: str
    warps: int
    shared: int
    carveout: int | None
    dependent: bool  # it waits for the kernel before it, and so may be started early

    def read(self) -> bytes:
        try:
            code = self.cubin.read_bytes()
        except OSError as error:
            raise OverlayError(f"{self.cubin}: {error.strerror}; {REMEDY}") from None
        if digest(code) != self.cubin.stem:
            raise OverlayError(f"{self.cubin} is truncated or damaged; {REMEDY}")
        return code


@dataclass(frozen=True)
class Rule:
    grid: tuple[int, ...]
    scalars: tuple[int, ...]
    searched: bool
    variant: Variant | None  # None if Triton's own code is to run


@dataclass(frozen=True)
class Pin:
    settings: dict[str, Any]
    ptx: str  # what those settings must compile to
    arguments: dict[int, int]  # the integers of the call that it is for, by position


@dataclass
class Tuning:
    """All that is known for one model of GPU. In each list, earlier items take precedence."""

    rules: dict[str, dict[str, list[Rule]]] = field(default_factory=dict)  # by name and PTX
    pins: dict[str, dict[str, list[Pin]]] = field(default_factory=dict)  # by function and key
    unselected: set[str] = field(default_factory=set)  # names that the capture passed over


def _variant(folder: Path, row: Any) -> Variant:
    carveout = int(row["carveout"]) if "carveout" in row else None
    cubin = folder / row["cubin"]
    sizes = int(row["warps"]), int(row["shared"])
    return Variant(cubin, str(row["entry"]), *sizes, carveout, bool(row["dependent"]))


def _add_launch(folder: Path, row: Any, tuning: Tuning) -> None:
    variant = _variant(folder, row["variant"]) if "variant" in row else None
    grid, scalars = tuple(map(int, row["grid"])), tuple(map(int, row["scalars"]))
    rule = Rule(grid, scalars, bool(row["searched"]), variant)
    tuning.rules.setdefault(row["kernel"], {}).setdefault(row["ptx"], []).append(rule)


def _add_pin(row: Any, tuning: Tuning) -> None:
    arguments = {int(place): int(value) for place, value in row["arguments"].items()}
    pin = Pin(dict(row["settings"]), str(row["ptx"]), arguments)
    tuning.pins.setdefault(row["function"], {}).setdefault(row["key"], []).append(pin)


def read(folder: Path) -> dict[str, Tuning]:
    """By the GPU's name. Cubins are read only when they are needed."""
    path = folder / "overlay.json"
    tunings: dict[str, Tuning] = {}
    try:
        document = json.loads(path.read_bytes())
        known = document["overlay"] == FORMAT
        for part in document["parts"] if known else []:
            tuning = tunings.setdefault(part["gpu"], Tuning())
            tuning.unselected.update(part["unselected"])
            for row in part["launches"]:
                _add_launch(folder, row, tuning)
            for row in part["pins"]:
                _add_pin(row, tuning)
    except OSError as error:
        raise OverlayError(f"{path}: {error.strerror}; `tunectl apply` writes it") from None
    except json.JSONDecodeError as error:
        raise OverlayError(f"{path}:{error.lineno}: is truncated or damaged; {REMEDY}") from None
    except Exception as error:  # any value of the wrong kind
        raise OverlayError(f"{path} is no overlay, or is damaged ({error!r}); {REMEDY}") from None
    if not known:
        raise OverlayError(f"{path} is from another version of tunectl; {REMEDY}")
    return tunings
