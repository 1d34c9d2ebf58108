"""Hatchling's hook for the wheel: builds the program with make, and adds it as a script."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILD = "build/wheel"


class ProgramHook(BuildHookInterface):  # type: ignore[misc]
    def toolkit(self, *words: str) -> subprocess.CompletedProcess[str]:
        command = ["scripts/toolkit.sh", *words]
        return subprocess.run(command, cwd=self.root, stdout=subprocess.PIPE, text=True)

    def dependencies(self) -> list[str]:
        """Without a toolkit, pip lends the build NVIDIA's wheels for their headers."""
        if self.toolkit("check", "build/cuda").returncode == 0:
            return []
        return self.toolkit("packages").stdout.split()

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        lent = (Path(folder, "nvidia/cu13") for folder in sys.path)
        wheels = next((path for path in lent if (path / "include/cuda.h").exists()), "build/cuda")
        jobs = len(os.sched_getaffinity(0))
        command = ["make", f"--jobs={jobs}", f"BUILD={BUILD}", f"WHEELS={wheels}"]
        if subprocess.run(command, cwd=self.root).returncode != 0:
            sys.exit("The program tunectl could not be built; make has said why above.")
        platform = sysconfig.get_platform().replace("-", "_")
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["shared_scripts"][f"{BUILD}/tunectl"] = "tunectl"
