"""Programs for capture_hooks.py to capture, on the double of a GPU: capture_programs.py NAME"""

import ctypes
import json
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType, SimpleNamespace
from unittest import mock

import fake_gpu
import triton
import triton.language as tl
from fake_gpu import tensor
from triton.tools.tensor_descriptor import TensorDescriptor

gpu = fake_gpu.install(int(os.environ.get("CAPABILITY", "90")))
MIB = 1 << 20


@triton.jit(do_not_specialize=["n"])
def increment(x, n):
    tl.store(x + n, tl.load(x + n) + 1)


@triton.jit(do_not_specialize=["n"])
def copy(source, target, n):
    tl.store(target + n, tl.load(source + n))


@triton.jit
def fill(x, value):
    tl.store(x, value)


@triton.jit
def mixed(x, nothing, one, pair, large, flag, real, half: tl.float16, double: tl.float64, tile, y):
    value = tl.load(x) + tl.load(pair[0]) * pair[1] + large + flag + real + half + double
    tl.store(y, value + tl.sum(tile.load([0, 0]).to(tl.float32)))


@triton.jit
def makes_a_map(x, rows):
    tile = tl.make_tensor_descriptor(x, [rows, 64], [64, 1], [16, 64])
    tile.store([0, 0], tile.load([0, 0]) + 1)


def set_block(arguments):
    print("a hook ran")
    if arguments["ROWS"] == 2:
        os.abort()
    if arguments["ROWS"] == 4:
        raise RuntimeError("no CUDA here")
    arguments["tile"].block_shape = [arguments["ROWS"], 64]


def tile_config(rows, **options):
    return triton.Config({"ROWS": rows}, pre_hook=set_block, **options)


@triton.autotune(
    [tile_config(rows) for rows in (16, 32, 64, 128)],
    key=["rows"],
    prune_configs_by={"early_config_prune": lambda configs, *_, **__: configs[:3] + configs[4:]},
)
@triton.heuristics({"EVEN": lambda arguments: arguments["rows"] % arguments["ROWS"] == 0})
@triton.jit
def column_sums(tile, sums, rows, ROWS: tl.constexpr, EVEN: tl.constexpr):
    tl.static_assert(ROWS != 8)
    total = tl.sum(tile.load([tl.program_id(0) * ROWS, 0]).to(tl.float32), 0)
    tl.atomic_add(sums + tl.arange(0, 64), total if EVEN else total + rows)


def report(**facts):
    """What the driver got, for the test to compare with the capture."""
    launches = [vars(launch) for launch in gpu.launches]
    with open("launches.json", "w") as file:
        json.dump({"launches": launches, "maps": [vars(each) for each in gpu.maps], **facts}, file)


def memory_of(*tensors):
    storages = [each.untyped_storage() for each in tensors]
    return [[storage.data_ptr(), storage.bytes[:].hex()] for storage in storages]


def arguments():
    cache = tensor([4096], "float16", os.urandom(8192))
    other = tensor([1024], "float32", os.urandom(4096))
    tile = TensorDescriptor(cache.as_strided([1], [1], 512), [24, 40], [128, 1], [16, 64], "nan")
    before = memory_of(cache, other)
    gpu.on_launch = lambda launch: ctypes.memset(other.data_ptr(), 0, 4096)
    pair = (cache.as_strided([8], [3], 7), -5)
    mixed[(3, 2)](cache, None, 1, pair, 2**63 + 9, True, 1e39, 0.1, -0.3, tile, other)
    if gpu.maps:
        makes_a_map[(5,)](cache, 32)
    report(memory=before)


def counts():
    """The first shape is launched most, and the second takes the most time."""
    x = tensor([64], content=b"first")
    gpu.duration = lambda launch: 90_000 if launch.parameters[1] == 3 else 2_000
    gpu.on_launch = lambda launch: ctypes.memset(x.data_ptr(), 0, 256)
    for n, count in ((2, 300), (3, 10)):
        for _ in range(count):
            increment[(1,)](x, n)
    increment[(0,)](x, 4)
    for n in range(1030):
        copy[(1,)](x, x, n)
    print("the program's own output")
    sys.exit(5)


def autotuned():
    x, sums = tensor([96, 64], "float16", os.urandom(12288)), tensor([64])
    tile = TensorDescriptor.from_tensor(x, [1, 64])
    gpu.duration = lambda launch: 1_000 if launch.grid[0] == 3 else 9_000

    def grid(arguments):
        return (triton.cdiv(96, arguments["ROWS"]),)

    column_sums[grid](tile, sums, 96)
    assert tile.block_shape == [32, 64]
    for _ in range(4):
        column_sums[grid](tile, sums, 96)
    report(memory=memory_of(x, sums), keys=[list(map(str, key)) for key in column_sums.cache])


def faulty_configurations():
    tile = TensorDescriptor.from_tensor(tensor([96, 64], "float16"), [1, 64])
    sums = tensor([64])
    column_sums.configs += [tile_config(2), tile_config(4), tile_config(8), tile_config(2048)]
    key = (96, "torch.float32")
    column_sums.cache[key] = column_sums.configs[0]  # so that Triton itself tries none
    with ThreadPoolExecutor() as pool:  # as in a backward pass
        pool.submit(column_sums[(1,)], tile, sums, 96).result()


