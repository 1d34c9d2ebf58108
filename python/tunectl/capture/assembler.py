"""Which ptxas built a kernel, and with which options.

Triton's metadata does not say. Inductor has it use PyTorch's ptxas instead of its own, always in
the compile workers and sometimes in the program, so the kernel's version of PTX must tell.
"""

import functools
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from .code import Code


def _ptx_version(code: Code) -> int:
    major, minor = re.findall(rb"\.version (\d+)\.(\d+)", code.ptx)[0]
    return 10 * int(major) + int(minor)


def _current(code: Code) -> str:
    from triton.backends.nvidia.compiler import get_ptxas

    return str(get_ptxas(code.metadata.target.arch).path)


@functools.cache
def _release(ptxas: str) -> str:
    """Such as 12.8.93."""
    return str(
        re.findall(r"V([0-9.]+)", subprocess.check_output([ptxas, "--version"], text=True))[0]
    )


def _newest_ptx(ptxas: str) -> int:
    from triton.backends.nvidia.compiler import ptx_get_version

    return int(ptx_get_version(_release(ptxas).rpartition(".")[0]))


def _builder(code: Code) -> str:
    bundled = [("triton", "backends/nvidia/bin/ptxas"), ("torch", "bin/ptxas")]
    packages = [(getattr(sys.modules.get(name), "__file__", None), path) for name, path in bundled]
    others = [Path(file).parent / path for file, path in packages if file]
    known = [_current(code), *(str(path) for path in others if path.exists())]
    return next((path for path in known if _newest_ptx(path) == _ptx_version(code)), known[0])


@functools.cache
def _standing_options() -> list[str]:
    """Later releases give ptxas an option that no metadata shows."""
    from triton.backends.nvidia.compiler import CUDABackend

    source = inspect.getsource(CUDABackend.make_cubin)
    return re.findall(r"""["'](--regAllocOptLevel=\d)["']""", source)[:1]


def facts(code: Code) -> dict[str, Any]:
    from triton import knobs

    options = [] if code.metadata.enable_fp_fusion else ["--fmad=false"]
    options += ["--opt-level", "0"] if knobs.nvidia.disable_ptxas_opt else []
    options += [*_standing_options(), *(code.metadata.ptx_options or "").split()]
    ptxas = _builder(code)
    return {
        "arch": re.findall(rb"^\.target (\w+)", code.ptx, re.MULTILINE)[0].decode(),
        "ptxas": _release(ptxas),
        "ptxas_path": ptxas,
        "ptxas_options": options,
    }


def compatible_options(code: Code) -> dict[str, int]:
    """Triton's options for compiling now to PTX that the ptxas of `code` can assemble."""
    version = _ptx_version(code)
    return {"ptx_version": version} if version < _newest_ptx(_current(code)) else {}
