"""Prints the host's time for a launch alone, under an overlay, and under `tunectl capture`.

python3 bench/capture/overhead.py -o FOLDER
"""

import argparse
import json
import os
from pathlib import Path
from subprocess import PIPE, Popen

import route

TURNS = 5


def start(command: list[object]) -> Popen[str]:
    return Popen([str(word) for word in command], stdin=PIPE, stdout=PIPE, text=True)


def read(process: Popen[str]) -> dict[str, float]:
    assert process.stdout
    return dict(json.loads(process.stdout.readline()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seconds", type=float, default=2, help="of search for each shape")
    parser.add_argument("--processes", type=int, default=3, help="of each side")
    options = parser.parse_args()
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # a pool of compilers would load the host
    program = route.python("launches.py")
    route.output(route.capture(options.output, program))
    tuned = route.under(route.tune(options.output, options.seconds), program)
    processes = [
        (side, start(command))
        for i in range(options.processes)
        for side, command in (
            ("alone", program),
            ("tuned", tuned),
            ("captured", route.capture(options.output / f"again-{i}", program)),
        )
    ]
    for _, process in processes:
        read(process)  # of its warm-up, beside the others
    runs: dict[str, list[dict[str, float]]] = {}
    for side, process in processes * TURNS:
        print(file=process.stdin, flush=True)
        runs.setdefault(side, []).append(read(process))
    for _, process in processes:
        process.communicate()
    print("| Launch | Alone, us | The overlay adds, us | Capture multiplies by |")
    print("|---|--:|--:|--:|")
    for way in runs["alone"][0]:
        best = {side: min(run[way] for run in results) for side, results in runs.items()}
        added, factor = best["tuned"] - best["alone"], best["captured"] / best["alone"]
        print(f"| {way} | {best['alone']:.2f} | {added:.2f} | {factor:.2f} |")


if __name__ == "__main__":
    main()
