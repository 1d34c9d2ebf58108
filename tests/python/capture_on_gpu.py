"""Captures a PyTorch program on a real GPU: capture_on_gpu.py TUNECTL"""

import json
import struct
import subprocess
import sys
from pathlib import Path

import triton
import triton.language as tl

SIZE = 1 << 24


def program():
    import torch  # which the test itself need not wait for

    def clear(arguments):
        arguments["x"].zero_()

    configs = [triton.Config({"BLOCK": 1024}), triton.Config({"BLOCK": 2048})]

    @triton.autotune([*configs, triton.Config({"BLOCK": 512}, pre_hook=clear)], key=[])
    @triton.jit
    def increment(x, size, BLOCK: tl.constexpr):
        index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + index, tl.load(x + index, index < size) + 1, index < size)

    def launch(view):
        increment[lambda config: (triton.cdiv(len(view), config["BLOCK"]),)](view, len(view))

    increment.cache[("torch.float32",)] = configs[0]
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(SIZE + 4, device="cuda")
        torch.cuda._sleep(50_000_000)
        x += 7  # the snapshot must wait for this
        for _ in range(10):
            launch(x[4:])
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        launch(x[4:])
        launch(x[4:20])
    for _ in range(5):
        graph.replay()
    print(x[[0, 4, 20]].tolist())


def test(tunectl):
    command = [tunectl, "capture", "-o", "traffic", "--", sys.executable, __file__]
    assert subprocess.check_output(command, text=True) == "[7.0, 27.0, 22.0]\n"
    capture = json.loads(Path("traffic/capture.json").read_text())
    assert capture["notes"] == [], capture["notes"]
    whole, part = capture["kernels"][0]["shapes"]
    assert (whole["count"], part["count"]) == (15, 5)
    assert "only inside a CUDA graph" in part["left_out"]
    assert whole["time_ns"] > 5_000, whole["time_ns"]  # no GPU moves 128 MiB faster
    snapshot = whole["snapshot"]
    assert snapshot["launches"][0]["arguments"][0] == {"buffer": 0, "offset": 16}
    content = Path(f"traffic/buffers/{snapshot['buffers'][0]['digest']}.bin").read_bytes()
    assert content == struct.pack("f", 7) * (SIZE + 4)
    assert [launch["grid"][0] for launch in snapshot["launches"]] == [16384, 8192, 16384, 16384]
    (refused,) = snapshot["refused"]
    assert "pre_hook fails without the GPU" in refused["reason"], refused


if __name__ == "__main__":
    test(sys.argv[1]) if sys.argv[1:] else program()
