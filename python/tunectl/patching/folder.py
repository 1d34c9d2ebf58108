"""A folder that `tunectl model` wrote: what was tuned, and the generated modules."""

import importlib.util
import json
import pathlib
import shlex
import sys
from types import ModuleType
from typing import Any, NamedTuple

from ..errors import PatchError

_PARTS = ("linear", "attention", "experts")

# The fields of each operation's shapes that do not follow the traffic.
_FIELDS = {
    "gemm": ("n", "k", "dtype", "layout", "epilogue"),
    "attention": ("heads", "kv_heads", "head_dim", "dtype", "causal", "layout", "varlen"),
    "varlen_attention": ("heads", "kv_heads", "head_dim", "dtype", "kv_dtype"),
    "experts": ("experts", "inner", "hidden", "dtype", "picks"),
}


class Part(NamedTuple):
    """A module, and the values of _FIELDS that it was tuned for. Paged `attention` has none."""

    module: ModuleType
    families: frozenset[tuple[Any, ...]]


def read_parts(folder: pathlib.Path) -> dict[str, Part]:
    """Those that have controls, by name. There is at least one."""
    paths = {name: folder / f"{name}.json" for name in _PARTS}
    present = [name for name, path in paths.items() if path.exists()]
    # A module cannot be unloaded, so none is loaded before all are found.
    found = {part: _find(paths[part]) for part in present or paths}
    return {
        part: Part(_load(folder.resolve(), name), tuned) for part, (name, tuned) in found.items()
    }


def _find(controls: pathlib.Path) -> tuple[str, frozenset[tuple[Any, ...]]]:
    """The name of their module, which is there, and its families."""
    try:
        content = json.loads(controls.read_bytes())
        name, op, shapes = content["name"], content["workload"]["op"], content["workload"]["shapes"]
        if op == "attention":
            shapes = [shape for shape in shapes if not shape.get("page_size")]
        families = frozenset(tuple(shape[field] for field in _FIELDS[op]) for shape in shapes)
    except OSError as error:
        raise PatchError(
            f"{controls}: {error.strerror}; name a folder that `tunectl model` has tuned"
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise PatchError(
            f"{controls}: is not the controls that `tunectl model` writes; `tunectl check` gives "
            "the cause"
        ) from None
    for needed in (controls.parent / f"{name}.py", controls.parent / f"lib{name}.so"):
        if not needed.is_file():
            words = ["tunectl", "apply", str(controls), "-o", str(controls.parent), "--python"]
            raise PatchError(f"{needed}: is missing; this needs no GPU: {shlex.join(words)}")
    return name, families


def _load(folder: pathlib.Path, name: str) -> ModuleType:
    path = folder / f"{name}.py"
    # A module registers an operator under its name, so a process can have only one of each name.
    for loaded in list(sys.modules.values()):
        members = vars(loaded) if type(loaded) is ModuleType else {}
        if members.get("_NAME") == name and "_operator" in members:
            if members["_FOLDER"] == folder:
                return loaded
            raise PatchError(
                f"{path}: the module in {members['_FOLDER']} has the same name, and is loaded "
                "already; start Python again, or give one of the objectives another `name`"
            )
    spec = importlib.util.spec_from_file_location(f"_tunectl_{name}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[spec.name] = module  # torch.compile finds a function's globals there
    return module
