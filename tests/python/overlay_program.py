"""A Triton program on the double of a GPU, for overlay_hooks.py. It prints what the driver got.

Its arguments are the names of the functions below that it is to call, in order.
"""

import json
import multiprocessing
import os
import signal
import sys

import fake_gpu
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

gpu = fake_gpu.install()
gpu.name = os.environ.get("GPU", "NVIDIA H100")
gpu.duration = lambda launch: 10_000 + int(os.environ.get("SLOPE", "-100")) * launch.grid[0]
x = fake_gpu.tensor([4096], "float32")
zeroed = []
x.zero_ = lambda: zeroed.append(len(gpu.launches))


@triton.jit
def shift(x, n, amount):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(x + i, tl.load(x + i, i < n) + amount, i < n)


FIRST = tl.constexpr(0)


@triton.jit
def indices(BLOCK: tl.constexpr):
    return tl.program_id(0) * BLOCK + tl.arange(FIRST, FIRST + BLOCK)


@triton.autotune(
    [triton.Config({"BLOCK": size}) for size in (128, 256, 512)],
    key=["columns"],
    reset_to_zero=["x"],
)
@triton.jit
def scale(x, rows, columns, BY: tl.constexpr, BLOCK: tl.constexpr):
    i = indices(BLOCK)
    tl.store(x + i, tl.load(x + i, i < rows * columns) * BY, i < rows * columns)


@triton.jit
def double(x):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(x + i, tl.load(x + i) * 2)


@triton.autotune([triton.Config({"WAVES": waves}) for waves in (1, 2)], key=["n", "MODE"])
@triton.jit
def persistent(x, n, MODE: tl.constexpr, WAVES: tl.constexpr):
    for i in range(tl.program_id(0), n, tl.num_programs(0)):
        tl.store(x + i, tl.load(x + i) * 2)


def set_block(arguments):
    arguments["tile"].block_shape = [arguments["ROWS"], 32]


@triton.autotune([triton.Config({"ROWS": rows}, pre_hook=set_block) for rows in (16, 32)], key=[])
@triton.jit
def tiles(tile, ROWS: tl.constexpr):
    tile.store([tl.program_id(0) * ROWS, 0], tile.load([tl.program_id(0) * ROWS, 0]) + 1)


def call_scale(rows, columns, by=2):
    scale[lambda meta: (triton.cdiv(rows * columns, meta["BLOCK"]),)](
        x, rows, columns=columns, BY=by
    )


def call_tiles(rows):
    tile = TensorDescriptor(x, [rows, 32], [32, 1], [1, 32])
    tiles[lambda meta: (rows // meta["ROWS"],)](tile)


def shifts():
    for _ in range(3):
        shift[(4,)](x, 1008, 1.5)


def usual():
    shifts()
    for rows in (64, 32, 64):
        call_scale(rows, 64)
    call_tiles(128)


def other_float():
    shift[(4,)](x, 1008, 2.5)


def other_shapes():
    shift[(4,)](x, 992, 1.5)
    shift[(3,)](x, 1008, 1.5)
    shift[(0,)](x, 0, 1.5)
    call_tiles(64)


def other_key():
    call_scale(16, 32)


def two_constants():
    for by in (2, 3, 2):
        call_scale(64, 64, by)


def waves():
    """One PTX, for which the autotuner likes one wave at $LIKED and two at the other size."""
    liked = int(os.environ.get("LIKED", "1024"))
    gpu.duration = lambda launch: (
        1000 + launch.grid[0] * (1 if launch.parameters[1] == liked else -1)
    )
    for mode in range(2):
        for n in (1024, 2048):
            persistent[lambda meta: (8 * meta["WAVES"],)](x, n, mode)


def tensor_grids():
    for size in (4, 0, 3):
        shift[(fake_gpu.Size(size), True)](x, 1008, 1.5)


def with_a_model():
    """It rules out the largest block."""
    scale.perf_model, scale.configs_top_k = lambda BLOCK, **_: BLOCK, 2


def aligned():
    double[(8,)](x)


def misaligned():
    double[(8,)](x.as_strided([1024], [1], 1))


def in_a_graph():
    gpu.stream = 7
    gpu.capturing.add(7)
    shifts()


def install():
    import tunectl

    tunectl.install("overlay", strict="STRICT" in os.environ)


def print_counts():
    import tunectl

    print(*map(tuple, tunectl.counts()), file=sys.stderr)


def in_a_child():
    child = multiprocessing.get_context("spawn").Process(target=run, args=[["shifts"]])
    child.start()
    child.join()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def run(names):
    for name in names:
        globals()[name]()
    for launch in gpu.launches:
        is_map = launch.sizes[0] == 128
        box = gpu.maps[launch.parameters[0]].facts["box"] if is_map else None
        print(json.dumps({**vars(launch), "box": box, "zeroed": zeroed}))


if __name__ == "__main__":
    run(sys.argv[1:])
