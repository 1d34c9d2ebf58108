"""tunectl.patch on a small transformers model, with the folder and config.json of the test.

With --double, CPU tensors pass for a GPU's. A call must still find a variant in the launcher, but
its values come from the module's fallback.
"""

import collections
import contextlib
import io
import pathlib
import shutil
import sys
import unittest
from unittest import mock

import torch
import transformers
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

ROOT = pathlib.Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "bench/peers")]

import random_model  # noqa: E402

import tunectl  # noqa: E402
from tunectl.patching import folder, layers, linear  # noqa: E402

ON_GPU = "--double" not in sys.argv
DEVICE = "cuda" if ON_GPU else "cpu"
HERE = pathlib.Path(".")
PARTS = folder.read_parts(HERE)
PROMPT, ROOM = 8, 128
STEP = {"linear": 9, "attention": 2, "experts": 2}  # the calls of one
Q_PROJ = "model.layers.0.self_attn.q_proj"
CALLS = collections.Counter()
on_cpu_only = unittest.skipIf(ON_GPU, "a GPU would add only seconds")


def count_calls(name, module):
    """Nothing is handed over, and a call that no variant takes is an error."""
    launch = module._run_torch

    def run(inputs, options, out, fallback):
        CALLS[name] += 1
        if ON_GPU:
            return launch(inputs, options, out, False)
        plan, _ = module._plan_torch(inputs, options, out)
        if not plan.forms:
            raise plan.refusal()
        return module._plain(*inputs, *options).to(getattr(torch, plan.call.dtype)).contiguous()

    module._run_torch = run


def route_by_place(router, inputs, outputs):
    """Otherwise one rounding may send a token to another expert."""
    logits, shares, _ = outputs
    places = torch.arange(len(shares), device=DEVICE)
    ids = torch.stack([places, places + 3], 1) % 8
    return logits, ((ids + 1) / 8).to(shares.dtype), ids


def small_model(kind, **keys):
    """Another family with the same heads."""
    sizes = {"hidden_size": 256, "intermediate_size": 128, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 128}
    config = transformers.AutoConfig.for_model(kind, **sizes, vocab_size=256, **keys)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def compiled(model):
    return torch.compile(model, fullgraph=True, backend="aot_eager")


def patch(model):
    return tunectl.patch(model, ".", quiet=True)


class Case(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)
        torch.compiler.reset()
        CALLS.clear()
        self.enterContext(torch.no_grad())
        self.plain = random_model.build(HERE, DEVICE)
        # Unlike grouped_mm, this one is the same code on a CPU and on a GPU.
        self.plain.set_experts_implementation("batched_mm")
        for layer in self.plain.model.layers:
            layer.mlp.gate.register_forward_hook(route_by_place)
        self.model = random_model.twin(self.plain)
        self.tokens = torch.randint(1, 256, (2, PROMPT + 2), device=DEVICE)

    def assert_near(self, result, expected, share=0.03):
        self.assertEqual((result.shape, result.dtype), (expected.shape, expected.dtype))
        error = (result.float() - expected.float()).norm() / expected.float().norm()
        self.assertLess(float(error), share)

    def assert_calls(self, steps):
        self.assertEqual(CALLS, collections.Counter({name: steps * n for name, n in STEP.items()}))

    def static_cache(self):
        return transformers.StaticCache(self.plain.config, max_cache_len=ROOM)

    def decode(self, model, cache=None, mask=None, step=None):
        """The logits of a prompt and two steps, which `step` runs if it is given."""
        logits = []
        for start, end in ((0, PROMPT), (PROMPT, PROMPT + 1), (PROMPT + 1, PROMPT + 2)):
            result = (model if step is None or start == 0 else step)(
                self.tokens[:, start:end].clone(memory_format=torch.contiguous_format),
                past_key_values=cache,
                attention_mask=None if mask is None else mask[:, :end],
            )
            cache = result.past_key_values
            logits.append(result.logits)
        return torch.cat(logits, 1)


