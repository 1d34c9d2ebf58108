"""Prints the layers that transformers builds for each family that `tunectl import` knows.

    python3 tests/python/model_layers.py >tests/data/import/families.jsonl

It needs PyTorch, transformers and PyYAML, and no GPU or weights. Each line is a configuration with
what was found on the meta device; test_import_families.c compares `import` with it. A family gets
its defaults, and then configurations with random sizes and switches.
"""

import argparse
import collections
import copy
import dataclasses
import json
import random
from pathlib import Path

import torch
import transformers
import yaml
from transformers import AttentionInterface, AttentionMaskInterface, AutoConfig
from transformers.pytorch_utils import Conv1D

TABLE = Path(__file__).parents[2] / "objectives/import/families.yaml"

# transformers has no model of this name. The checkpoints' own code is DeepSeek V3's.
BUILT_AS = {"kimi_k2": "deepseek_v3"}

# Without these keys, transformers cannot build or run the family.
NEEDED = {
    "deepseek_v2": {"num_experts_per_tok": 6},
    "hunyuan_v1_dense": {"head_dim": 128},
    "ministral": {"head_dim": 128},
    "nemotron": {"num_key_value_heads": 48},
    "nemotron_h": {"hybrid_override_pattern": "ME*-"},
}

# Keys that models read though their configuration classes do not declare them.
UNDECLARED = {
    "cohere2": ["sliding_window_pattern"],
    "gemma3_text": ["sliding_window_pattern"],
    "gemma4_text": ["global_head_dim", "num_global_key_value_heads"],
    "glm4_moe": ["head_dim"],
    "glm_moe_dsa": ["index_topk_freq", "index_skip_topk_offset"],
    "qwen2": ["head_dim"],
    "qwen3_5_moe_text": ["full_attention_interval"],
    "qwen3_5_text": ["full_attention_interval"],
    "qwen3_moe": ["head_dim"],
    "qwen3_next": ["full_attention_interval"],
}

LAYERS = 7
# By the end of a key's name, the first that fits.
CHOICES = {
    "num_hidden_layers n_layer": [LAYERS],
    "hidden_size n_embd": [384, 768],
    "num_attention_heads n_head linear_num_value_heads mamba_num_heads index_n_heads": [8, 24],
    "key_value_heads linear_num_key_heads": [1, 2, 4],
    "qk_rope_head_dim": [16, 32],
    "head_dim": [64, 96, 128, 160],
    "q_lora_rank moe_latent_size": [None, 72, 136],
    "n_shared_experts n_groups": [1, 2, 4],
    "per_tok top_k_experts": [1, 2, 3],
    "_experts": [16, 32, 48],
    "_size _rank n_inner per_layer_input query_pre_attn_scalar": range(40, 2000, 8),
    "sliding_window": [None, 24, 56],
    "_pattern _step _interval _freq": [1, 2, 3],
    "max_window_layers first_k_dense_replace _offset": [0, 2, 3],
    "num_kv_shared_layers": [0, 1],
    "attention_multiplier attn_logit_softcapping": [0.25, 20.0],
    "mlp_only_layers moe_layers": [None, [0, 3], [1, 2, 6]],
    "mlp_layer_types": [None, ["sparse", "dense", *["sparse"] * 4, "dense"]],
}
SWITCHES = "bias use_sliding_window k_eq_v moe_block wide_mlp scale_attn_weights layer_idx"


def fits(key, endings):
    return key.endswith(tuple(endings.split()))


def random_config(family, draws):
    declared = dataclasses.fields(AutoConfig.for_model(BUILT_AS.get(family, family)))
    config = dict(NEEDED.get(family, {}))
    for key in [field.name for field in declared] + UNDECLARED.get(family, []):
        choices = next((each for endings, each in CHOICES.items() if fits(key, endings)), None)
        if fits(key, SWITCHES):
            config[key] = draws.random() < 0.5
        elif choices:
            config[key] = draws.choice(choices)
    if "kv_lora_rank" in config:
        config["num_key_value_heads"] = config["num_attention_heads"]
    if family == "nemotron_h":
        config["hybrid_override_pattern"] = "".join(draws.choices("ME*-", k=LAYERS)) + "*"
    return {"model_type": family} | config


