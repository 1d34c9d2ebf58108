"""The GEMMs of a folder that `tunectl model` wrote: what was tuned, and the generated module."""

import importlib.util
import json
import pathlib
import sys
from types import ModuleType
from typing import NamedTuple

from ..errors import PatchError


class Product(NamedTuple):
    """A GEMM for any number of tokens, in the words of the controls."""

    n: int
    k: int
    dtype: str
    layout: str
    epilogue: str


class TunedFolder:
    def __init__(self, folder: pathlib.Path) -> None:
        controls = folder / "linear.json"
        try:
            content = json.loads(controls.read_bytes())
            name, shapes = content["name"], content["workload"]["shapes"]
            self.products = {Product(*(shape[key] for key in Product._fields)) for shape in shapes}
        except OSError as error:
            raise PatchError(
                f"{controls}: {error.strerror}; name a folder that `tunectl model` has tuned"
            ) from None
        except (ValueError, KeyError, TypeError):
            raise PatchError(
                f"{controls}: is not the controls of a GEMM; `tunectl check` gives the cause"
            ) from None
        self.module = _load(folder.resolve(), name)


def _load(folder: pathlib.Path, name: str) -> ModuleType:
    path = folder / f"{name}.py"
    for needed in (path, folder / f"lib{name}.so"):
        if not needed.is_file():
            raise PatchError(f"{needed}: is missing; run `tunectl model` again, which needs no GPU")
    # A module registers an operator under its name, so a process can have only one of each name.
    for loaded in list(sys.modules.values()):
        members = vars(loaded) if type(loaded) is ModuleType else {}
        if members.get("_NAME") == name and "_operator" in members:
            if members["_FOLDER"] == folder:
                return loaded
            raise PatchError(
                f"{path}: the module in {members['_FOLDER']} has the same name, and is loaded "
                "already; give one of the objectives another `name`"
            )
    spec = importlib.util.spec_from_file_location(f"_tunectl_{name}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[spec.name] = module  # torch.compile finds a function's globals there
    return module
