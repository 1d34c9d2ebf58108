"""Seeded properties of a kernel's identity, and of reading an overlay. Needs no Triton."""

import json
import random
import re
import sys
import unittest
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.insert(0, str(ROOT / "python"))

from tunectl import OverlayError  # noqa: E402
from tunectl.identity import kernel_digest, kernel_name, ptx_text, tuning_key  # noqa: E402
from tunectl.overlay import folder  # noqa: E402

PTX = (ROOT / "tests/data/triton/attention.ptx").read_text()
ASSERTION = """
.global .align 1 .b8 assertFile_0[{size}] = {{{path}}};
{{ // callseq 0, 0
st.param.b32 [param2], {line};
call.uni {callee}, (param0, param1, param2, param3, param4);
}}
"""
IR = """
tt.func @k(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x"(#loc)), %y: !tt.ptr<f32>) {
  %i = tt.load %y {tt.contiguity = dense<4> : tensor<1xi32>} loc("/a/k.py":3:0)
"""
LAUNCH = {
    "kernel": "k",
    "ptx": "a",
    "grid": [4, 1, 1],
    "scalars": [1, str(2**60)],
    "searched": True,
}
VARIANT = {"cubin": "c.cubin", "entry": "k", "warps": 4, "shared": 0, "carveout": 50}
VARIANT["dependent"] = False
PIN = {"function": "k", "settings": {"B": 64}, "ptx": "a", "key": "1", "arguments": {"2": 1}}
PART = {"gpu": "G", "unselected": ["u"], "launches": [LAUNCH | {"variant": VARIANT}], "pins": [PIN]}
INDEX = json.dumps({"overlay": 2, "parts": [PART]}, indent=2)


def assertion(path, line, callee="__assertfail"):
    numbers = ", ".join(map(str, path))
    return ASSERTION.format(size=len(path) + 1, path=numbers, line=line, callee=callee)


def ptx_digest(ptx, **stages):
    return kernel_digest({"ptx": ptx, **stages})


def read(content):
    Path("overlay.json").write_bytes(content)
    return folder.read(Path())


class Identity(unittest.TestCase):
    def test_line_information_does_not_count(self):
        chance = random.Random(1)
        extras = ["\t.loc\t1 {} 0 // a.py", "$L__tmp{}:", '\t.file\t1 "/x//{}.py"', "// {}", " "]
        for _ in range(20):
            lines = PTX.split("\n")
            for _ in range(30):
                extra = chance.choice(extras).format(chance.randrange(999))
                lines.insert(chance.randrange(len(lines)), extra)
            lines.append(f".section .debug_info\n{{\n.b8 {chance.randrange(256)}\n}}")
            self.assertEqual(ptx_digest("\n".join(lines)), ptx_digest(PTX))

    def test_every_line_of_code_counts(self):
        lines = ptx_text(PTX).splitlines()
        self.assertEqual(ptx_text(ptx_text(PTX)), ptx_text(PTX))
        self.assertEqual(ptx_text(PTX).count(";"), PTX.count(";"))
        for i in random.Random(2).sample(range(1, len(lines)), 30):
            self.assertNotEqual(ptx_digest("\n".join(lines[:i] + lines[i + 1 :])), ptx_digest(PTX))

    def test_the_version_of_ptx_does_not_count(self):
        first, rest = ptx_text(PTX).split("\n", 1)
        self.assertRegex(first, r"^\.version 8")
        self.assertEqual(ptx_digest(f".version 9.0\n{rest}"), ptx_digest(PTX))

    def test_assumptions_count_but_not_the_names_and_places_around_them(self):
        hint = " {tt.divisibility = 16 : i32}"
        moved = IR.replace(hint, "").replace("<f32>)", f"<f32>{hint})")
        others = [IR, IR.replace(hint, ""), moved, IR.replace("<4>", "<2>"), ""]
        self.assertEqual(len({ptx_digest(PTX, ttir=each) for each in others}), len(others))
        renamed = IR.replace("%y", "%other").replace('/a/k.py":3', '/100%/k.py":41')
        self.assertEqual(ptx_digest(PTX, ttir=renamed), ptx_digest(PTX, ttir=IR))

    def test_inductors_number_does_not_count_but_any_other_name_does(self):
        chance, entry = random.Random(4), re.search(r"\.entry (\w+)", PTX)[1]
        for stem in ("triton_poi_fused_exp2", "triton_tem_fused__to_copy_mm", "triton_red_"):
            expected = ptx_text(PTX).replace(entry, stem)
            for _ in range(5):
                name = f"{stem}_{chance.randrange(10 ** chance.randint(1, 4))}"
                self.assertEqual((kernel_name(name), kernel_name(stem)), (stem, stem))
                self.assertEqual(ptx_text(PTX.replace(entry, name)), expected)
        for name in ("matmul_2", "triton_add_2", "my_triton_poi_fused_2", "triton_"):
            self.assertEqual(ptx_text(PTX.replace(entry, name)), ptx_text(PTX).replace(entry, name))

    def test_a_tensor_in_a_key_is_not_read(self):
        self.assertEqual(tuning_key([64, SimpleNamespace(data_ptr=None)]), "64, tensor")

    def test_an_assertions_place_does_not_count_but_other_calls_do(self):
        self.assertEqual(ptx_text(assertion(b"/a.py", 3)), ptx_text(assertion(b"/tmp/b.py", 41)))
        self.assertNotEqual(ptx_text(assertion(b"a", 3, "f")), ptx_text(assertion(b"a", 4, "f")))


class Index(unittest.TestCase):
    def test_it_reads_the_same_however_it_was_saved(self):
        tuning = read(INDEX.encode())["G"]
        (rule,) = tuning.rules["k"]["a"]
        self.assertEqual((rule.scalars, rule.variant.carveout), ((1, 2**60), 50))
        self.assertEqual(tuning.pins["k"]["1"][0].arguments, {2: 1})
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertEqual(read(INDEX.replace("\n", "\r\n").encode(encoding))["G"], tuning)

    def test_every_truncation_is_refused(self):
        for size in range(len(INDEX)):
            with self.assertRaisesRegex(OverlayError, "overlay.json.*damaged.*tunectl apply"):
                read(INDEX[:size].encode())

    def test_damage_raises_nothing_else(self):
        chance, refused = random.Random(3), 0
        for _ in range(1000):
            content = bytearray(INDEX.encode())
            content[chance.randrange(len(content))] = chance.choice(b'019x"[{,e.\xff')
            try:
                read(content)
            except OverlayError:
                refused += 1
        self.assertGreater(refused, 500)

    def test_another_format_is_refused(self):
        with self.assertRaisesRegex(OverlayError, "^overlay.json is from another version"):
            read(INDEX.replace('"overlay": 2', '"overlay": 1').encode())


if __name__ == "__main__":
    unittest.main()
