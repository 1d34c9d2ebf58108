"""Captures and tunes the cases of cases.py, and prints a Markdown table of their gains.

python3 bench/capture/kernels.py SOURCES -o FOLDER
"""

import argparse
import statistics
import sys
from pathlib import Path
from typing import Any

import cases
import route

Results = dict[str, dict[str, Any]]


def measure(options: argparse.Namespace, tiles: bool) -> Results:
    folder = options.output / ("tiles" if tiles else "same")
    arguments = [options.sources, "--only", *options.only, *(["--autotune"] if tiles else [])]
    limit = [] if tiles else ["--no-configurations"]
    route.output(route.capture(folder, route.python("cases.py", *arguments), *limit))
    overlay = route.tune(folder, options.seconds)
    return dict(route.result(route.python("race.py", *arguments, "--overlay", overlay)))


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
