"""Captures and tunes the cases of cases.py, and prints a Markdown table of their gains.

python3 bench/capture/kernels.py SOURCES -o FOLDER
"""

import argparse
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cases
import route

Results = dict[str, dict[str, Any]]


def folder_of(options: argparse.Namespace, tiles: bool) -> Path:
    return Path(options.output, "tiles" if tiles else "same")


def program(script: str, options: argparse.Namespace, tiles: bool) -> list[object]:
    autotune = ["--autotune"] if tiles else []
    return route.python(script, options.sources, "--only", *options.only, *autotune)


def capture(options: argparse.Namespace, tiles: bool) -> None:
    limit = [] if tiles else ["--no-configurations"]
    command = program("cases.py", options, tiles)
    route.output(route.capture(folder_of(options, tiles), command, *limit))


def measure(options: argparse.Namespace, tiles: bool) -> Results:
    overlay = route.tune(folder_of(options, tiles), options.seconds)
    return dict(route.result([*program("race.py", options, tiles), "--overlay", overlay]))


def gain(ratio: float) -> str:
    return f"{100 * (ratio - 1):+.1f}%"


def print_table(same: Results, tiles: Results) -> None:
    print("| Case | Original, us | Gain | Same bits | Further gain from tiles | Their error |")
    print("|---|--:|--:|---|--:|--:|")
    further = {name: tiles[name]["speedup"] / same[name]["speedup"] for name in tiles}
    for name, row in same.items():
        cells = [name, f"{row['original_us']:.1f}", gain(row["speedup"])]
        cells.append("yes" if row["same_bits"] else "NO")
        cells += [gain(further[name]), f"{tiles[name]['error']:.1e}"] if tiles else ["", ""]
        print(f"| {' | '.join(cells)} |")
    mean = gain(statistics.geometric_mean(row["speedup"] for row in same.values()))
    mean_further = gain(statistics.geometric_mean(further.values())) if tiles else ""
    print(f"| **Geometric mean** | | {mean} | | {mean_further} | |")


def main() -> None:
    parser = cases.make_parser(__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=20, help="of search for each case")
    parser.add_argument("--no-tiles", action="store_true", help="leave out the second search")
    options = parser.parse_args()
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(capture, options), [False] if options.no_tiles else [False, True]))
    same = measure(options, tiles=False)
    print(f"With the same tiles: {same}", file=sys.stderr)
    tiles = {} if options.no_tiles else measure(options, tiles=True)
    print_table(same, tiles)
    missed = [name for results in (same, tiles) for name, row in results.items() if not row["hit"]]
    if missed:
        raise SystemExit(f"The overlay did not serve: {', '.join(missed)}")
    if not all(row["same_bits"] for row in same.values()):
        raise SystemExit("A result has other bits than the original's.")


if __name__ == "__main__":
    main()
