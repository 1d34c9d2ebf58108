"""Pins in Triton's real autotuner, around a kernel that only gives back its BLOCK."""

import sys
import threading
import unittest
from pathlib import Path
from types import SimpleNamespace

import triton
from triton.runtime.autotuner import Autotuner

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

from tunectl.identity import config_settings, kernel_digest  # noqa: E402
from tunectl.overlay import autotune  # noqa: E402
from tunectl.overlay.folder import Pin  # noqa: E402

CONFIGS = {size: triton.Config({"BLOCK": size}) for size in (64, 1024)}


def asm(size):
    return {"ptx": f".version 8.0\n.maxntid {size}\n"}


def pins(size):
    return [Pin(config_settings(CONFIGS[size]), kernel_digest(asm(size)), {})]


def function():
    pass


def tuner(key, while_compiling=lambda size: None):
    def run(*_, BLOCK, warmup=False, **__):
        if not warmup:
            return BLOCK
        while_compiling(BLOCK)
        return SimpleNamespace(hash=BLOCK, asm=asm(BLOCK))

    kernel = SimpleNamespace(fn=function, params=[], run=run)
    return Autotuner(kernel, ["n", "bias", "scale", "BLOCK"], [*CONFIGS.values()], key, None, None)


class Pins(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        by_key = {"64": pins(64), "1000": pins(1024), "64, None": pins(1024)}
        autotune.hook(SimpleNamespace(tuning=lambda: SimpleNamespace(pins={"function": by_key})))

    def test_a_call_from_another_thread_during_a_compilation_keeps_its_own_key(self):
        chosen = []

        def interrupt(size):
            if size == 64:
                other = threading.Thread(target=lambda: chosen.append(kernel.run(1000)))
                other.start()
                other.join()

        kernel = tuner(["n"], interrupt)
        chosen.append(kernel.run(64))
        chosen += [kernel.run(1000), kernel.run(64)]
        self.assertEqual(chosen, [1024, 64, 1024, 64])

    def test_an_omitted_argument_is_not_none(self):
        kernel = tuner(["n", "bias"])
        for _ in range(2):
            self.assertEqual([kernel.run(64, scale=2.0), kernel.run(64, bias=None)], [64, 1024])


if __name__ == "__main__":
    unittest.main()
