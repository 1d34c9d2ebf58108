"""Takes real Triton programs from a capture to an overlay, on doubles of the GPU.

Usage: overlay_hooks.py BUILD, in an empty folder.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from types import SimpleNamespace

HERE = Path(__file__).resolve().parent
BUILD = Path(sys.argv[1]).resolve()
ROOT = Path.cwd()
PYTHON = [sys.executable, "-B"]
MOST_SHARED, CARVEOUT = "8", "9"  # the driver's numbers for those attributes


class Case(unittest.TestCase):
    maxDiff = None

    @classmethod
    def call(cls, *words, status=0, **environment):
        path = os.pathsep.join([str(HERE), os.environ.get("PYTHONPATH", "")])
        shared = {"TMPDIR": str(ROOT), "TRITON_CACHE_DIR": str(ROOT / "triton"), "PYTHONPATH": path}
        shared["TRITON_DEFAULT_FP_FUSION"] = "1"  # or Triton 3.9 warns
        done = subprocess.run(
            words, env=os.environ | shared | environment, capture_output=True, text=True
        )
        assert done.returncode == status, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    @classmethod
    def tunectl(cls, *words, **options):
        return cls.call(BUILD / "tunectl", *words, **options)

    @classmethod
    def tune(cls, program, *arguments, favoured, passes, **environment):
        """Leaves the overlay in a folder of the class's own, with no snapshots beside it."""
        cls.folder = ROOT / cls.__name__
        cls.folder.mkdir()
        os.chdir(cls.folder)
        shutil.copy(HERE / program, "program.py")
        cls.tunectl("capture", "-otraffic", "--", *PYTHON, "program.py", *arguments, **environment)
        with open("traffic/objective.yaml", "a") as objective:
            objective.write(f"passes: {passes}\ndependent_launch: {'launch=' in favoured}\n")
        search = ["search", "traffic/objective.yaml", "-o", "controls.json", "--trials", "80"]
        search += ["--cache", "cache.db"]  # another class may favour others on the same launch
        cls.call(BUILD / "tests/tunectl-double", *search, FAVOURED=favoured)
        shutil.rmtree("traffic/buffers")
        cls.tunectl("apply", "controls.json", "-o", "overlay")

    def setUp(self):
        os.chdir(shutil.copytree(self.folder, ROOT / self.id()))

    def parse(self, done):
        self.errors = done.stderr
        lines = [line for line in done.stdout.splitlines() if line.startswith('{"entry"')]
        self.launches = [SimpleNamespace(**json.loads(line)) for line in lines]
        for launch in self.launches:
            launch.tuned = Path(f"overlay/{launch.cubin[:32]}.cubin").exists()

    def run_program(self, *arguments, options=(), **environment):
        """Leaves the launches, and the counts by kernel, result and the reason's first words."""
        words = ["run", "overlay", "--json", *options, "--", *PYTHON, "program.py", *arguments]
        done = self.tunectl(*words, **environment)
        self.parse(done)
        rows = json.loads(done.stdout[done.stdout.rindex('{\n\t"hits"') :])["kernels"]
        self.counts = {
            (row["kernel"], row["result"], " ".join(row["reason"].split()[:2])): row["launches"]
            for row in rows
        }

    def run_alone(self, *arguments, **environment):
        """With the package importable, as after pip has installed it."""
        path = os.pathsep.join(
            [str(HERE), str(HERE.parents[1] / "python"), os.environ.get("PYTHONPATH", "")]
        )
        self.parse(self.call(*PYTHON, "program.py", *arguments, PYTHONPATH=path, **environment))

    def summary(self):
        return [(each.entry, each.grid[0], each.block[0], each.tuned) for each in self.launches]

    def check(self, *arguments, status, options=(), **environment):
        words = ["capture", "-o", "new", *options, "--", *PYTHON, "program.py", *arguments]
        self.tunectl(*words, **environment)
        done = self.tunectl(
            "check", "controls.json", "--objective=new/objective.yaml", status=status
        )
        shutil.rmtree("new")
        return done.stdout

    def edit(self, old, new):
        text = Path("program.py").read_text()
        self.assertIn(old, text)
        Path("program.py").write_text(text.replace(old, new))


SHIFTS = [("shift", 4, 256, True)] * 3
SCALES = [("scale", 8, 128, True), ("scale", 8, 128, True), ("scale", 8, 128, True)]
TILES = [("tiles", 4, 128, True)]
ORIGINAL_SHIFTS = [("shift", 4, 128, False)] * 3


