"""Python imports this at start-up while its folder is on PYTHONPATH. It runs in any Python 3."""

import importlib.util
import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
OLDEST_PYTHON = (3, 10)  # Triton needs it too


def import_hidden_module() -> None:
    """Imports the sitecustomize that this one hides, if the program has one."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != FOLDER]
    this = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, this)


def start_package() -> None:
    """Imports the package around this folder, without putting its neighbours on the path."""
    if "tunectl" not in sys.modules:
        path = os.path.join(os.path.dirname(FOLDER), "__init__.py")
        spec = importlib.util.spec_from_file_location("tunectl", path)
        assert spec and spec.loader
        package = sys.modules["tunectl"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
    importlib.import_module("tunectl.startup").start()


try:
    import_hidden_module()
finally:
    if sys.version_info >= OLDEST_PYTHON:
        start_package()
