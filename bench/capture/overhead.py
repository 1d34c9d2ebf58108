"""Prints the host's time for a launch alone, under an overlay, and under `tunectl capture`.

python3 bench/capture/overhead.py -o FOLDER
"""

import argparse
import os
from pathlib import Path

import route


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=2, help="of search for each shape")
    parser.add_argument("--runs", type=int, default=3, help="of each side, in turns")
    options = parser.parse_args()
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # a pool of compilers would load the host
    program = route.python("launches.py")
    captured = route.capture(options.output, program)
    runs = {"captured": [route.result(captured)]}
    tuned = route.under(route.tune(options.output, options.seconds), program)
    turn = [("alone", program), ("tuned", tuned), ("captured", captured)]
    for side, command in (turn * options.runs)[:-1]:
        runs.setdefault(side, []).append(route.result(command))
    print("| Launch | Alone, us | The overlay adds, us | Capture multiplies by |")
    print("|---|--:|--:|--:|")
    for way in runs["alone"][0]:
        best = {side: min(run[way] for run in results) for side, results in runs.items()}
        added, factor = best["tuned"] - best["alone"], best["captured"] / best["alone"]
        print(f"| {way} | {best['alone']:.2f} | {added:.2f} | {factor:.2f} |")


if __name__ == "__main__":
    main()