class Triton(Case):
    @classmethod
    def setUpClass(cls):
        winners = ["shift+num_warps=8", "shift+pass.constant", "ROWS=32", "tiles+pass.carveout"]
        winners += ["grid=32+BLOCK=512", "grid=16+BLOCK=256", "shift+dependent_launch=exit"]
        favoured = " ".join(winners)
        cls.tune("overlay_program.py", "usual", favoured=favoured, passes="[constant, carveout]")

    def test_each_launch_gets_its_winner_and_nothing_is_autotuned(self):
        self.run_program("usual", options=["--strict"])
        self.assertEqual(self.summary(), SHIFTS + SCALES + TILES)
        shift, large, small, again, tiles = self.launches[2:]
        self.assertEqual(shift.parameters[1:3], [1008, 0x3FC00000])
        self.assertEqual([shift.dependent, tiles.dependent], [True, False])
        self.assertIn(CARVEOUT, tiles.attributes)
        self.assertEqual(tiles.attributes[MOST_SHARED], tiles.shared)
        self.assertTrue(large.cubin == again.cubin != small.cubin)  # though their key is the same
        self.assertEqual(tiles.box, [32, 32])
        self.assertEqual(tiles.zeroed, [3])  # once, as after Triton's own tuning
        self.assertEqual(self.errors, "")
        hits = {"shift": 3, "scale": 3, "tiles": 1}
        self.assertEqual(self.counts, {(name, "hit", "ran tuned"): n for name, n in hits.items()})

    def test_calls_that_go_past_the_autotuner_get_the_same(self):
        self.run_program("usual", "usual", options=["--strict"])
        self.assertEqual(self.summary(), (SHIFTS + SCALES + TILES) * 2)
        cubins = [each.cubin for each in self.launches]
        self.assertEqual(cubins[:7], cubins[7:])
        self.assertEqual((self.launches[-1].box, self.errors), ([32, 32], ""))

    def test_a_launch_that_has_become_cooperative_is_left_alone(self):
        self.edit("1008, 2.5)", "1008, 2.5, launch_cooperative_grid=True)")
        self.run_program("other_float")
        self.assertEqual(self.summary(), ORIGINAL_SHIFTS[:1])
        self.assertEqual(self.counts, {("shift", "untuned", "was captured,"): 1})

    def test_a_capture_under_run_counts_each_launch_once(self):
        inner = [BUILD / "tunectl", "capture", "-onew", "--max-bytes=0", "--", *PYTHON]
        self.tunectl("run", "overlay", "--", *inner, "program.py", "other_float")
        (kernel,) = json.loads(Path("new/capture.json").read_text())["kernels"]
        self.assertEqual([shape["count"] for shape in kernel["shapes"]], [1])

    def test_an_old_driver_gets_an_ordinary_launch(self):
        self.run_program("other_float", DRIVER_VERSION="12020")
        self.assertEqual([(each.tuned, each.dependent) for each in self.launches], [(True, False)])

    def test_other_integers_get_the_original_and_other_floats_do_not_matter(self):
        self.run_program("other_float", "other_shapes", options=["--strict"], status=3)
        missed = [("shift", 4, 128, False), ("shift", 3, 128, False), ("tiles", 2, 128, False)]
        self.assertEqual(self.summary(), SHIFTS[:1] + missed)
        self.assertEqual([each.dependent for each in self.launches], [True, False, False, False])
        self.assertEqual(self.counts["shift", "miss", "another grid"], 2)
        self.assertIn("--strict: launches missed the overlay", self.errors)

    def test_another_key_is_autotuned_and_its_trials_are_not_counted(self):
        self.run_program("other_key")
        self.assertEqual([each.grid[0] for each in self.launches], [4, 2, 1, 4])
        self.assertEqual([(key[1], n) for key, n in self.counts.items()], [("miss", 1)])

    def test_a_performance_model_does_not_overrule_a_winner(self):
        self.run_program("with_a_model", "usual", options=["--strict"])
        self.assertEqual(self.summary(), SHIFTS + SCALES + TILES)

    def test_a_grid_may_hold_tensors(self):
        self.run_program("tensor_grids")
        self.assertEqual(self.summary(), [SHIFTS[0], ("shift", 3, 128, False)])
        self.assertEqual(list(self.counts.values()), [1, 1])

    def test_a_graph_records_the_winner(self):
        self.run_program("in_a_graph")
        self.assertEqual(self.summary(), SHIFTS)
        self.assertEqual({each.stream for each in self.launches}, {7})

    def test_an_edited_kernel_runs_as_edited_and_fails_check(self):
        self.edit("columns) * BY", "columns) + BY")
        self.run_program("usual")
        scales = [each for each in self.summary() if each[0] == "scale"]
        self.assertEqual([grid for _, grid, _, _ in scales], [32, 16, 8, 32, 16, 32])
        self.assertFalse(any(tuned for *_, tuned in scales))
        self.assertEqual(self.counts["scale", "miss", "other code"], 3)
        said = self.check("usual", status=3, options=["--max-bytes=0"])
        self.assertIn("the code of scale has changed", said)
        self.assertNotIn("shift", said)

    def test_a_comment_and_another_folder_change_nothing(self):
        self.edit("import json\n", "# A comment\n\n\nimport json\n")
        self.run_program("usual", options=["--strict"])
        self.assertEqual(self.summary(), SHIFTS + SCALES + TILES)
        self.assertIn("is fresh", self.check("usual", status=0, SLOPE="100"))

    def test_an_autotuners_other_choice_passes_check_without_snapshots(self):
        self.edit("import json\n", "# A comment\nimport json\n")
        self.edit("= indices(BLOCK)\n", "= indices(BLOCK)  # and another\n")
        said = self.check("usual", status=0, options=["--max-bytes=0"], SLOPE="100")
        self.assertIn("is fresh", said)

    def test_an_edit_of_a_callee_or_a_global_does_not_pass_for_another_choice(self):
        for old, new in (("constexpr(0)", "constexpr(16)"), ("BLOCK + tl.ar", "BLOCK - tl.ar")):
            shutil.copy(self.folder / "program.py", ".")
            self.edit(old, new)
            said = self.check("usual", status=3, options=["--max-bytes=0"], SLOPE="100")
            self.assertIn("the code of scale has changed", said)

    def test_a_configuration_that_is_no_longer_declared_fails_check_without_snapshots(self):
        self.edit("(128, 256, 512)", "(64, 1024)")
        said = self.check("usual", status=3, options=["--max-bytes=0"])
        self.assertIn("the code of scale has changed", said)

    def test_a_later_run_without_the_overlay_is_untouched(self):
        fresh = {"TRITON_CACHE_DIR": os.path.abspath("cache"), "TRITON_CACHE_AUTOTUNING": "1"}
        self.run_program("usual", **fresh)
        self.run_alone("usual", **fresh)
        after = [(each.cubin, each.grid, each.block) for each in self.launches]
        shutil.rmtree("cache")
        self.run_alone("usual", **fresh)
        self.assertEqual(after, [(each.cubin, each.grid, each.block) for each in self.launches])

    def test_another_gpu_gets_one_warning_and_the_originals(self):
        self.run_program("shifts", "other_key", GPU="NVIDIA H200")
        self.assertFalse(any(each.tuned for each in self.launches))
        self.assertEqual(self.errors.count("tuned on NVIDIA H100, so on NVIDIA H200"), 1)
        self.assertEqual(self.counts["shift", "miss", "another GPU"], 3)

    def test_a_truncated_cubin_is_never_loaded(self):
        for cubin in Path("overlay").glob("*.cubin"):
            os.truncate(cubin, cubin.stat().st_size - 1)
        self.run_program("shifts", options=["--strict"], status=3)
        self.assertEqual(self.summary(), ORIGINAL_SHIFTS)
        self.assertIn(".cubin is truncated or damaged; run `tunectl apply` again", self.errors)

    def test_a_truncated_index_costs_only_a_warning(self):
        os.truncate("overlay/overlay.json", 300)
        self.run_program("shifts")
        self.assertEqual(self.summary(), ORIGINAL_SHIFTS)
        self.assertRegex(self.errors, r"overlay.json:\d+: is truncated or damaged")
        self.assertEqual(self.counts, {("shift", "miss", "the overlay"): 3})

    def test_children_and_killed_processes_are_counted(self):
        self.run_program("in_a_child", "shifts", "die", status=-9)
        self.assertEqual(self.counts, {("shift", "hit", "ran tuned"): 6})

    def test_install_serves_the_process_and_its_children(self):
        self.run_alone("shifts", "install", "in_a_child", "shifts", "print_counts")
        self.assertEqual(self.summary(), SHIFTS + ORIGINAL_SHIFTS + SHIFTS)
        self.assertEqual(self.errors, "('shift', 'hit', 'ran tuned code', 3)\n")

    def test_a_strict_install_raises_at_a_miss(self):
        self.run_alone("install", "usual", "other_shapes", status=1, STRICT="1")
        self.assertIn("OverlayError: shift missed the overlay: another grid", self.errors)

    def test_a_capture_sees_the_originals_despite_install(self):
        self.assertIn("is fresh", self.check("install", "usual", status=0))


