"""What the plugin does before it needs the real vLLM."""

import os
import pathlib
import subprocess
import sys
import unittest

ROOT = pathlib.Path(__file__).parents[2]
PROGRAM = """
import sys
from tunectl import vllm_plugin
vllm_plugin.register()
vllm_plugin.register()
print(*sorted(name for name in sys.modules if name.startswith(("vllm", "torch"))))
"""


def register(release, **variables):
    """Beside a vLLM that has only its version."""
    pathlib.Path("vllm.py").write_text(f"__version__ = {release!r}\n")
    environment = {name: value for name, value in os.environ.items() if name != "TUNECTL_VLLM"}
    environment |= {"PYTHONPATH": f".:{ROOT / 'python'}", **variables}
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


class Register(unittest.TestCase):
    def test_without_the_variable_it_imports_and_says_nothing(self):
        for variables in ({}, {"TUNECTL_VLLM": ""}):
            run = register("0.24.0", **variables)
            self.assertEqual((run.returncode, run.stdout, run.stderr), (0, "\n", ""))

    def test_it_stands_aside_on_another_release_with_one_warning(self):
        for release in ("0.23.1", "0.24.1", "0.24.0rc1", "dev"):
            run = register(release, TUNECTL_VLLM="nowhere")
            self.assertEqual((run.returncode, run.stdout), (0, "vllm\n"))
            self.assertEqual(run.stderr.count(f"with vLLM 0.24.0 and this is {release}\n"), 1)

    def test_a_folder_that_cannot_be_used_stops_the_server(self):
        pathlib.Path("cut").mkdir()
        pathlib.Path("cut/linear.json").write_text('{"name": "lin')
        for folder, cause in (("nowhere", "No such file"), ("cut", "is not the controls")):
            run = register("0.24.0+cu129", TUNECTL_VLLM=folder)
            self.assertEqual(run.returncode, 1)
            self.assertIn(f"PatchError: {folder}/linear.json: {cause}", run.stderr)


if __name__ == "__main__":
    unittest.main()
