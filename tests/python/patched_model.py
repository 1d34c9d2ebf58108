"""tunectl.patch on a small transformers Llama, with the folder and config.json of the test.

With --double, CPU tensors pass for a GPU's, no kernel runs, and only down_proj is tuned.
"""

import contextlib
import copy
import io
import pathlib
import shutil
import sys
import unittest
import warnings
from unittest import mock

import torch
import transformers

sys.path.insert(0, str(pathlib.Path(__file__).parents[2] / "python"))

import tunectl
from tunectl.patching import linear as layers
from tunectl.patching.folder import TunedFolder

ON_GPU = "--double" not in sys.argv
DEVICE = "cuda" if ON_GPU else "cpu"
TAKEN = 15 if ON_GPU else 2
MODULE = TunedFolder(pathlib.Path(".")).module
DOWN = "model.layers.0.mlp.down_proj"


def counting_launches():
    """Nothing is handed over meanwhile, and a call that no variant takes is an error."""
    run = MODULE._run_torch
    return mock.patch.object(MODULE, "_run_torch", side_effect=lambda *call: run(*call[:3], False))


class Patching(unittest.TestCase):
    def setUp(self):
        config = transformers.AutoConfig.from_pretrained(".")
        self.model = transformers.AutoModelForCausalLM.from_config(config).to(DEVICE).eval()
        self.tokens = torch.randint(config.vocab_size, (1, 16), device=DEVICE)
        self.enterContext(torch.no_grad())

    def logits(self, model=None):
        return (self.model if model is None else model)(self.tokens, use_cache=False).logits

    def patch(self):
        return tunectl.patch(self.model, ".", quiet=True)

    def assert_right(self, logits, expected):
        if ON_GPU:
            torch.testing.assert_close(logits, expected, atol=4e-3, rtol=4e-3)

    def test_it_runs_the_kernels_copies_nothing_and_is_undone(self):
        before = self.logits()
        addresses = {name: x.data_ptr() for name, x in self.model.state_dict().items()}
        patch = self.patch()
        self.assertEqual(len(patch.taken), TAKEN)
        self.assertEqual(addresses, {n: x.data_ptr() for n, x in self.model.state_dict().items()})
        with counting_launches() as launches:
            self.assert_right(self.logits(), before)
            self.assertEqual(launches.call_count, TAKEN)
            self.assertEqual(self.patch().left[DOWN], "it is patched already")
            patch.undo()
            self.assertTrue(torch.equal(self.logits(), before))
            self.assertEqual(launches.call_count, TAKEN)

    def test_it_compiles_whole_and_notices_an_undo(self):
        before = self.logits()
        compiled = torch.compile(self.model, fullgraph=True, backend="aot_eager")
        patch = self.patch()
        with counting_launches() as launches:
            self.assert_right(self.logits(compiled), before)
            self.assertEqual(launches.call_count, TAKEN)
            patch.undo()
            self.logits(compiled)
            self.assertEqual(launches.call_count, TAKEN)

    @unittest.skipUnless(ON_GPU, "needs a GPU")
    def test_it_is_captured_in_a_graph(self):
        mlp = self.model.model.layers[0].mlp
        x, other = torch.randn(2, 16, 256, device=DEVICE).half()
        expected = mlp(other)
        self.patch()
        graph = torch.cuda.CUDAGraph()
        with counting_launches() as launches, torch.cuda.graph(graph):
            result = mlp(x)
        x.copy_(other)
        graph.replay()
        self.assertEqual(launches.call_count, 3)
        self.assert_right(result, expected)

    def test_pytorch_keeps_what_the_module_would_refuse(self):
        unpatched = copy.deepcopy(self.model).get_submodule(DOWN)
        self.patch()
        layer = self.model.get_submodule(DOWN)
        x = torch.randn(16, 2, 2048, device=DEVICE).half()
        with counting_launches() as launches:
            self.assertTrue(torch.equal(layer(x[:, 0]), unpatched(x[:, 0])))
            with torch.enable_grad():
                layer(x).sum().backward()
            self.assertIsNotNone(layer.weight.grad)
            self.assertTrue(torch.equal(layer.double()(x.double()), unpatched.double()(x.double())))
        self.assertEqual(launches.call_count, 0)

    def test_a_transposed_weight_is_read_as_such(self):
        layer = transformers.pytorch_utils.Conv1D(24, 8).to(DEVICE).half()
        layer.bias.normal_()
        x = torch.randn(2, 3, 8, device=DEVICE).half()
        expected = layer(x)
        patch = tunectl.patch(layer, ".", quiet=True)
        self.assertEqual(patch.left, {"": "n=24 k=8 in f16 with a bias is not tuned"})
        layer.__class__ = layers.tuned_class(type(layer), MODULE, torch.float16)
        with warnings.catch_warnings(record=True):
            torch.testing.assert_close(layer(x), expected, atol=4e-3, rtol=4e-3)

    def test_it_says_what_it_took_and_left(self):
        class Adapted(torch.nn.Linear):
            pass

        self.model.get_submodule(DOWN).__class__ = Adapted
        self.model.lm_head.forward = self.model.lm_head.forward
        self.model.model.layers[0].mlp.up_proj.bfloat16()
        with contextlib.redirect_stderr(io.StringIO()) as said:
            tunectl.patch(self.model, ".")
        for line in (
            "took   1 model.layers.*.mlp.down_proj\n",
            "left   1 model.layers.*.mlp.down_proj: Adapted has code of its own\n",
            "left   1 model.layers.*.mlp.up_proj: n=2048 k=256 in bf16 is not tuned\n",
            "left   2 model.layers.*.self_attn: only linear layers are patched\n",
            "left   1 lm_head: a hook has replaced its forward\n",
        ):
            self.assertIn(line, said.getvalue())

    def test_a_folder_that_cannot_be_used_is_refused(self):
        def assert_refused(cause):
            self.assertRaisesRegex(tunectl.PatchError, cause, tunectl.patch, self.model, "other")

        assert_refused("other/linear.json: No such file")
        pathlib.Path("other").mkdir()
        pathlib.Path("other/linear.json").write_text('{"name": "lin')
        assert_refused("is not the controls of a GEMM")
        for name in ("linear.json", "linear.py"):
            shutil.copy(name, "other")
        assert_refused("liblinear.so: is missing")
        shutil.copy("liblinear.so", "other")
        assert_refused("has the same name")


if __name__ == "__main__":
    torch.manual_seed(1)
    if not ON_GPU:
        sys.modules["linear"] = MODULE
        import with_torch

        operators = with_torch.pretend_to_have_a_gpu()
        layers._on_gpu = lambda _: True
    unittest.main(argv=sys.argv[:1])