class WholeModel(Case):
    def test_it_runs_the_kernels_copies_nothing_and_is_undone(self):
        before = self.decode(self.model)
        addresses = {name: x.data_ptr() for name, x in self.model.state_dict().items()}
        done = patch(self.model)
        self.assertEqual((len(done.taken), done.left), (sum(STEP.values()), {}))
        self.assertEqual(addresses, {n: x.data_ptr() for n, x in self.model.state_dict().items()})
        self.assert_near(self.decode(self.model), before)
        self.assert_near(self.decode(self.model, self.static_cache()), before)
        self.assert_calls(6)
        self.assertEqual(set(patch(self.model).left.values()), {"it is patched already"})
        done.undo()
        self.assertEqual(self.model.config._attn_implementation, "sdpa")
        self.assertEqual(self.model.config._experts_implementation, "batched_mm")
        self.assertTrue(torch.equal(self.decode(self.model), before))
        self.assert_calls(6)

    def test_fp8_compiles_whole_and_is_near_the_dequantized_model(self):
        narrow = random_model.in_fp8(self.plain)
        self.assertEqual(patch(narrow).left, {})
        self.assertEqual(type(narrow.model.layers[1].mlp.experts).__name__, "TunedFP8Experts")
        logits = self.decode(narrow, self.static_cache(), step=compiled(narrow))
        self.assert_near(logits, self.decode(self.plain), 0.1)
        self.assert_calls(3)

    def test_fp8_layers_follow_their_scales(self):
        wide = self.plain.model.layers[1]
        for weight in (wide.self_attn.q_proj.weight, wide.mlp.experts.gate_up_proj):
            weight[..., :128, 128:] *= 4
        narrow = random_model.in_fp8(self.plain).model.layers[1]
        patch(narrow)
        x = torch.randn(2, 8, 256, device=DEVICE).bfloat16()
        x[0, :, :128] *= 4
        x[1, 0] = 0
        self.assert_near(narrow.self_attn.q_proj(x), wide.self_attn.q_proj(x), 0.04)
        self.assert_near(narrow.mlp(x), wide.mlp(x), 0.1)
        self.assertEqual(CALLS, {"linear": 1, "experts": 1})

    @unittest.skipUnless(ON_GPU, "needs a GPU")
    def test_a_captured_step_follows_the_lengths_on_the_gpu(self):
        expected = self.decode(self.plain)
        patch(self.model)
        cache = self.static_cache()
        self.decode(self.model, cache)
        for layer in cache.layers:  # What the two steps left in the cache must stay unseen.
            layer.cumulative_length.fill_(PROMPT)
        token = self.tokens[:, :1].contiguous()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            logits = self.model(token, past_key_values=cache).logits
        for place in (PROMPT, PROMPT + 1):
            token.copy_(self.tokens[:, place, None])
            graph.replay()
            self.assert_near(logits, expected[:, place, None])
        self.assert_calls(4)

    @on_cpu_only
    def test_it_compiles_with_growing_keys_and_notices_an_undo(self):
        before = self.decode(self.plain)
        whole = compiled(self.model)
        done = patch(self.model)
        self.assert_near(self.decode(whole), before)
        self.assert_calls(3)
        done.undo()
        whole(self.tokens[:, :PROMPT].contiguous())
        self.assert_calls(3)

    @on_cpu_only
    def test_generate_compiles_its_steps_with_and_without_padding(self):
        settings = transformers.CompileConfig(fullgraph=True, backend="aot_eager", mode=None)
        settings._compile_all_devices = True
        options = {"max_new_tokens": 3, "output_logits": True, "return_dict_in_generate": True}
        # Both sides must choose the same tokens.
        options |= {"pad_token_id": 0, "suppress_tokens": list(range(255))}
        patch(self.model)
        mask = torch.ones_like(self.tokens)
        for padding, calls in ((0, 6), (3, 0)):
            mask[0, :padding] = 0
            CALLS.clear()
            expected = self.plain.generate(self.tokens, attention_mask=mask, **options)
            static = {"cache_implementation": "static", "compile_config": settings}
            result = self.model.generate(self.tokens, attention_mask=mask, **options, **static)
            self.assert_near(torch.stack(result.logits), torch.stack(expected.logits))
            self.assertEqual(CALLS["attention"], calls)

    @on_cpu_only
    def test_gradients_go_through_the_earlier_code(self):
        for name in ("eager", "grouped_mm"):
            for model in (self.plain, self.model):
                model.set_experts_implementation(name)
            done = patch(self.model)
            with torch.enable_grad():
                logits = self.model(self.tokens).logits
                self.assertTrue(torch.equal(logits, self.plain(self.tokens).logits))
                self.model.zero_grad()
                logits.sum().backward()
            self.assertIsNotNone(self.model.model.layers[0].mlp.experts.down_proj.grad)
            done.undo()
        self.assert_calls(0)


