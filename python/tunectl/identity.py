"""How a kernel is recognised in another run, on another machine or in another folder."""

import ast
import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

_COMMENT_OR_STRING = re.compile(r'("(?:[^"\\\n]|\\.)*")|//.*')
_DEBUG_SECTION = re.compile(r"\.section\s+\.debug_\w+\s*\{[^}]*\}")
_DEBUG_LINE = re.compile(r"\s*(\.(loc|file)\s|\$L__(tmp|func_begin|func_end)\d+:$)")
_VERSION_LINE = re.compile(r"\A\.version .*\n")
# A device assertion holds the path of its source, as an array of bytes, and passes its line.
_ASSERTED_FILE = re.compile(r"(\.b8 assertFile_\d+)\[\d+\] = \{[^}]*\}")
_ASSERTED_LINE = re.compile(r"(\[param2(?:\+0)?\], )\d+(?=;[^{}]*__assertfail)")
_UNKNOWN_FILE = rf"\1[8] = {{{', '.join(map(str, b'unknown'))}}}"
_ENTRY = re.compile(r"(?<=\.entry )\w+")
_INDUCTORS_NAME = re.compile(r"(triton_(?:for|per|poi|red|spl|tem|unk)_\w*?)(?:_\d+)+")
_VALUE_OR_HINT = re.compile(r"%|tt\.(?:divisibility|contiguity|constancy) = [^:]*|intr\.assume")

# What Triton has made of a kernel, by stage. A kernel's identity needs only these.
Asm = Mapping[str, str]
STAGES = ("ttir", "ttgir", "ptx")


def kernel_name(name: str) -> str:
    """Without Inductor's number, which shifts whenever the graph gains or loses a kernel."""
    return found[1] if (found := _INDUCTORS_NAME.fullmatch(name)) else name


def ptx_text(ptx: str) -> str:
    """The PTX without comments, line information and paths, and with its `kernel_name`.

    It computes what `ptx` does.
    """
    ptx = _COMMENT_OR_STRING.sub(lambda match: match[1] or "", ptx)
    if entry := _ENTRY.search(ptx):
        ptx = ptx.replace(entry[0], kernel_name(entry[0]))  # also in the names of its parameters
    ptx = _DEBUG_SECTION.sub("", ptx)
    ptx = _ASSERTED_FILE.sub(_UNKNOWN_FILE, ptx)
    ptx = _ASSERTED_LINE.sub(r"\g<1>0", ptx)
    lines = (line.rstrip() for line in ptx.split("\n"))
    return "".join(f"{line}\n" for line in lines if line and not _DEBUG_LINE.match(line))


def digest(content: bytes) -> str:
    """The first 128 bits of the SHA-256, as the C program writes them."""
    return hashlib.sha256(content).hexdigest()[:32]


def _assumptions(ir: str) -> str:
    """The IR's hints, each placed by the number of values before it, so that no name counts."""
    hints: list[str] = []
    for place, found in enumerate(_VALUE_OR_HINT.findall(_COMMENT_OR_STRING.sub("", ir))):
        if found != "%":
            hints.append(f"{place} {found}")
    return "\n".join(hints)


def kernel_text(asm: Asm) -> str:
    """The PTX, and then a comment that stands for what Triton could assume, such as alignment.

    Code for another number of warps may rely on an assumption that left no trace in this PTX.
    """
    assumed = _assumptions(asm.get("ttir") or asm.get("ttgir", ""))  # Gluon has only the second
    return ptx_text(asm["ptx"]) + (f"// assumes {digest(assumed.encode())}\n" if assumed else "")


def kernel_digest(asm: Asm) -> str:
    """A kernel's identity. It leaves out `.version`, which only follows the ptxas at hand.

    Under torch.compile, chance decides whether that is Triton's or PyTorch's.
    """
    return digest(_VERSION_LINE.sub("", kernel_text(asm)).encode())


def tuning_key(key: Iterable[object]) -> str:
    """The key under which `triton.autotune` remembers a configuration, as text.

    A tensor's own text would have to be read from the GPU, and would hold the program's data.
    """
    return ", ".join(["tensor" if hasattr(item, "data_ptr") else str(item) for item in key])


def inductor_source(function: Any) -> str:
    """A digest of the text of a JITFunction that Inductor wrote, without its number or comments."""
    name = function.__name__
    return digest(ast.unparse(ast.parse(function.src)).replace(name, kernel_name(name)).encode())


def inductor_key(tuner: Any) -> str:
    """The source, and what tells kernels with one source apart: their numbers and size hints."""
    hints = "x".join(map(str, (tuner.size_hints or {}).values()))
    return tuning_key([inductor_source(tuner.fn), tuner.fn.__name__, hints])


def admitted_configs(tuner: Any, named: dict[str, Any], kwargs: dict[str, Any]) -> list[Any]:
    """Those that `early_config_prune` finds valid for a call. A `perf_model` only guesses."""
    configs, prune = list(tuner.configs), tuner.early_config_prune
    return list(prune(configs, named, **kwargs)) if prune and len(configs) > 1 else configs


def function_name(function: Any) -> str:
    """A JITFunction's module and name. A child process calls the main module `__mp_main__`."""
    return f"{function.__module__.replace('__mp_main__', '__main__')}.{function.__qualname__}"


def config_settings(config: Any) -> dict[str, bool | int | float | str]:
    """The keyword arguments of a `triton.Config`, with those that JSON cannot hold as text."""

    def plain(value: object) -> bool | int | float | str:
        return value if isinstance(value, int | float) and abs(value) < 2**53 else str(value)

    return {name: plain(value) for name, value in config.all_kwargs().items()}
