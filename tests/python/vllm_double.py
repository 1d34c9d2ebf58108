"""Lets vLLM's code for an H100 run on the CPU. Import this before any other part of vLLM.

Its classes, its choice of back ends and its compiler are the real ones. PyTorch computes what its
kernels would. A call of a generated module must find a variant in the launcher.
"""

import collections
import os
import sys

import torch
from torch.nn import functional

CALLS = collections.Counter()  # by part for the generated modules, and with "own" for vLLM's
REFUSING = set()  # the parts whose launchers are to have no variant for any call
FP8 = torch.float8_e4m3fn

sys.setdlopenflags(os.RTLD_LAZY)  # The double of the driver lacks most of its functions.

import vllm.platforms  # noqa: E402
from vllm.platforms.cuda import NonNvmlCudaPlatform  # noqa: E402
from vllm.platforms.interface import DeviceCapability  # noqa: E402


class Hopper(NonNvmlCudaPlatform):
    device_type, dispatch_key, dist_backend = "cpu", "CPU", "gloo"

    @classmethod
    def get_device_capability(cls, device_id=0):
        return DeviceCapability(9, 0)

    @classmethod
    def get_device_name(cls, device_id=0):
        return "NVIDIA H100"

    @classmethod
    def get_device_total_memory(cls, device_id=0):
        return 80 << 30

    @classmethod
    def device_count(cls):
        return 2

    @classmethod
    def is_cuda_alike(cls):
        """Its callers go on to use streams and the GPU's allocator, apart from these two."""
        return sys._getframe(1).f_code.co_name in ("_supports_current_device", "is_supported")

    @classmethod
    def get_device_communicator_cls(cls):
        return (
            "vllm.distributed.device_communicators.base_device_communicator.DeviceCommunicatorBase"
        )


vllm.platforms._current_platform = Hopper()

from vllm.model_executor.kernels.linear.scaled_mm import deep_gemm, flashinfer  # noqa: E402
from vllm.model_executor.layers.fused_moe.modular_kernel import FusedMoEKernel  # noqa: E402
from vllm.model_executor.layers.quantization.utils import fp8_utils  # noqa: E402
from vllm.v1.attention.backends import flash_attn  # noqa: E402


def widen(x, scales, rows=128):
    if scales is None:
        return x.float()
    return x.float() * scales.repeat_interleave(rows, -2).repeat_interleave(128, -1)


def attend(q, k, v, out, starts, lengths, table, window, scale, descales):
    if k.dtype == FP8:
        k, v = (x.to(out.dtype) * float(by.max()) for x, by in zip((k, v), descales, strict=True))
    for i, length in enumerate(lengths.tolist()):
        rows = slice(starts[i], starts[i + 1])
        keys, values = (x[table[i]].flatten(0, 1)[:length].transpose(0, 1) for x in (k, v))
        behind = torch.arange(length)[length - len(q[rows]) :, None] - torch.arange(length)
        seen = (behind >= 0) & (behind < (window or length))
        out[rows] = functional.scaled_dot_product_attention(
            q[rows].transpose(0, 1), keys, values, seen, scale=scale, enable_gqa=True
        ).transpose(0, 1)


def own_attention(q, k, v, out, cu_seqlens_q, seqused_k, block_table, window_size, **call):
    CALLS["own attention"] += 1
    window, scale = window_size[0] + 1, call["softmax_scale"]
    if q.dtype == FP8:
        q = q.to(out.dtype) * float(call["q_descale"].max())
    descales = call["k_descale"], call["v_descale"]
    attend(q, k, v, out, cu_seqlens_q, seqused_k, block_table, window, scale, descales)


def own_experts(self, hidden_states, w1, w2, topk_weights, topk_ids, expert_map, **_):
    CALLS["own experts"] += 1
    w1, w2 = widen(w1, self.fused_experts.w1_scale), widen(w2, self.fused_experts.w2_scale)
    result = torch.zeros(hidden_states.shape, dtype=torch.float32)
    for token, x in enumerate(hidden_states.float()):
        for share, expert in zip(topk_weights[token], topk_ids[token], strict=True):
            local = expert if expert_map is None else expert_map[expert]
            if local >= 0:
                gate, up = (w1[local] @ x).chunk(2)
                result[token] += share * (w2[local] @ (functional.silu(gate) * up))
    return result.to(hidden_states.dtype)


