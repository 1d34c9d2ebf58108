"""Takes a program along the route of capture, search and apply, for the benchmarks here."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TUNECTL = HERE / "../../build/tunectl"


def python(script: str, *arguments: object) -> list[object]:
    return [sys.executable, HERE / script, *arguments]


def under(overlay: Path, program: list[object]) -> list[object]:
    return [TUNECTL, "run", overlay, "--report", "--", *program]


def output(command: list[object], environment: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, input="", stdout=subprocess.PIPE, text=True, env=environment)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{' '.join(words)} ended with {done.returncode}")
    return done.stdout


def result(command: list[object], environment: dict[str, str] | None = None) -> Any:
    """The JSON on the last line that the command prints."""
    return json.loads(output(command, environment).splitlines()[-1])


def capture(folder: Path, program: list[object], *options: str) -> list[object]:
    return [TUNECTL, "capture", "-o", folder / "traffic", "--force", *options, "--", *program]


def tune(folder: Path, seconds_each: float) -> Path:
    """Searches the folder's capture from an empty cache, and returns the overlay."""
    kernels = json.loads((folder / "traffic/capture.json").read_text())["kernels"]
    shapes = sum(bool(shape["snapshot"]) for kernel in kernels for shape in kernel["shapes"])
    controls, overlay = folder / "controls.json", folder / "overlay"
    for earlier in (controls, *folder.glob("cache.db*")):
        earlier.unlink(missing_ok=True)
    options = ["--cache", folder / "cache.db", "--budget", f"{seconds_each * shapes}s"]
    report = output(
        [TUNECTL, "search", folder / "traffic/objective.yaml", "-o", controls, *options]
    )
    print(report, output([TUNECTL, "apply", controls, "-o", overlay]), file=sys.stderr)
    return overlay
