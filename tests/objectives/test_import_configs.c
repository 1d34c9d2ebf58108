// What a config.json says beyond its sizes: defaults, foreign keys and quantization.
#include "base/random.h"
#include "kernels/gemm/gemm.h"
#include "objectives/import/import.h"
#include "objectives/import/module_names.h"
#include "tests/support/importing.h"
#include "tests/support/mangle.h"
#include "tests/support/random.h"

#include <string.h>

// The products of write_model's Llama, with all but the logits in this type.
static const char *all_in(const char *dtype) {
    return arena_printf(ARENA,
                        "m=1 n=512 k=512 dtype=%s x4\n"
                        "m=1 n=512 k=1536 dtype=%s x4\n"
                        "m=1 n=768 k=512 dtype=%s x4\n"
                        "m=1 n=1000 k=512 dtype=bf16 x1\n"
                        "m=1 n=3072 k=512 dtype=%s x4\n",
                        dtype, dtype, dtype, dtype);
}

// JSON, with ' for ".
static void write_json(const char *path, const char *text) {
    char *json = arena_strdup(ARENA, text);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    write_text(path, json);
}

static void write_model(const char *type, const char *more) {
    write_json("config.json",
               arena_printf(ARENA,
                            "{'model_type': '%s', 'hidden_size': 512, 'num_hidden_layers': 4, "
                            "'num_attention_heads': 8, 'num_key_value_heads': 2, 'head_dim': 64, "
                            "'vocab_size': 1000, 'intermediate_size': 1536, 'hidden_act': 'silu', "
                            "'torch_dtype': 'bfloat16'%s%s}",
                            type, *more ? ", " : "", more));
}

static Run import_model(const char *type, const char *more) {
    write_model(type, more);
    return IMPORT("config.json", "--tokens", "1");
}

static Run import_quantized(const char *quantization) {
    return import_model("llama", arena_printf(ARENA, "'quantization_config': %s", quantization));
}

static void llama_4_has_dense_layers_and_shared_experts(void **state) {
    (void)state;
    Run run = import_model("llama4_text", "'intermediate_size_mlp': 2048, 'num_local_experts': 16, "
                                          "'interleave_moe_layer_step': 2");
    assert_string_equal(run.out, "m=1 n=16 k=512 dtype=bf16 x2\n"
                                 "m=1 n=512 k=512 dtype=bf16 x4\n"
                                 "m=1 n=512 k=1536 dtype=bf16 x4\n"
                                 "m=1 n=512 k=2048 dtype=bf16 x2\n"
                                 "m=1 n=768 k=512 dtype=bf16 x4\n"
                                 "m=1 n=1000 k=512 dtype=bf16 x1\n"
                                 "m=1 n=3072 k=512 dtype=bf16 x4\n"
                                 "m=1 n=4096 k=512 dtype=bf16 x2\n");
}

static void a_sparse_configuration_gets_its_familys_defaults(void **state) {
    (void)state;
    write_json("c", "{'model_type': 'gemma3', 'torch_dtype': 'bfloat16', 'text_config': "
                    "{'hidden_size': 640, 'intermediate_size': 1280, 'num_hidden_layers': 6, "
                    "'sliding_window': 128, 'query_pre_attn_scalar': 100}}");
    Run run = IMPORT("c", "--tokens", "1");
    assert_contains(run.out, "m=1 n=4096 k=640 dtype=bf16 x6\n");
    assert_contains(run.err, "the defaults of 'gemma3' are assumed: num_attention_heads 8, "
                             "num_key_value_heads 4, head_dim 256, vocab_size 262208\n");
    run = IMPORT("c", "--op", "attention", "--tokens", "256");
    assert_string_equal(
        run.out,
        "q_len=256 kv_len=256 heads=8 kv_heads=4 head_dim=256 causal=true dtype=bf16 x1\n");
    assert_contains(run.err, "skipped 5 calls: prefill past a sliding window");
    assert_contains(run.err, "a scale of 0.1 in place of 0.0625");
}

static void a_key_that_is_not_understood_is_named(void **state) {
    (void)state;
    assert_null(strstr(import_model("llama", "'rope_theta': 1e6, 'extra': null").err, "warning"));
    assert_contains(import_model("llama", "'num_experts': 8, 'gate': true, 'off': false").err,
                    "are not understood: num_experts, gate\n");
    Run run = import_model("novel", "'attention_bias': true, 'gated': false");
    assert_contains(run.err, "'novel' is not known");
    assert_contains(run.err, "are not understood: gated\n");
    assert_contains(run.out, "m=1 n=768 k=512 dtype=bf16 epilogue=bias x4\n");
    assert_contains(import_model("novel", "'patch_size': 14").err, "understood: patch_size\n");
    write_model("novel", "'o_lora_rank': 64, 'o_groups': 2");
    assert_import_refused("it has keys that Llama's lack: o_lora_rank, o_groups;", "config.json");
}