class OneKey(Case):
    @classmethod
    def setUpClass(cls):
        cls.tune("overlay_program.py", "two_constants", favoured="BLOCK=512", passes="false")

    def test_a_constexpr_outside_the_key_can_choose_another_pin(self):
        index = json.loads(Path("overlay/overlay.json").read_text())
        (kernel,) = json.loads(Path("traffic/capture.json").read_text())["kernels"][1:]
        config = next(each for each in kernel["configs"] if each["settings"]["BLOCK"] == 256)
        index["parts"][0]["pins"][1] |= {"settings": config["settings"], "ptx": config["ptx"]}
        Path("overlay/overlay.json").write_text(json.dumps(index))
        self.run_program("two_constants")
        self.assertEqual([each.grid[0] for each in self.launches], [8, 16, 8])


class GridSettings(Case):
    @classmethod
    def setUpClass(cls):
        cls.tune("overlay_program.py", "waves", favoured="", passes="false")

    def test_each_key_is_pinned_to_its_own_shapes_settings(self):
        self.run_program("waves", options=["--strict"], LIKED="2048")
        self.assertEqual([each.grid[0] for each in self.launches], [8, 16, 8, 16])

    def test_each_shape_is_offered_the_others_settings_and_can_be_pinned_to_them(self):
        search = ["search", "new/objective.yaml", "-o", "new.json", "--trials", "40"]
        self.tunectl("capture", "-onew", "--", *PYTHON, "program.py", "waves")
        self.call(BUILD / "tests/tunectl-double", *search, FAVOURED="WAVES=1")
        self.tunectl("apply", "new.json", "-o", "overlay")
        self.run_program("waves", options=["--strict"])
        self.assertEqual([each.grid[0] for each in self.launches], [8] * 4)

    def test_another_choice_passes_check_without_snapshots(self):
        said = self.check("waves", status=0, options=["--max-bytes=0"], LIKED="2048")
        self.assertIn("is fresh", said)


