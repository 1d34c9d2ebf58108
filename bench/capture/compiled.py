"""Captures and tunes model.py, and prints its times with and without the overlay.

python3 bench/capture/compiled.py -o FOLDER [-- OPTIONS OF model.py]
"""

import argparse
import os
import shutil
import statistics
import sys
from pathlib import Path

import route

ROWS = {
    "triton_us": "Triton's kernels in a step, us",
    "step_us": "The whole step, us",
    "start_up_s": "Start-up with full caches, s",
}


def caches(folder: Path) -> dict[str, str]:
    """An environment in which Inductor and Triton start with nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    names = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
    return os.environ | {name: str(folder.resolve() / name.lower()) for name in names}


def print_row(title: str, plain: float, tuned: float) -> None:
    print(f"| {title} | {plain:.1f} | {tuned:.1f} | {plain / tuned:.3f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=5, help="of search for each shape")
    parser.add_argument("--runs", type=int, default=3, help="of each side, in turns")
    parser.add_argument("--tolerance", default="0", help="for other configurations, such as 1.5%%")
    parser.add_argument("--cold", action="store_true", help="also start the overlay without caches")
    parser.add_argument("model", nargs="*", help="options of model.py")
    options = parser.parse_args()
    program = route.python("model.py", *options.model)
    warm = caches(options.output / "caches")
    first = route.result(program, warm)
    print(f"From empty caches: {first}", file=sys.stderr)
    objective = options.output / "traffic/objective.yaml"
    objective.unlink(missing_ok=True)
    captured = route.result(route.capture(options.output, program), warm)
    with objective.open("a") as file:
        print(f"tolerance: {options.tolerance}", file=file)
    tuned = route.under(route.tune(options.output, options.seconds), program)
    print(f"Under the capture: {captured}", file=sys.stderr)
    runs = []
    for _ in range(options.runs):
        runs.append([route.result(side, warm) for side in (program, tuned)])
        print(f"Without and with the overlay: {runs[-1]}", file=sys.stderr)
    print("| | Without the overlay | With it | Ratio |\n|---|--:|--:|--:|")
    for key, title in ROWS.items():
        print_row(title, *(statistics.median(run[side][key] for run in runs) for side in (0, 1)))
    if options.cold:
        cold = route.result(tuned, caches(options.output / "empty-caches"))
        print_row("Start-up with empty caches, s", first["start_up_s"], cold["start_up_s"])
    # Inductor times its reductions again at each start, so a run without pins may have other bits.
    plain, pinned = (
        sum(run[side]["checksum"] == captured["checksum"] for run in runs) for side in (0, 1)
    )
    print(
        f"\nOf {options.runs} runs each, {pinned} with the overlay and {plain} without it"
        " have the bits of the run that was captured."
    )


if __name__ == "__main__":
    main()