@on_cpu_only
class Attention(Case):
    def test_a_compiled_step_leaves_a_padding_mask_to_sdpa(self):
        mask = torch.ones_like(self.tokens)
        mask[0, 2] = 0
        patch(self.model)
        logits = self.decode(self.model, self.static_cache(), mask, compiled(self.model))
        self.assert_near(logits, self.decode(self.plain, mask=mask))
        self.assertEqual(CALLS["attention"], 0)

    def test_a_prompt_that_follows_another_is_left_to_sdpa(self):
        patch(self.model)
        for cache in (self.static_cache(), transformers.DynamicCache()):
            CALLS.clear()
            halves = [self.model(x, past_key_values=cache).logits for x in self.tokens.chunk(2, 1)]
            plain = transformers.DynamicCache()
            expected = [self.plain(x, past_key_values=plain) for x in self.tokens.chunk(2, 1)]
            self.assert_near(halves[1], expected[1].logits)
            self.assertEqual(CALLS["attention"], 2)

    def test_a_window_is_kept(self):
        for window, calls in ((4, 4), (PROMPT + 1, 4), (ROOM + 1, 6)):
            self.plain = small_model("mistral", sliding_window=window, initializer_range=0.06)
            model = random_model.twin(self.plain)
            patch(model)
            expected = self.decode(self.plain)
            CALLS.clear()
            self.assert_near(self.decode(model, self.static_cache()), expected)
            self.assertEqual(CALLS["attention"], calls)
            # This cache keeps the keys that have left the window.
            self.assert_near(self.decode(model, transformers.DynamicCache()), expected)

    def test_a_call_that_asks_for_more_gets_what_sdpa_gives(self):
        patch(self.model)
        layer = self.model.model.layers[0].self_attn
        q, (k, v) = torch.randn(2, 2, 4, 128).bfloat16(), torch.randn(2, 2, 1, 4, 128).bfloat16()
        ours, theirs = ALL_ATTENTION_FUNCTIONS["tunectl"], ALL_ATTENTION_FUNCTIONS["sdpa"]
        for mask, keywords in (
            (torch.rand(2, 1, 4, 4) < 0.7, {}),
            (None, {"scaling": 0.5}),
            (None, {"dropout": 0.5}),
            (None, {"is_causal": False}),
            (None, {"softcap": 30.0}),
            (None, {"s_aux": torch.ones(2)}),
            (None, {"position_bias": torch.randn(1, 2, 4, 4).bfloat16()}),
            (None, {"output_attentions": True}),
            (None, {"never_heard_of": 1}),
        ):
            with torch.random.fork_rng([]):
                result, _ = ours(layer, q, k, v, mask, **keywords)
            self.assertTrue(torch.equal(result, theirs(layer, q, k, v, mask, **keywords)[0]))
        self.assertEqual(CALLS["attention"], 0)
        self.assert_near(ours(layer, q, k, v, None)[0], theirs(layer, q, k, v, None)[0])
        self.assertEqual(CALLS["attention"], 1)

    def test_a_later_choice_of_implementation_stands(self):
        done = patch(self.model)
        self.model.set_attn_implementation("eager")
        self.assertEqual(len(self.model(self.tokens, output_attentions=True).attentions), 2)
        done.undo()
        self.assertEqual(self.model.config._attn_implementation, "eager")