def switched_ptxas():
    from torch._inductor.runtime.compile_tasks import _set_triton_ptxas_path

    x = tensor([64])
    compiled = increment.run(x, 0, grid=(1,), warmup=True)
    _set_triton_ptxas_path()
    compiled[(1, 1, 1)](x, 0)


def changing_floats():
    for value in (1.0, 2.0, float("nan")):
        fill[(fake_gpu.Size(1),)](tensor([1]), value)


def little_room():
    """Two of these buffers fit. The last is launched often, and then displaces one."""
    with open("traffic/buffers/weights.bin", "w") as file:
        file.write("the user's")
    weights = [tensor([MIB], "uint8", bytes([n + 1])) for n in range(4)]
    out = tensor([256], "uint8")
    for n, count in enumerate((1, 3, 1, 200)):
        for _ in range(count):
            copy[(1,)](weights[n], out, n)
            folder = "traffic/buffers"
            assert sum(each.stat().st_size for each in os.scandir(folder)) <= 2.5 * MIB
    increment[(1,)](tensor([3 * MIB], "uint8"), 0)
    os.remove("traffic/buffers/weights.bin")  # which must still be there


def many_shapes():
    x = tensor([64])
    for n, count in enumerate((1, 3, 1, 200)):
        for _ in range(count):
            increment[(1,)](x, n)
    copy[(1,)](x, x, 0)


def unusual_memory():
    x, pinned = tensor([64], "int64"), tensor([64], "int64")
    gpu.host.append(range(pinned.data_ptr(), pinned.data_ptr() + 512))
    increment[(1,)](pinned, 0)
    increment[(1,)](tensor([4], "int64", x.data_ptr().to_bytes(8, "little")), 1)
    pool = tensor([64 * MIB], "int64")
    increment[(1,)](pool.as_strided([100], [2], 1002), 2)
    gpu.allocations.append(range(x.data_ptr(), x.data_ptr() + 512))
    increment[(1,)](SimpleNamespace(dtype=x.dtype, data_ptr=lambda: x.data_ptr() + 16), 3)
    increment[(1,)](x, 4, launch_cooperative_grid=True)
    busy, copy_out = tensor([64]), gpu.cuMemcpyDtoHAsync_v2
    busy_bytes = busy.untyped_storage().bytes

    def copy_while_written(_, target, source, size):
        busy_bytes[0] += 1
        copy_out(target, source, size)

    with mock.patch.object(fake_gpu.Gpu, "cuMemcpyDtoHAsync_v2", copy_while_written):
        increment[(1,)](busy, 5)
        increment[(1,)](busy, 6)
    increment[(1,)](busy, 6)


class CUDAGraph:
    def capture_begin(self):
        gpu.stream = 7
        gpu.capturing.add(7)

    def capture_end(self):
        gpu.stream = 0
        gpu.capturing.clear()

    def replay(self):
        pass


def graphs():
    """PyTorch's class is a double here, which the package must find as it does the real one."""
    with open("torch_graphs.py", "w") as file:
        file.write("from __main__ import CUDAGraph")
    for name in ("torch", "torch.cuda"):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = ["cuda"]
    os.makedirs("cuda")
    os.rename("torch_graphs.py", "cuda/graphs.py")
    __import__("torch.cuda.graphs")
    del sys.modules["torch"]
    x, graph = tensor([64]), CUDAGraph()
    increment[(1,)](x, 0)
    graph.capture_begin()
    for n in (0, 0, 1):
        increment[(1,)](x, n)
    graph.capture_end()
    for _ in range(10):
        graph.replay()
    gpu.capturing.add(0)  # a graph that is not PyTorch's
    increment[(1,)](x, 2)
    gpu.capturing.clear()


def collective():
    """The main thread's calls of the driver return only once another thread has launched."""
    x, main = tensor([64]), threading.current_thread()
    increment[(1,)](x, 0)

    def waits_once(n):
        pending = [n]

        def call(_):
            if threading.current_thread() is main and pending:
                pool.submit(increment[(1,)], x, pending.pop()).result(timeout=20)

        return call

    waits = {"cuStreamSynchronize": waits_once(2), "cuLaunchKernel": waits_once(3)}
    with ThreadPoolExecutor() as pool, mock.patch.multiple(fake_gpu.Gpu, **waits):
        increment[(1,)](x, 1)


def child():
    x = tensor([64], content=b"the same in every process")
    for _ in range(10):
        increment[(1,)](x, 0)


def children():
    for method in ("fork", "spawn"):
        process = multiprocessing.get_context(method).Process(target=child)
        process.start()
        process.join()
    subprocess.run([sys.executable, __file__, "child"], check=True, cwd="/")
    child()


def killed():
    child()
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        parts = [each for each in os.scandir("traffic/parts") if each.name.endswith(".json")]
        with open(parts[0]) as part:
            if '"count": 10,' in part.read():
                break
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)


def full_disk():
    child()
    large = tensor([MIB])
    with mock.patch("shutil.disk_usage", return_value=SimpleNamespace(free=5 * MIB)):
        increment[(1,)](large, 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))
    increment[(1,)](large, 1)
    print(len(gpu.launches), "launches")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
