"""Captures real Triton programs on the double of a GPU: capture_hooks.py TUNECTL"""

import hashlib
import importlib.util
import json
import os
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
TUNECTL = os.path.abspath(sys.argv[1])
PLAIN = "--no-configurations"
MIB = 1 << 20


class Capture(unittest.TestCase):
    maxDiff = None

    def capture(self, program, *options, status=0, notes=0, **environment):
        """Leaves the finished run, capture.json, and its kernels by name."""
        self.folder = Path(tempfile.mkdtemp(dir=".")).resolve()
        script = [HERE / program] if "." in program else [HERE / "capture_programs.py", program]
        shared = {"TMPDIR": os.getcwd(), "TRITON_CACHE_DIR": os.path.abspath("triton")}
        self.ran = subprocess.run(
            [TUNECTL, "capture", "-o", "traffic", *options, "--", sys.executable, "-B", *script],
            cwd=self.folder,
            env=shared | os.environ | environment,
            capture_output=True,
            text=True,
        )
        self.assertEqual(self.ran.returncode, status, self.ran.stderr)
        self.assertNotIn("tunectl: warning", self.ran.stderr)
        self.found = json.loads((self.folder / "traffic/capture.json").read_text())
        self.kernels = {kernel["name"]: kernel for kernel in self.found["kernels"]}
        for path in self.folder.glob("traffic/*/*"):
            content = path.read_bytes()
            content = content.partition(b"\n")[2] if path.suffix == ".ptx" else content
            self.assertEqual(hashlib.sha256(content).hexdigest()[:32], path.stem)
        self.assertEqual(len(self.found["notes"]), notes, self.found["notes"])

    def shapes(self):
        """Those of all kernels, by their last scalar."""
        every = [shape for kernel in self.found["kernels"] for shape in kernel["shapes"]]
        return {shape["scalars"][-1]: shape for shape in every}

    def content(self, buffer):
        return (self.folder / "traffic/buffers" / f"{buffer['digest']}.bin").read_bytes()

    def driver_got(self):
        return json.loads((self.folder / "launches.json").read_text())

    def assert_same_launch(self, kernel, snapshot, launch, real):
        """A launch of the capture is the one that Triton's own launcher gave the driver."""
        got, config = self.driver_got(), kernel["configs"][launch["config"]]
        storages = {bytes.fromhex(content): start for start, content in got["memory"]}
        self.assertEqual(
            (launch["grid"], [config["threads"], 1, 1], config["shared"]),
            (real["grid"], real["block"], real["shared"]),
        )
        lists = config["parameters"], launch["arguments"], real["parameters"], real["sizes"]
        for parameter, argument, value, size in zip(*lists, strict=True):
            if parameter["kind"] == "scalar":
                self.assertEqual(int(argument) % 256**size, value, parameter)
                self.assertEqual(int(parameter["type"].lstrip("bfiu")), 8 * size, parameter)
            elif parameter["kind"] == "scratch":
                self.assertEqual(bool(argument), bool(value))
            else:
                if parameter["kind"] == "map":
                    self.assertEqual(argument, argument | got["maps"][value]["facts"])
                    value = got["maps"][value]["address"]
                start = storages[self.content(snapshot["buffers"][argument["buffer"]])]
                self.assertEqual(start + argument["offset"], value, parameter)

    def test_every_kind_of_argument_is_recorded_as_the_driver_gets_it(self):
        for capability in ("80", "90"):
            self.capture("arguments", PLAIN, CAPABILITY=capability)
            kernel = self.kernels["mixed"]
            snapshot = kernel["shapes"][0]["snapshot"]
            real = self.driver_got()["launches"][0]
            self.assert_same_launch(kernel, snapshot, snapshot["launches"][0], real)
            self.assertEqual([buffer["type"] for buffer in snapshot["buffers"]], ["f16", "f32"])
            self.assertTrue(kernel["arch"].startswith(f"sm_{capability}"))
        launch = self.kernels["makes_a_map"]["shapes"][0]["snapshot"]["launches"][0]
        self.assertEqual(launch["arguments"][-2:], [{"bytes": 5 * 128}, None])

    def test_launches_are_counted_and_timed_and_the_program_is_unchanged(self):
        self.capture("counts", PLAIN, status=5)
        self.assertEqual(self.ran.stdout, "the program's own output\n")
        slow, frequent = self.kernels["increment"]["shapes"]
        self.assertEqual((slow["scalars"], slow["count"], slow["time_ns"]), ([3], 10, 90_000))
        self.assertEqual((frequent["count"], frequent["time_ns"]), (300, 2_000))
        self.assertTrue(self.content(frequent["snapshot"]["buffers"][0]).startswith(b"first"))
        copy = self.kernels["copy"]
        self.assertEqual((len(copy["shapes"]), copy["other_launches"]), (1024, 6))
        self.assertEqual(len(list(self.folder.glob("traffic/buffers/*"))), 2)
        self.assertNotIn(str(HERE), next(self.folder.glob("traffic/ptx/*")).read_text())

    def test_declared_configurations_are_launched_as_the_autotuner_tried_them(self):
        self.capture("autotuned")
        kernel, got = self.kernels["column_sums"], self.driver_got()
        (shape,) = kernel["shapes"]
        self.assertEqual((shape["count"], shape["keys"]), (5, [", ".join(got["keys"][0])]))
        self.assertEqual(self.ran.stdout.count("a hook ran"), len(got["launches"]))
        configs = [kernel["configs"][each["config"]] for each in shape["snapshot"]["launches"]]
        self.assertEqual(
            [(c["settings"]["ROWS"], c["settings"]["num_warps"], c["declared"]) for c in configs],
            [(32, 4, True), (16, 4, True), (64, 4, True), (32, 2, False), (32, 8, False)],
        )
        for launch, tried in zip(shape["snapshot"]["launches"], (1, 0, 2), strict=False):
            self.assert_same_launch(kernel, shape["snapshot"], launch, got["launches"][tried])
        lint = [TUNECTL, "lint", self.folder / "traffic/objective.yaml"]
        self.assertIn("5 candidates", subprocess.check_output(lint, text=True))

    def test_a_configuration_that_fails_or_aborts_does_not_harm_the_program(self):
        self.capture("faulty_configurations")
        snapshot = self.kernels["column_sums"]["shapes"][0]["snapshot"]
        reasons = {each["settings"]["ROWS"]: each["reason"] for each in snapshot["refused"]}
        self.assertEqual(sorted(reasons), [2, 4, 8, 2048])
        self.assertIn("crashed", reasons[2])
        self.assertIn("no CUDA here", reasons[4])
        self.assertIn("CompileTimeAssertionFailure", reasons[8])
        self.assertIn("more shared memory", reasons[2048])
        self.assertEqual(len(snapshot["launches"]), 5)
        self.assertEqual(self.ran.stdout, "a hook ran\n")

    @unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
    def test_a_kernel_keeps_its_ptxas_when_inductor_has_switched_to_another(self):
        self.capture("switched_ptxas")
        kernel = self.kernels["increment"]
        self.assertIn("triton/backends", kernel["ptxas_path"])
        self.assertEqual(len(kernel["configs"]), 3)
        texts = [path.read_text() for path in self.folder.glob("traffic/ptx/*")]
        self.assertEqual(len({text.partition("\n")[0] for text in texts}), 1)

    def test_floats_and_tensors_in_a_grid_do_not_make_shapes(self):
        self.capture("changing_floats", PLAIN)
        (shape,) = self.kernels["fill"]["shapes"]
        self.assertEqual((shape["scalars"], shape["count"]), ([0x3F800000], 3))

    def test_the_cap_holds_at_all_times_and_heavy_shapes_displace_light_ones(self):
        self.capture("little_room", PLAIN, "--max-bytes=2.5MiB")
        shapes = {shape["scalars"][0]: shape for shape in self.kernels["copy"]["shapes"]}
        self.assertEqual([n for n in range(4) if shapes[n]["snapshot"]], [1, 3])
        self.assertEqual(self.content(shapes[3]["snapshot"]["buffers"][0]), b"\4" * MIB)
        self.assertRegex(self.ran.stderr, "2 shapes of copy .*: --max-bytes left no room")
        self.assertRegex(self.ran.stderr, "1 shape of increment .* larger than --max-bytes")

    def test_kernels_and_shapes_can_be_limited(self):
        self.capture("many_shapes", PLAIN, "--max-shapes=2", "--kernel=inc*", "--kernel=other")
        self.assertEqual([n for n in range(4) if self.shapes()[n]["snapshot"]], [1, 3])
        self.assertEqual((list(self.kernels), self.found["unselected"]), (["increment"], ["copy"]))

    def test_memory_that_cannot_be_replayed_is_left_out_and_a_pool_is_cut(self):
        self.capture("unusual_memory", PLAIN)
        shapes = self.shapes()
        self.assertIn("not in the GPU's memory", shapes[0]["left_out"])
        self.assertIn("holds addresses", shapes[1]["left_out"])
        for n, size, offset in ((2, 80 + 199 * 8, 80), (3, 512, 16)):
            snapshot = shapes[n]["snapshot"]
            self.assertEqual(snapshot["buffers"][0]["bytes"], size)
            self.assertEqual(snapshot["launches"][0]["arguments"][0]["offset"], offset)
        self.assertIn("cooperative", shapes[4]["left_out"])
        self.assertIn("changed its buffers", shapes[5]["left_out"])
        self.assertTrue(shapes[6]["snapshot"])

    def test_replays_of_graphs_count_and_recording_is_not_disturbed(self):
        self.capture("graphs", PLAIN)
        shapes = self.shapes()
        self.assertEqual([shapes[n]["count"] for n in range(3)], [21, 10, 1])
        self.assertTrue(shapes[0]["snapshot"])
        self.assertIn("2 shapes of increment: it was launched only inside a CUDA", self.ran.stderr)

    def test_a_thread_that_waits_for_its_gpu_does_not_stop_the_others(self):
        self.capture("collective", PLAIN)
        self.assertEqual([bool(each["snapshot"]) for each in self.shapes().values()], [True] * 4)

    def test_children_of_every_kind_are_captured_and_share_their_buffers(self):
        self.capture("children", PLAIN)
        self.assertEqual(self.shapes()[0]["count"], 40)
        self.assertEqual(
            [each["function"] for each in self.found["kernels"]], ["__main__.increment"]
        )
        self.assertEqual(len(list(self.folder.glob("traffic/buffers/*"))), 1)

    def test_a_killed_program_leaves_a_capture_that_says_so(self):
        self.capture("killed", PLAIN, status=-9, notes=1)
        self.assertEqual(self.shapes()[0]["count"], 10)
        self.assertTrue(self.shapes()[0]["snapshot"])
        self.assertIn("A process was killed", self.ran.stderr)

    def test_a_snapshot_that_cannot_be_written_leaves_no_file_and_the_program_goes_on(self):
        self.capture("full_disk", PLAIN)
        self.assertEqual(self.ran.stdout, "12 launches\n")
        self.assertEqual(self.shapes()[2]["left_out"], "the disk is full")
        self.assertIn("its snapshot could not be written: File too large", self.ran.stderr)
        self.assertEqual(len(list(self.folder.glob("traffic/buffers/*"))), 1)

    @unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
    def test_inductors_kernels_are_captured_without_its_trials(self):
        self.capture("capture_inductor.py")
        static = json.loads((self.folder / "static.json").read_text())
        self.assertEqual(static, [True] * 2 + [False] * 5 + [True] * 3)
        (kernel,) = self.found["kernels"]
        (shape,) = kernel["shapes"]
        self.assertEqual((kernel["origin"], shape["count"]), ("inductor", 5))
        self.assertEqual(
            self.content(shape["snapshot"]["buffers"][0]).hex()[-8192:], self.ran.stdout
        )
        self.assertIn("torch/bin/ptxas", kernel["ptxas_path"])
        lint = [TUNECTL, "lint", self.folder / "traffic/objective.yaml"]
        self.assertIn(f"compiler ptxas {kernel['ptxas']}", subprocess.check_output(lint, text=True))
        settings = [config["settings"] for config in kernel["configs"]]
        self.assertEqual(
            [(each["XBLOCK"], each["num_warps"]) for each in settings],
            [(256, 4), (256, 2), (256, 8)],
        )

    @unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
    def test_inductors_launcher_and_cache_do_not_change_the_capture(self):
        found = []
        for environment in ({"TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0"}, {}, {"WARM": "1"}):
            self.capture("capture_inductor.py", **environment)
            (kernel,) = self.found["kernels"]
            found.append(kernel)
            self.assertEqual(kernel, found[0])

    @unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
    def test_a_static_kernel_that_tritons_cache_has_lost_still_runs(self):
        own = os.path.abspath("bare")
        self.capture("capture_inductor.py", PLAIN, notes=1, BARE="1", TRITON_CACHE_DIR=own)
        self.assertIn("left out: it is no longer in Triton's cache", self.ran.stderr)
        self.assertTrue(json.loads((self.folder / "static.json").read_text())[-1])


class Buffers(unittest.TestCase):
    def test_merging_keeps_every_byte_once_and_joins_only_what_overlaps(self):
        sys.path.append(str(HERE.parents[1] / "python"))
        memory = importlib.import_module("tunectl.capture.memory")
        draw = random.Random(0)
        for _ in range(500):
            starts = [draw.randrange(60) for _ in range(draw.randrange(8))]
            spans = [range(start, start + draw.randint(1, 15)) for start in starts]
            pieces = [memory.Buffer(span, draw.choice(["f16", "i32"])) for span in spans]
            merged = memory.merge(pieces)
            kept = [address for buffer in merged for address in buffer.addresses]
            self.assertEqual(kept, sorted({address for span in spans for address in span}))
            for buffer in merged:
                own = [piece for piece in pieces if piece.addresses.start in buffer.addresses]
                inner = {address for piece in own for address in piece.addresses[1:]}
                self.assertEqual(inner, set(buffer.addresses[1:]))
                types = {piece.type for piece in own}
                self.assertEqual(buffer.type, "u8" if len(types) > 1 else types.pop())


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