@on_cpu_only
class WhatIsLeft(Case):
    def test_other_attention_and_experts_are_left_with_the_reason(self):
        routed = {"num_local_experts": 8, "num_experts_per_tok": 2}
        for kind, keys, name, reason in (
            ("granite", {}, "self_attn", "its scale is not 1/sqrt(head_dim)"),
            ("gemma2", {"query_pre_attn_scalar": 128}, "self_attn", "it has a soft cap"),
            ("gpt_oss", routed, "self_attn", "its implementation is eager, and not sdpa"),
            ("gpt_oss", routed, "mlp.experts", "it has biases, or no gate"),
            ("mixtral", routed | {"hidden_act": "gelu"}, "mlp.experts", "not plain SwiGLU"),
            ("mixtral", {"num_local_experts": 4}, "mlp.experts", "hidden=256 in bf16 is not tuned"),
        ):
            self.assertIn(reason, patch(small_model(kind, **keys)).left[f"model.layers.0.{name}"])

    def test_other_fp8_layers_are_left_with_the_reason(self):
        narrow = random_model.in_fp8(self.plain).model.layers[1]
        narrow.self_attn.q_proj.activation_scheme = "static"
        narrow.self_attn.k_proj.block_size = (64, 128)
        narrow.mlp.experts.limit = 7.0
        reasons = {
            "self_attn.q_proj": "its activations have a static scale",
            "self_attn.k_proj": "its scales are not one f32 for each 128 x 128 weights",
            "mlp.experts": "its activation is not plain SwiGLU",
        }
        self.assertEqual(patch(narrow).left, reasons)

    def test_a_layer_that_is_left_works_beside_one_that_is_taken(self):
        for layer in self.model.model.layers[0].self_attn, self.model.model.layers[0].mlp.experts:
            layer.forward = layer.forward
        patch(self.model)
        self.assert_near(self.decode(self.model), self.decode(self.plain))
        self.assertEqual((CALLS["attention"], CALLS["experts"]), (3, 3))

    def test_pytorch_keeps_what_the_module_would_refuse(self):
        patch(self.model)
        layer, unpatched = self.model.get_submodule(Q_PROJ), self.plain.get_submodule(Q_PROJ)
        x = torch.randn(16, 2, 256).bfloat16()
        self.assertTrue(torch.equal(layer(x[:, 0]), unpatched(x[:, 0])))
        self.assertTrue(torch.equal(layer.double()(x.double()), unpatched.double()(x.double())))
        self.assert_calls(0)

    def test_a_transposed_weight_is_read_as_such(self):
        layer = transformers.pytorch_utils.Conv1D(24, 8).half()
        layer.bias.normal_()
        x = torch.randn(2, 3, 8).half()
        expected = layer(x)
        self.assertEqual(patch(layer).left, {"": "n=24 k=8 in f16 with a bias is not tuned"})
        part = PARTS["linear"]
        layer.__class__ = linear.tuned_class(type(layer), part, torch.float16, "nn")
        with mock.patch.object(
            part.module, "_run_torch", lambda *c: part.module._plain(*c[0], *c[1])
        ):
            self.assert_near(layer(x), expected)

    def test_it_says_what_it_took_and_left(self):
        class Adapted(torch.nn.Linear):
            pass

        self.model.get_submodule(Q_PROJ).__class__ = Adapted
        self.model.lm_head.forward = self.model.lm_head.forward
        self.model.model.layers[0].self_attn.k_proj.half()
        with contextlib.redirect_stderr(io.StringIO()) as said:
            tunectl.patch(self.model, ".")
        for line in (
            "took   2 model.layers.*.self_attn\n",
            "took   2 model.layers.*.mlp.experts\n",
            "took   1 model.layers.*.self_attn.q_proj\n",
            "left   1 model.layers.*.self_attn.q_proj: Adapted has code of its own\n",
            "left   1 model.layers.*.self_attn.k_proj: n=128 k=256 in f16 is not tuned\n",
            "left   1 lm_head: a hook has replaced its forward\n",
        ):
            self.assertIn(line, said.getvalue())

    def test_a_part_that_the_folder_lacks_is_left(self):
        pathlib.Path("attention.json").rename("aside")
        self.addCleanup(pathlib.Path("aside").rename, "attention.json")
        self.assertEqual(set(patch(self.model).left.values()), {"the folder has no attention.json"})
        self.assertEqual(self.model.config._attn_implementation, "sdpa")

    def test_a_folder_that_cannot_be_used_is_refused(self):
        def assert_refused(cause):
            self.assertRaisesRegex(tunectl.PatchError, cause, tunectl.patch, self.model, "other")

        assert_refused("other/linear.json: No such file")
        pathlib.Path("other").mkdir()
        pathlib.Path("other/linear.json").write_text('{"name": "lin')
        assert_refused("is not the controls that")
        for name in ("linear.json", "linear.py"):
            shutil.copy(name, "other")
        assert_refused(
            "liblinear.so: is missing; .*: tunectl apply other/linear.json -o other --py"
        )
        shutil.copy("liblinear.so", "other")
        assert_refused("has the same name")
        shutil.copy("attention.json", "other")
        assert_refused("attention.py: is missing")  # before the first module is tried

    def test_a_servers_folder_is_named_as_the_cause(self):
        module = PARTS["attention"].module
        with mock.patch.object(module, "flash_attn_varlen_func", create=True):
            self.assertIn(
                "--target transformers", patch(self.model).left["model.layers.0.self_attn"]
            )


if __name__ == "__main__":
    for name, part in PARTS.items():
        count_calls(name, part.module)
        if not ON_GPU:
            part.module._torch_ordinal = lambda name, device: 0
    if not ON_GPU:
        layers.on_gpu = lambda _: True
    unittest.main(argv=sys.argv[:1])
