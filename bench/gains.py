"""Prints a Markdown table of what parameters, flags, compiler and passes gained, from controls.

python3 bench/gains.py triton.json cutlass.json tile.json
python3 bench/gains.py --passes triton.json
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

COMPILER_FLAGS = {"nvrtc", "ptxas", "tileiras", "acf"}
PARTS = ["Parameters", "Flags", "Compiler", "Passes"]
COLUMNS = ["Kernel", "Default", "Tuned", *PARTS, "In all", "Winner"]
PASS_COLUMNS = ["Kernel", "Tuned", "Over the best tiles", "Passes", "Each pass", "Other settings"]


def time_cell(result: Json | None) -> str:
    if result is None:
        return "not measured"
    median, low, high = (result["time"][key] / 1000 for key in ("median_ns", "low_ns", "high_ns"))
    return f"{median:.1f} µs [{low:.1f}, {high:.1f}]"


def gain_cell(applies: bool, speedup: Json | None) -> str:
    """A gain does not apply if the winner is no different in that respect."""
    if not applies:
        return "none"
    if speedup is None:
        return "not measured"
    ratio, low, high = (100 * (speedup[key] - 1) for key in ("ratio", "low", "high"))
    return f"{ratio:+.1f}% [{low:+.1f}, {high:+.1f}]"


def over(evidence: Json, rival: str) -> Json | None:
    return evidence[rival]["speedup"] if rival in evidence else None


def passes_of(variant: Json) -> set[str]:
    return {name for name in variant["flags"] if name.startswith("pass.")}


def cells(variant: Json, evidence: Json) -> list[str]:
    flags = variant["flags"]
    passes = passes_of(variant)
    has_compiler = bool(flags.keys() & COMPILER_FLAGS)
    has_flags = bool(flags.keys() - COMPILER_FLAGS - passes)
    from_parameters = evidence.get("from_parameters") if flags else over(evidence, "default")
    has_more = has_compiler or passes
    from_flags = evidence.get("from_flags") if has_more else over(evidence, "no_flags")
    from_compiler = evidence.get("from_compiler") if passes else over(evidence, "default_compiler")
    winner = " ".join(f"{name}={value}" for name, value in {**variant["params"], **flags}.items())
    return [
        time_cell(evidence.get("default")),
        time_cell(evidence),
        gain_cell(True, from_parameters),
        gain_cell(has_flags, from_flags),
        gain_cell(has_compiler, from_compiler),
        gain_cell(bool(passes), over(evidence, "no_passes")),
        gain_cell(True, over(evidence, "default")),
        f"`{winner}`",
    ]


def pass_cells(variant: Json, evidence: Json) -> list[str]:
    """The best tiles are the fastest candidate that has no passes, flags or other compiler."""
    flags = variant["flags"]
    passes = passes_of(variant)
    each = [
        f"`{row['setting'].removeprefix('pass.')}` {gain_cell(True, row['speedup'])}"
        for row in evidence.get("without", [])
    ]
    others = [f"`{name}={value}`" for name, value in flags.items() if name not in passes]
    return [
        time_cell(evidence),
        gain_cell(bool(flags), over(evidence, "best_plain" if passes else "no_flags")),
        gain_cell(bool(passes), over(evidence, "no_passes")),
        "; ".join(each) or "none",
        " ".join(others) or "none",
    ]


def rows(path: Path, describe: Callable[[Json, Json], list[str]]) -> list[list[str]]:
    controls = json.loads(path.read_text())
    if controls["replayed"]:
        raise SystemExit(f"{path}: its times were replayed, not measured")
    shapes = controls["evidence"]["shapes"]
    first = controls["dispatch"][0]["shape"]
    varying = {
        name
        for rule in controls["dispatch"]
        for name, value in rule["shape"].items()
        if first.get(name) != value
    }
    table = []
    for rule, evidence in zip(controls["dispatch"], shapes, strict=True):
        label = controls["name"]
        for name, value in rule["shape"].items():
            if name in varying:
                label += f" {name}={value}"
        if evidence["disturbed"]:
            label += " (disturbed)"
        table.append([label, *describe(controls["variants"][rule["variant"]], evidence)])
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("controls", type=Path, nargs="+")
    parser.add_argument("--passes", action="store_true", help="show what each pass gave")
    arguments = parser.parse_args()
    columns, describe = (PASS_COLUMNS, pass_cells) if arguments.passes else (COLUMNS, cells)
    table = [row for path in arguments.controls for row in rows(path, describe)]
    for row in [columns, ["---"] * len(columns), *table]:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
