"""The plugin in the real vLLM, with the test's config.json and the folders that it tuned."""

import functools
import os
import pathlib
import re
import sys
import unittest

ROOT = pathlib.Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "python"))
os.environ.pop("TUNECTL_VLLM", None)
os.environ |= {"VLLM_CACHE_ROOT": os.path.abspath("vllm"), "VLLM_LOGGING_LEVEL": "ERROR"}
os.environ |= {"HF_HUB_OFFLINE": "1", "VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
os.environ |= {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}

import torch  # noqa: E402
import vllm_double  # noqa: E402
from torch._inductor import cpu_vec_isa  # noqa: E402
from vllm_worker import EAGER, qwen2_moe, serve  # noqa: E402

ALL_TAKEN = {"linear": 39, "attention": 6, "experts": 6}  # the calls of three steps
UNFUSED = {"fuse_norm_quant": False, "fuse_act_quant": False}  # Those passes need a GPU.
COMPILED = EAGER | {"mode": 3, "cudagraph_mode": "NONE", "pass_config": UNFUSED}
FP8_KERNELS = (
    "FlashInferFp8DeepGEMMDynamicBlockScaledKernel",
    "DeepGemmFp8BlockScaledMMKernel",
    "CutlassFp8BlockScaledMMKernel",
    "TritonFp8BlockScaledMMKernel",
)


def install_entry_point():
    """As pip would, from the project's own file."""
    project = (ROOT / "pyproject.toml").read_text()
    group, line = re.search(r'\[project.entry-points."(.*)"\]\n(.*)', project).groups()
    info = pathlib.Path("tunectl_cuda-0.dist-info")
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text("Name: tunectl-cuda\nVersion: 0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n" + line.replace('"', ""))


def setting(**variables):
    return lambda: os.environ.update(variables)


def experts_with(**keywords):
    def prepare():
        qwen2_moe.FusedMoE = functools.partial(qwen2_moe.FusedMoE, **keywords)

    return prepare


class Plugin(unittest.TestCase):
    def assert_near(self, outcome, expected):
        result, expected = torch.tensor(outcome.logits), torch.tensor(expected.logits)
        self.assertLess(float((result - expected).norm() / expected.norm()), 0.05)

    def compare(self, tuned="one", *prepare, **options):
        """The outcomes with the plugin, whose logits must be near those without it."""
        outcomes = serve(tuned, *prepare, **options)
        for outcome, plain in zip(outcomes, serve(None, *prepare, **options), strict=True):
            self.assert_near(outcome, plain)
            self.assertEqual(set(plain.calls), {"own linear", "own attention", "own experts"})
            self.assertNotIn("tunectl:", plain.said)
        return outcomes

    def test_it_takes_every_layer_with_each_of_vllms_fp8_kernels(self):
        for kernel in FP8_KERNELS:
            others = {"MarlinFP8ScaledMMLinearKernel", *FP8_KERNELS} - {kernel}
            (outcome,) = self.compare("one", setting(VLLM_DISABLED_KERNELS=",".join(others)))
            self.assertEqual(outcome.calls, ALL_TAKEN, kernel)
            self.assertEqual(outcome.said.count("tunectl: patched 17 of 17 layers\n"), 1)

    def test_two_gpus_divide_the_layers_and_the_experts_and_one_reports(self):
        # Where FlashInfer is installed, vLLM would give it these experts.
        options = {"enable_expert_parallel": True, "moe_backend": "triton"}
        first, second = self.compare("two", tensor_parallel_size=2, **options)
        self.assertEqual((first.calls, second.calls), (ALL_TAKEN, ALL_TAKEN))
        self.assertIn("took   2 model.layers.*.self_attn.attn\n", first.said)
        self.assertNotIn("tunectl:", second.said)

    def test_compiled_graphs_are_cached_apart_from_those_of_other_runs(self):
        deep_gemm = setting(VLLM_DISABLED_KERNELS=FP8_KERNELS[0])  # whose scales are traced
        plain, tuned, other, again, last = (
            serve(folder, deep_gemm, compilation_config=COMPILED)[0]
            for folder in (None, "one", "two", "one", None)
        )
        self.assertEqual([each.graphs_loaded for each in (plain, tuned, other)], [0, 0, 0])
        self.assertEqual((again.graphs_loaded, last.graphs_loaded), (1, 1))
        self.assertEqual((tuned.calls, again.calls), (ALL_TAKEN, ALL_TAKEN))
        self.assertEqual(last.calls, plain.calls)
        for outcome in (tuned, other, again, last):
            self.assert_near(outcome, plain)

    def test_tied_logits_are_taken(self):
        (outcome,) = self.compare(hf_overrides={"tie_word_embeddings": True})
        self.assertEqual(outcome.calls, ALL_TAKEN)

    def test_a_cache_in_fp8_is_taken_with_its_scales(self):
        (outcome,) = self.compare("narrow", kv_cache_dtype="fp8")
        self.assertEqual(outcome.calls, {"own linear": 18, "attention": 6, "own experts": 6})
        self.assertIn("lm_head: the folder has no linear.json", outcome.said)

    def test_a_window_is_kept(self):
        def prepare():
            qwen2_moe.Attention = functools.partial(qwen2_moe.Attention, per_layer_sliding_window=3)

        self.assertEqual(self.compare("one", prepare)[0].calls, ALL_TAKEN)

    def test_calls_that_no_variant_takes_go_back_to_vllm_with_one_warning(self):
        (outcome,) = self.compare("one", lambda: vllm_double.REFUSING.update(ALL_TAKEN))
        self.assertEqual(outcome.calls, {"own linear": 18, "own attention": 6, "own experts": 6})
        for what in ("FP8 linear layers", "attention", "experts"):
            self.assertEqual(outcome.said.count(f"own code runs some calls of {what},"), 1)

    def test_other_pages_and_sizes_are_left(self):
        (outcome,) = self.compare(block_size=32)
        self.assertEqual(outcome.calls, {"linear": 39, "own attention": 6, "experts": 6})
        self.assertIn("page_size=32", outcome.said)
        (outcome,) = serve("two")
        for reason in (
            "qkv_proj: n=512 k=256 in e4m3_block_t with a bias is not tuned",
            "attn: heads=2 kv_heads=1 head_dim=128 in bf16 with kv_dtype=auto is not tuned",
            "experts=8 inner=128 hidden=256 in bf16 with picks=2 is not tuned",
        ):
            self.assertIn(reason, outcome.said)

    def test_experts_that_compute_something_else_are_left_with_the_reason(self):
        for keywords, reason in (
            ({"activation": "gelu"}, "its activation is not plain SwiGLU"),
            ({"swiglu_limit": 7.0}, "its activation is not plain SwiGLU"),
            ({"has_bias": True}, "it has biases"),
            ({"apply_router_weight_on_input": True}, "the router's weight is on its input"),
        ):
            (outcome,) = serve("one", experts_with(**keywords))
            self.assertIn(
                f"left   2 model.layers.*.mlp.experts.routed_experts: {reason}", outcome.said
            )
            self.assertEqual(outcome.calls, {"linear": 39, "attention": 6, "own experts": 6})

    def test_experts_whose_weights_are_reordered_are_left(self):
        def prepare():
            from vllm.model_executor.layers.fused_moe.experts import flashinfer_cutlass_moe

            kind = flashinfer_cutlass_moe.FlashInferExperts
            kind._supports_current_device = staticmethod(lambda: True)

        (outcome,) = serve("one", prepare, moe_backend="flashinfer_cutlass")
        self.assertIn("its back end is FlashInferExperts", outcome.said)
        self.assertNotIn("experts", outcome.calls)

    def test_fp8_layers_in_marlins_layout_are_left_by_that_name(self):
        def prepare():
            from vllm.model_executor.kernels.linear.scaled_mm import marlin

            os.environ["VLLM_DISABLED_KERNELS"] = ",".join(FP8_KERNELS)
            kind = marlin.MarlinFP8ScaledMMLinearKernel
            kind.is_supported = classmethod(lambda *_: (True, None))
            kind.process_weights_after_loading = lambda *_: None
            kind.apply_weights = lambda _, layer, x, bias=None: x @ layer.weight.to(x.dtype).T

        (outcome,) = serve("one", prepare)
        self.assertIn("down_proj: its kernel is MarlinFP8ScaledMMLinearKernel,", outcome.said)

    def test_attention_is_left_if_graphs_capture_prompts(self):
        (outcome,) = serve("one", compilation_config=EAGER | {"cudagraph_mode": "FULL"})
        self.assertIn("cudagraph_mode FULL captures the attention of prompts", outcome.said)
        self.assertNotIn("attention", outcome.calls)

    def test_it_stands_aside_for_lora_and_batch_invariance(self):
        for outcome, reason in (
            (serve("one", enable_lora=True)[0], "LoRA is enabled"),
            (serve("one", setting(VLLM_BATCH_INVARIANT="1"))[0], "VLLM_BATCH_INVARIANT"),
        ):
            self.assertIn(f"TUNECTL_VLLM is ignored, since {reason}", outcome.said)
            self.assertFalse(outcome.calls.keys() & ALL_TAKEN.keys())


if __name__ == "__main__":
    install_entry_point()
    cpu_vec_isa.pick_vec_isa()  # Otherwise each worker spends 20 s on it.
    unittest.main()
