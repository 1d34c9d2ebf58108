"""What the benchmarks of generated Python modules share: options, controls and the module."""

import argparse
import importlib.util
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import torch
from racing import Refusal, apply

DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16}

Shape = dict[str, Any]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def make_parser(
    description: str | None, rounds: int, applies: bool = True
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    if applies:
        add("--tunectl", default=str(Path(__file__).parent / "../../build/tunectl"))
        add("--generated", type=Path, metavar="FOLDER", help="where `apply --python` has written")
    add("--rounds", type=positive, default=rounds, help=f"timed replays of each graph ({rounds})")
    add("--seed", type=int, default=1, help="of the shapes and the data (1)")
    add("--json", action="store_true", help="print JSON, and the text to standard error")
    return parser


class Tuned:
    """A controls file with its module."""

    def __init__(self, path: Path, op: str, options: argparse.Namespace) -> None:
        self.path = path
        self.controls = json.loads(path.read_text())
        if self.controls["workload"]["op"] != op or self.controls["workload"].get("sms"):
            raise Refusal(f"{path} is not for {op} on a whole GPU")
        self.temporary = tempfile.TemporaryDirectory()
        folder = options.generated or Path(self.temporary.name)
        if not options.generated:
            apply(options.tunectl, path, folder, "--python")
        self.module = load(folder / f"{self.controls['name']}.py")

    def recorded(self) -> list[tuple[Shape, float]]:
        """The tuned shapes that met the vendor's first algorithm, with the search's ratio to it."""
        return [
            (entry["shape"], entry["vendor_first"]["speedup"]["ratio"])
            for entry in self.controls["evidence"]["shapes"]
            if entry.get("vendor_first")
        ]


def load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def patch(model: Any, folder: Path) -> None:
    """With the package of this checkout, which lists the layers on standard error."""
    sys.path.insert(0, str(Path(__file__).parents[2] / "python"))
    import tunectl

    try:
        taken = tunectl.patch(model, folder).taken
    except tunectl.PatchError as error:
        raise Refusal(error) from None
    if not taken:
        raise Refusal(f"{folder} fits none of the model's layers")


class Report:
    """Prints text as it comes, and with --json the facts at the end."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.as_json: bool = options.json
        gpu, cudnn = torch.cuda.get_device_name(), torch.backends.cudnn.version()
        self.facts: dict[str, Any] = {"gpu": gpu, "pytorch": torch.__version__, "cudnn": cudnn}
        self.facts |= {"seed": options.seed, "rounds": options.rounds}
        self.say(
            f"{gpu}, PyTorch {torch.__version__}, cuDNN {cudnn}; seed {options.seed},"
            f" median of {options.rounds} replays"
        )

    def say(self, line: str) -> None:
        print(line, file=sys.stderr if self.as_json else sys.stdout, flush=True)

    def finish(self) -> None:
        if self.as_json:
            print(json.dumps(self.facts))


def run(main: Callable[[], bool]) -> NoReturn:
    """Exits with 1 unless `main` says that all was well."""
    try:
        with torch.no_grad():
            sys.exit(not main())
    except (OSError, Refusal, json.JSONDecodeError, subprocess.CalledProcessError) as failure:
        sys.exit(f"{Path(sys.argv[0]).stem}: {failure}")