def own_product(a, b, scale_a, scale_b):
    CALLS["own linear"] += 1
    return (widen(a, scale_a, 1) @ widen(b, scale_b).T).bfloat16()


@torch.library.impl("_C::cutlass_scaled_mm", "CPU")
def cutlass_scaled_mm(out, a, b, scale_a, scale_b, bias):
    out.copy_(own_product(a, b.T, scale_a, scale_b.T))


@torch.library.impl("_C::per_token_group_fp8_quant", "CPU")
def quantize(x, narrow, scales, size, least, lowest, highest, *_):
    blocks = x.float().unflatten(-1, (-1, size))
    scales.copy_(blocks.abs().amax(-1).clamp(min=least) / highest)
    narrow.copy_((blocks / scales[..., None]).flatten(-2))


@torch.library.impl("_C::static_scaled_fp8_quant", "CPU")
def quantize_queries(narrow, x, scale, *_):
    narrow.copy_(x / scale)


@torch.library.impl("_moe_C::topk_softmax", "CPU")
def route_by_place(shares, ids, rows, logits, *_):
    """Otherwise one rounding may send a token to another expert."""
    ids.copy_((torch.arange(len(ids))[:, None] + 3 * torch.arange(ids.shape[1])) % logits.shape[1])
    shares.copy_((ids + 1) / 8)


@torch.library.impl("_C_cache_ops::reshape_and_cache_flash", "CPU")
def store(key, value, keys, values, slots, dtype, k_scale, v_scale):
    for new, cache, scale in ((key, keys, k_scale), (value, values, v_scale)):
        if dtype == "fp8":
            new = (new / scale).to(FP8).view(torch.uint8)
        cache[slots // cache.shape[1], slots % cache.shape[1]] = new


def own_rounding_product(self, A, B, As, Bs):
    narrow, scales = fp8_utils.per_token_group_quant_fp8(A, 128, use_ue8m0=False)
    return own_product(narrow, B, scales, Bs)


flashinfer.FlashInferFp8DeepGEMMDynamicBlockScaledKernel.apply_block_scaled_mm = (
    own_rounding_product
)
flash_attn.flash_attn_varlen_func = own_attention
FusedMoEKernel.apply = own_experts
flashinfer.is_flashinfer_fp8_blockscale_gemm_supported = lambda: True
deep_gemm.fp8_gemm_nt = lambda a, b, out, **_: out.copy_(own_product(a[0], b[0], a[1], b[1]))
fp8_utils.transform_sf_into_required_layout = lambda sf, **_: sf  # as on Hopper
fp8_utils.current_platform = type("Streamless", (Hopper,), {"is_cuda_alike": lambda _: True})()
fp8_utils.w8a8_triton_block_scaled_mm = lambda *call: own_product(*call[:4])


def stand_in_for_kernels(name, module):
    def find_variant(plan):
        if not plan.forms:
            raise plan.refusal()
        CALLS[name] += 1

    def run_dense(inputs, options, out, fallback):
        plan, _ = module._plan_torch(inputs, options, out)
        if plan.forms or not fallback:
            find_variant(plan)
        return module._plain(*inputs, *options).to(getattr(torch, plan.call.dtype)).contiguous()

    def run_attention(inputs, out, lse, sizes, reals, causal):
        def enqueue(plan, *_):
            find_variant(plan)
            attend(*inputs[:3], out, *inputs[3:6], sizes[2], reals[0], inputs[8:])
            return True

        module._enqueue = enqueue
        torch.cuda._DeviceGuard = lambda _: torch.no_grad()
        torch._C._cuda_getCurrentRawStream = lambda _: 0
        run(inputs, out, lse, sizes, reals, causal)

    module._torch_ordinal = lambda name, device: 0
    if name in REFUSING:
        module._supported_forms = lambda _: []
    if name == "attention":
        run, module._run = module._run, run_attention
    else:
        module._run_torch = run_dense