def build(config):
    """The language model, with its head."""
    keys = copy.deepcopy(config)
    family = keys.pop("model_type")
    settings = AutoConfig.for_model(BUILT_AS.get(family, family), **keys)
    settings.pad_token_id = None  # it may lie outside a random vocabulary
    options = {"attn_implementation": "recorded", "dtype": torch.bfloat16}
    with torch.device("meta"):
        if "_vl_" not in family:
            return transformers.AutoModelForCausalLM.from_config(settings, **options)
        if family.startswith("qwen2"):  # the sections must add up to half a head
            half = settings.hidden_size // settings.num_attention_heads // 2
            settings.rope_parameters["mrope_section"] = [half - 2, 1, 1]
        whole = AutoConfig.for_model(family.removesuffix("_text"), text_config=settings.to_dict())
        model = transformers.AutoModelForImageTextToText.from_config(whole, **options)
        del model.model.visual
        return model


def products(module, picks):
    """n, k, whether there is a bias, whether the weight is [k, n], and calls for one token."""
    if isinstance(module, (torch.nn.Embedding, torch.nn.Conv1d)):
        return
    weights = dict(module.named_parameters(recurse=False))
    for name, weight in weights.items():
        if weight.ndim < 2 or name.endswith("bias"):
            continue
        transposed = isinstance(module, Conv1D) or type(module).__name__ in (
            "GptOssExperts",
            "Llama4TextExperts",
        )
        n, k = reversed(weight.shape[-2:]) if transposed else weight.shape[-2:]
        bias = ("bias" if name == "weight" else f"{name}_bias") in weights
        yield (n, k, bias, transposed), picks if weight.ndim == 3 else 1


def find_linears(model):
    settings = model.config.get_text_config()
    picks = getattr(settings, "top_k_experts", None) or getattr(settings, "num_experts_per_tok", 0)
    counts = collections.Counter()
    for module in model.modules():
        for linear, calls in products(module, picks):
            counts[linear] += calls
    return sorted([*linear, calls] for linear, calls in counts.items())


def find_attention(model):
    """Runs one token through the model, and records what reaches attention."""
    calls = []

    def attend(module, q, k, v, mask, scaling=None, softcap=None, s_aux=None, **_):
        sizes = q.shape[1], k.shape[1], q.shape[3], mask.shape[3] - 1
        calls.append((sizes, scaling or q.shape[3] ** -0.5, softcap or 0, s_aux is not None))
        if k.shape[3] != v.shape[3]:
            raise NotImplementedError
        return q.transpose(1, 2), None

    def make_mask(local_size=None, **_):
        return torch.empty(1, 1, 1, 1 + (local_size or 0), device="meta")

    AttentionInterface.register("recorded", attend)
    AttentionMaskInterface.register("recorded", make_mask)
    for module in model.modules():
        kind = type(module).__name__
        if hasattr(module, "kv_b_proj"):
            return None
        if hasattr(module, "conv1d") or kind.endswith("Experts"):  # these read their inputs' values
            module.forward = lambda hidden_states, *_, **__: hidden_states
    token = torch.zeros(1, 1, dtype=torch.long, device="meta")
    try:
        getattr(model.base_model, "language_model", model.base_model)(token, use_cache=True)
    except NotImplementedError:
        if calls:
            return None
        raise
    counts = collections.Counter(call[0] for call in calls)
    unusual = [call for call in calls if call[1:] != (call[0][2] ** -0.5, 0, False)]
    sizes, scale, softcap, sinks = (unusual or calls)[0]
    return {
        "layers": sorted([*sizes, count] for sizes, count in counts.items()),
        "scale": scale if scale != sizes[2] ** -0.5 else 0,
        "softcap": softcap,
        "sinks": sinks,
    }


def describe(config):
    model = build(config)
    return {"config": config, "linears": find_linears(model), "attention": find_attention(model)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help="all by default")
    parser.add_argument("--cases", type=int, default=3, help="random ones for each family (3)")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    AttentionInterface.register("recorded", lambda: None)
    for family in options.families or yaml.safe_load(TABLE.read_text())["families"]:
        draws = random.Random(family)
        cases = [describe({"model_type": family} | NEEDED.get(family, {}))]
        refused = 0
        while len(cases) <= options.cases:
            try:
                cases.append(describe(random_config(family, draws)))
            except Exception:  # transformers refuses some combinations
                refused += 1
                if refused > 10 * options.cases:
                    raise
        for case in cases:
            print(json.dumps(case, separators=(",", ":")))


if __name__ == "__main__":
    main()