class SamePtx(Case):
    @classmethod
    def setUpClass(cls):
        cls.tune("overlay_program.py", "aligned", favoured="num_warps=2", passes="false")

    def test_code_that_assumes_alignment_is_not_run_on_a_misaligned_pointer(self):
        self.run_program("aligned", "misaligned")
        self.assertEqual(self.summary(), [("double", 8, 64, True), ("double", 8, 128, False)])


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class Inductor(Case):
    NAME = "triton_poi_fused_add"

    @classmethod
    def setUpClass(cls):
        cls.tune("overlay_inductor.py", favoured="num_warps=8", passes="false", LIKED="2")

    def test_what_coordinate_descent_found_is_pinned_and_gets_its_winner(self):
        for static in (True, False):
            switch = {"TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": str(int(static))}
            self.run_program(LIKED="16", LAST="2047", **switch)
            tuned, missed = (self.NAME, 2, 256, True), (f"{self.NAME}_0", 2, 128, False)
            self.assertEqual(self.summary(), [tuned, tuned, missed])
            last = self.launches[-1]
            self.assertEqual(hasattr(last, "static"), static)
            self.assertEqual((last.saved, last.kept), ([], [{"XBLOCK": 128}, {"XBLOCK": 256}]))
            self.assertEqual(sorted(self.counts.values()), [1, 2])
            self.assertEqual(self.errors, "")

    def test_an_edited_kernel_is_tuned_by_inductor(self):
        self.edit("xnumel) + 1", "xnumel) + 2")
        self.run_program(LIKED="16")
        self.assertEqual(self.summary()[-1], (f"{self.NAME}_0", 16, 128, False))
        self.assertEqual(self.counts, {(self.NAME, "miss", "other code"): 3})
        self.assertIn(f"the code of {self.NAME} has changed", self.check(status=3, LIKED="16"))

    def test_a_kernel_with_another_number_is_pinned_and_fresh(self):
        self.edit("fused_add_0", "fused_add_12")
        for static in "10":
            switch = {"TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": static}
            self.run_program(LIKED="16", options=["--strict"], **switch)
            self.assertEqual(self.summary(), [(self.NAME, 2, 256, True)] * 3)
        for liked in ("2", "16"):
            self.assertIn("is fresh", self.check(status=0, LIKED=liked))

    def test_a_kernel_that_was_compiled_for_another_size_is_still_pinned(self):
        self.run_program(LIKED="16", HINT="4096", options=["--strict"])
        self.assertEqual(self.summary(), [(self.NAME, 2, 256, True)] * 3)

    def test_a_capture_selects_a_kernel_with_or_without_its_number(self):
        for name in (self.NAME, f"{self.NAME}_5", f"{self.NAME}_*"):
            options = ["--max-bytes=0", f"--kernel={name}"]
            self.assertIn("is fresh", self.check(status=0, options=options, LIKED="2"))

    def test_a_pin_outside_the_kernels_limits_is_not_compiled(self):
        for limit in ({"HINT": "512"}, {"LEAST": "2048"}):
            self.run_program(LIKED="16", **limit)
            self.assertEqual(self.counts, {(self.NAME, "miss", "other code"): 3})
            self.assertEqual(self.errors, "")

    def test_another_choice_of_inductors_passes_check(self):
        self.assertIn("is fresh", self.check(status=0, LIKED="16"))


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class InductorsTwins(Case):
    CAPTURED = "1:512 2:1024 3:2048 4:2048"

    @classmethod
    def setUpClass(cls):
        cls.tune("overlay_inductor.py", favoured="num_warps=2", passes="false", TWINS=cls.CAPTURED)

    def test_each_keeps_its_own_tiles_with_another_number_or_another_hint(self):
        for twins in (self.CAPTURED, "7:512 8:1024 3:2048 4:2048", "1:1024 2:2048 3:4096 4:4096"):
            self.run_program(TWINS=twins, ALL_LIKED="1", options=["--strict"])
            launches = [each[1:] for each in self.summary()]
            self.assertEqual(launches, [(grid, 64, True) for grid in (4, 4, 8, 12)])
            self.assertEqual((self.launches[-1].saved, self.errors), ([], ""))
        self.assertIn("is fresh", self.check(status=0, TWINS="7:512 8:1024", ALL_LIKED="1"))


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class InductorsDependent(Case):
    @classmethod
    def setUpClass(cls):
        favoured = "num_warps=4 launch=early"
        cls.tune("overlay_inductor.py", favoured=favoured, passes="false", LIKED="2")

    def test_only_a_hit_leaves_the_static_launcher_and_starts_early(self):
        self.run_program(LIKED="2", LAST="2047")
        _, hit, miss = self.launches
        self.assertEqual((hit.tuned, hit.dependent, hit.parameters[1:]), (True, True, [2048, 0, 0]))
        self.assertEqual((hit.grid, hit.block), ([2, 1, 1], [128, 1, 1]))
        self.assertEqual((miss.tuned, miss.static), (False, True))
        self.assertEqual(self.errors, "")


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class InductorsCallers(Case):
    @classmethod
    def setUpClass(cls):
        program = {"LIKED": "2", "SIZE": "128", "WAVES": "1"}
        cls.tune("overlay_inductor.py", favoured="num_warps=2", passes="false", **program)

    def test_of_configurations_with_one_code_the_captured_one_is_pinned(self):
        self.run_program(LIKED="1", SIZE="128", WAVES="1", options=["--strict"])
        self.assertEqual([each.grid[0] for each in self.launches], [16, 16, 2])

    def test_the_static_launcher_gets_no_code_that_assumes_more_than_its_kernel(self):
        static = {"TORCHINDUCTOR_STATIC_LAUNCH_USER_DEFINED_TRITON_KERNELS": "1", "LIKED": "1"}
        self.run_program(SIZE="128", **static)
        self.assertEqual([(each.static, each.tuned) for each in self.launches], [(True, True)] * 2)
        self.run_program(SIZE="128", MISALIGNED="1", **static)
        self.assertEqual([each.tuned for each in self.launches], [False, False])

    def test_a_setting_that_the_caller_depends_on_is_never_replaced(self):
        self.run_program(LIKED="1", SIZE="256")
        self.assertEqual({key[1:] for key in self.counts}, {("miss", "other code")})
        self.assertEqual([each.grid[0] for each in self.launches], [8, 8])
        self.assertEqual(self.errors, "")


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