static void a_family_with_experts_may_have_none(void **state) {
    (void)state;
    const char *dense = import_model("llama", "").out;
    assert_string_equal(import_model("qwen3_moe", "'num_experts': 0").out, dense);
    assert_string_equal(import_model("glm4_moe", "'n_routed_experts': null").out, dense);
}

static void the_logits_of_a_traces_step_are_those_of_its_sequences(void **state) {
    (void)state;
    write_model("llama", "");
    Import import;
    Strings paths = {(const char *[]){"config.json", import_sample("requests.csv")}, 2};
    assert_ok(import_files(ARENA, &paths, &(ImportOptions){&GEMM, .server = SERVER_DEFAULT},
                           &import, ERROR));
    LayerCalls calls = import_step(ARENA, &import, 4096);
    assert_string_equal(calls.items[0].name, "self_attn.qkv_proj");
    assert_int_equal(calls.items[0].shape.field[GEMM_M], 4096);
    assert_string_equal(calls.items[calls.count - 1].name, "lm_head");
    assert_int_equal(calls.items[calls.count - 1].shape.field[GEMM_M], 2);
}

static void options_for_a_model_need_one(void **state) {
    (void)state;
    write_model("llama", "");
    assert_contains(TUNECTL("import", "config.json", "--op=attention", "--page-size=32").out,
                    "\npage_size: 32\n");
    assert_import_refused("applies to --op attention", "config.json", "--page-size=32");
    assert_import_refused("applies to --op varlen_attention", "config.json", "--kv-dtype=fp8");
    assert_import_refused(".: cannot read a folder; name a file", ".");
    assert_import_refused("no file is one", import_sample("shapes.csv"), "--target=server");
}

static void layers_of_one_size_share_a_range(void **state) {
    (void)state;
    write_model("llama", "");
    Run run = TUNECTL("import", "config.json", "--target=transformers", "--tokens=1..64");
    assert_contains(assert_exit(run, 0).out, "{m: 1..64, n: 512, k: 512, weight: 8}");
    assert_contains(run.out, "{m: 1..64, n: 1536, k: 512, weight: 8}");
}

static void a_layer_may_have_sizes_of_its_own(void **state) {
    (void)state;
    Run run = import_model("llama", "'per_layer_config': {'2': {'intermediate_size': 256}}");
    assert_contains(run.out, "m=1 n=512 k=256 dtype=bf16 x1\n");
    assert_contains(run.out, "m=1 n=512 k=1536 dtype=bf16 x3\n");
}

static void hybrid_layers_are_split_by_their_heads(void **state) {
    (void)state;
    write_model("qwen3_5", "'linear_num_key_heads': 2, 'linear_num_value_heads': 4");
    Run run = IMPORT("config.json", "--tokens", "1", "--tp", "2");
    assert_contains(run.out, "m=1 n=4 k=512 dtype=bf16 x3\n");   // b and a
    assert_contains(run.out, "m=1 n=768 k=512 dtype=bf16 x3\n"); // q, k, v and z
    assert_contains(run.out, "m=1 n=640 k=512 dtype=bf16 x1\n"); // q with its gate, k and v
    assert_import_refused("--tp 4 does not divide the 2 key heads", "config.json", "--tp", "4");
}

// The form of compressed-tensors, with more keys for the weights and for the activations.
#define FP8_GROUP(weights, inputs)                                                                 \
    "{'quant_method': 'compressed-tensors', 'config_groups': {'group_0': {'targets': ['Linear'], " \
    "'weights': {'type': 'float', 'num_bits': 8" weights "}, "                                     \
    "'input_activations': {'type': 'float', 'num_bits': 8" inputs "}}}}"
#define BY(strategy) ", 'strategy': '" strategy "'"
#define IN_BLOCKS "{'quant_method': 'fp8', 'fmt': 'e4m3', 'weight_block_size': [128, 128]}"

static void fp8_is_found_in_every_form(void **state) {
    (void)state;
    const char *forms[][2] = {
        {"{'quant_method': 'fp8', 'activation_scheme': 'static', 'weight_block_size': null}",
         "e4m3"},
        {"{'quant_algo': 'FP8', 'ignore': ['lm_head'], 'producer': {'name': 'modelopt'}}", "e4m3"},
        {FP8_GROUP("", ""), "e4m3"},
        {FP8_GROUP(BY("tensor"), BY("tensor")), "e4m3"},
        {IN_BLOCKS, "e4m3_block_t"},
        {"{'quant_algo': 'fp8_pb_wo'}", "e4m3_block_t"},
        {FP8_GROUP(BY("block") ", 'block_structure': [128, 128]",
                   BY("group") ", 'group_size': 128"),
         "e4m3_block_t"},
        {FP8_GROUP(BY("block") ", 'block_structure': '128x128'", ", 'group_size': 128"),
         "e4m3_block_t"},
        {"{'quant_method': 'fbgemm_fp8', 'modules_to_not_convert': ['lm_head']}", "e4m3_channel"},
        {"{'quant_algo': 'FP8_PER_CHANNEL_PER_TOKEN'}", "e4m3_channel"},
        {FP8_GROUP(BY("channel"), BY("token")), "e4m3_channel"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        Run run = import_quantized(forms[i][0]);
        assert_string_equal(run.out, all_in(forms[i][1]));
        assert_int_equal(strstr(run.err, "warning") != NULL, text_same(forms[i][1], "e4m3"));
        const char *older = arena_printf(ARENA, "'compression_config': %s", forms[i][0]);
        assert_string_equal(import_model("llama", older).out, all_in(forms[i][1]));
    }
    assert_null(strstr(import_quantized("{}").out, "e4m3"));
    assert_null(strstr(import_quantized("{'quant_algo': null}").out, "e4m3"));
}

static void other_scales_are_refused_by_name(void **state) {
    (void)state;
    const char *forms[][2] = {
        {"{'quant_method': 'fp8', 'weight_block_size': [64, 32]}",
         "64x32 with activations by 1x32"},
        {"{'quant_method': 'fp8', 'weight_block_size': 128}", "128 with activations by group"},
        {"{'quant_method': 'fp8', 'weight_block_size': {'n': 128, 'k': 128}}",
         "block with activations by group"},
        {"{'quant_method': 'fp8', 'weight_block_size': [128, 128], 'activation_scheme': 'static'}",
         "128x128 with activations by tensor"},
        {FP8_GROUP(BY("channel"), BY("tensor")), "channel with activations by tensor"},
        {FP8_GROUP("", BY("token")), "tensor with activations by token"},
        {FP8_GROUP(BY("block") ", 'block_structure': [128, 128]", BY("token")),
         "128x128 with activations by token"},
        {FP8_GROUP(", 'group_size': 32", ", 'group_size': 32"), "1x32 with activations by 1x32"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        write_model("llama", arena_printf(ARENA, "'quantization_config': %s", forms[i][0]));
        assert_import_refused(
            arena_printf(ARENA, "'fp8 weights by %s' is not supported", forms[i][1]),
            "config.json");
    }
}

static void block_scales_follow_the_target_unless_a_type_is_given(void **state) {
    (void)state;
    write_model("llama", "'quantization_config': " IN_BLOCKS);
    assert_string_equal(IMPORT("config.json", "--tokens=1", "--target=transformers").out,
                        "m=1 n=128 k=512 dtype=e4m3_block x8\n"
                        "m=1 n=512 k=512 dtype=e4m3_block x8\n"
                        "m=1 n=512 k=1536 dtype=e4m3_block x4\n"
                        "m=1 n=1000 k=512 dtype=bf16 x1\n"
                        "m=1 n=1536 k=512 dtype=e4m3_block x8\n");
    const char *types[] = {"e4m3", "e4m3_block", "e4m3_block_t", "e4m3_channel"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        assert_string_equal(IMPORT("config.json", "--tokens=1", "--dtype", types[i]).out,
                            all_in(types[i]));
        assert_contains(IMPORT("config.json", "--op=attention", "--dtype", types[i]).out,
                        "dtype=bf16");
    }
    assert_import_refused("bf16_f32 is a pair of types", "config.json", "--dtype=bf16_f32");
}

static void scales_that_do_not_fit_the_checkpoint_are_noted(void **state) {
    (void)state;
    write_model("llama", "'quantization_config': " IN_BLOCKS);
    const char *said = IMPORT("config.json", "--tp=2").err; // K has 64 rows, and the gate 768
    assert_contains(said, "a part of self_attn.qkv_proj is not a multiple of 128 rows");
    assert_null(strstr(said, "gate_up_proj"));
    assert_null(strstr(IMPORT("config.json", "--tp=2", "--target=transformers").err, "line up"));
    edit_file("config.json", "bfloat16", "float16");
    assert_contains(IMPORT("config.json").err, "with results in bf16, not in its f16");
}

static void a_quantizers_own_file_is_read(void **state) {
    (void)state;
    write_json("hf_quant_config.json",
               "{'a': '\\ud83e\\udd17', 'quantization': {'quant_algo': 'FP8', "
               "'kv_cache_quant_algo': 'FP8', 'exclude_modules': []}}");
    assert_string_equal(import_model("llama", "").out, all_in("e4m3"));
    assert_contains(IMPORT("config.json", "--op", "attention").err, "KV cache is quantized");
    copy_file("config.json", "other.config.json");
    assert_null(strstr(IMPORT("other.config.json").out, "e4m3"));
    write_json("other.quantize_config.json", "{'bits': 4}");
    assert_import_refused("other.quantize_config.json:1: the method 'gptq'", "other.config.json");
    assert_null(strstr(IMPORT("other.config.json", "--dtype", "f16").out, "bf16"));
    write_text("hf_quant_config.json", "{\"quantization\": {");
    assert_import_refused("hf_quant_config.json:", "config.json");
    assert_exit(RUN("ln", "-sf", "nowhere", "hf_quant_config.json"), 0);
    assert_import_refused("hf_quant_config.json: cannot read", "config.json");
}

static void layers_that_are_left_out_keep_their_type(void **state) {
    (void)state;
    const char *lists[] = {
        "'model.layers.0.mlp.down_proj', 'model.layers.3.mlp.down_proj'",
        "'language_model.model.layers.0.mlp.down*', 'model.layers.3*.down_proj'",
        "'re:.*\\\\.(?:0|3)\\\\.mlp\\\\.down_proj$', 're:layers\\\\.\\\\d+'",
        "'re:\\\\A[\\\\w.]*[03]\\\\.mlp.down_proj\\\\Z', 're:model.layers.[\\\\d]+.self_attn'",
        "'layers.0.mlp.down_proj', '3.mlp.down_proj', 'gate', 'vision_tower.layers.1.mlp'",
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        Run run = import_quantized(
            arena_printf(ARENA, "{'quant_algo': 'FP8', 'ignore': [%s]}", lists[i]));
        assert_contains(run.out, "m=1 n=512 k=1536 dtype=bf16 x2\n");
        assert_contains(run.out, "m=1 n=512 k=1536 dtype=e4m3 x2\n");
        assert_contains(run.out, "m=1 n=3072 k=512 dtype=e4m3 x4\n");
    }
    // Projections of different types cannot be fused.
    Run run = import_quantized("{'quant_method': 'fp8', 'ignored_layers': ['q_proj']}");
    assert_contains(run.out, "m=1 n=256 k=512 dtype=e4m3 x4\nm=1 n=512 k=512 dtype=bf16 x4\n");
    run = import_quantized("{'quant_method': 'fp8', 'ignore': ['re:.*v_proj', '*up_proj']}");
    assert_contains(run.out, "m=1 n=640 k=512 dtype=e4m3 x4\n");
    assert_contains(run.out, "m=1 n=1536 k=512 dtype=e4m3 x4\n");
    write_model("llama", "'quantization_config': {'quant_algo': 'FP8', 'ignore': ['re:(?!a)b']}");
    assert_import_refused("cannot tell which layers 're:(?!a)b' names", "config.json");
}

static void other_schemes_are_skipped_and_lower_the_coverage(void **state) {
    (void)state;
    Run run =
        import_quantized("{'quant_algo': 'MIXED_PRECISION', 'quantized_layers': "
                         "{'lm_head': {'quant_algo': 'FP8'}, 'mlp': {'quant_algo': 'NVFP4'}}}");
    assert_string_equal(run.out, "m=1 n=512 k=512 dtype=bf16 x4\n"
                                 "m=1 n=768 k=512 dtype=bf16 x4\n"
                                 "m=1 n=1000 k=512 dtype=e4m3 x1\n");
    assert_contains(run.err, "skipped 8 calls: the method 'NVFP4' is not supported");
    assert_contains(TUNECTL("import", "config.json").out, "skipped calls have");
    write_model("llama", "'quantization_config': {'config_groups': {'g': {'weights': {'type': "
                         "'float', 'num_bits': 8}, 'input_activations': null}}}");
    assert_import_refused("'float8 weights with 16-bit activations' is not", "config.json");
}

static void sizes_past_a_limit_are_refused(void **state) {
    (void)state;
    write_json("c", "{'model_type': 'llama', 'num_hidden_layers': 10001}");
    assert_import_refused("the limit of 10000", "c");
    write_json("c", "{'model_type': 'llama', 'head_dim': 16777216, 'num_attention_heads': 1024}");
    assert_import_refused("a weight of 17179869184 x 4096", "c");
    write_json("c", arena_printf(ARENA,
                                 "{'model_type': 'llama', 'num_hidden_layers': 10000, "
                                 "'quantization_config': {'quant_algo': 'FP8', 'ignore': [%s'*']}}",
                                 mangle_repeat("'a*', ", 10)));
    assert_import_refused("has 11 patterns, and the limit for 10000 layers is 10", "c");
}

static void a_plain_name_covers_whole_parts_only(void **state) {
    (void)state;
    const char *parts[] = {"a", "ab", "b", "1", "10"};
    Random random = {1};
    for (int round = 0; round < 2000; round++) {
        Text texts[2] = {{.arena = ARENA}, {.arena = ARENA}};
        for (size_t i = 0; i < 2; i++) {
            for (size_t left = 1 + random_below(&random, 2 + 3 * i); left > 0; left--) {
                text_separate(&texts[i], ".");
                text_printf(&texts[i], "%s", parts[random_below(&random, COUNT_OF(parts))]);
            }
        }
        ModuleNames names = {.plain.arena = ARENA};
        assert_ok(module_names_add(&names, NULL, texts[0].data, &names, ERROR));
        bool within = strstr(arena_printf(ARENA, ".%s.", texts[1].data),
                             arena_printf(ARENA, ".%s.", texts[0].data)) != NULL;
        assert_int_equal(module_names_find(&names, texts[1].data) != NULL, within);
    }
}

// Any key of any family may get any kind of value.
static void a_wrong_value_is_refused_or_imported(void **state) {
    (void)state;
    const char *values[] = {"0",  "-1",     "null",     "true",        "\"x\"", "[]",
                            "{}", "[1, 2]", "[[], {}]", "{\"a\": []}", "0.5",   "16777216"};
    Strings lines = text_split(ARENA, read_text(import_sample("families.jsonl")), '\n');
    Random random = {1};
    for (size_t i = 0; i + 1 < lines.count; i++) {
        const char *config = strchr(lines.items[i] + 1, '{');
        int length = (int)strcspn(config, "}");
        const char *colon = strchr(config + random_below(&random, (size_t)length), ':');
        if (colon > config + length || colon[1] == '[')
            continue;
        const char *rest = colon + strcspn(colon, ",}");
        write_text("c", arena_printf(ARENA, "%.*s: %s%.*s}", (int)(colon - config), config,
                                     values[random_below(&random, COUNT_OF(values))],
                                     (int)(config + length - rest), rest));
        Arena arena = {0};
        Import import;
        ImportOptions options = {OPERATIONS[i % 2], .tp = 1 + (int64_t)random_below(&random, 2),
                                 .server = SERVER_DEFAULT};
        if (import_files(&arena, &(Strings){(const char *[]){"c"}, 1}, &options, &import, ERROR))
            assert_true(import.workload.shapes.count > 0);
        else
            assert_int_equal(ERROR->status, STATUS_BAD_INPUT);
        error_clear(ERROR);
        arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(llama_4_has_dense_layers_and_shared_experts),
        TEST(a_sparse_configuration_gets_its_familys_defaults),
        TEST(a_key_that_is_not_understood_is_named),
        TEST(a_family_with_experts_may_have_none),
        TEST(the_logits_of_a_traces_step_are_those_of_its_sequences),
        TEST(options_for_a_model_need_one),
        TEST(layers_of_one_size_share_a_range),
        TEST(a_layer_may_have_sizes_of_its_own),
        TEST(hybrid_layers_are_split_by_their_heads),
        TEST(fp8_is_found_in_every_form),
        TEST(other_scales_are_refused_by_name),
        TEST(block_scales_follow_the_target_unless_a_type_is_given),
        TEST(scales_that_do_not_fit_the_checkpoint_are_noted),
        TEST(a_quantizers_own_file_is_read),
        TEST(layers_that_are_left_out_keep_their_type),
        TEST(other_schemes_are_skipped_and_lower_the_coverage),
        TEST(sizes_past_a_limit_are_refused),
        TEST(a_plain_name_covers_whole_parts_only),
        TEST(a_wrong_value_is_refused_or_imported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
