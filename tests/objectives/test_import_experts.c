// Importing a model's routed experts, as whole layers, as grouped products or as GEMMs.
#include "tests/support/importing.h"

#include <string.h>

#define CONFIG "config.json"
#define EXPERTS_OF CONFIG, "--op=experts"
#define LAYER " picks=2 experts=16 inner=384 hidden=512 dtype="
#define ROW ", picks: 2, experts: 16, inner: 384, hidden: 512, "

// The sample, with one text replaced. In the new one, ' stands for ".
static void write_edited(const char *from, const char *to) {
    char *json = arena_strdup(ARENA, to);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    copy_file(import_sample("routed.config.json"), CONFIG);
    edit_file(CONFIG, from, json);
}

static void write_with(const char *keys) {
    write_edited("{", arena_printf(ARENA, "{%s", keys));
}

static void write_quantized(const char *keys) {
    write_with(arena_printf(ARENA, "'quantization_config': {%s},", keys));
}

static void a_layer_is_one_call_or_two_products(void **state) {
    (void)state;
    write_with("");
    assert_string_equal(IMPORT(EXPERTS_OF).out, "tokens=1" LAYER "bf16 x3\n"
                                                "tokens=16" LAYER "bf16 x3\n"
                                                "tokens=4096" LAYER "bf16 x3\n");
    assert_string_equal(
        IMPORT(CONFIG, "--op=grouped_gemm", "--tokens=5", "--tp=2", "--skew=3").out,
        "tokens=5 picks=2 experts=16 n=192 k=512 dtype=bf16 skew=3 epilogue=swiglu x3\n"
        "tokens=5 picks=2 experts=16 n=512 k=192 dtype=bf16 skew=3 epilogue=weighted "
        "a_rows=per_pick x3\n");
    assert_null(strstr(IMPORT(EXPERTS_OF, "--tokens=1").err, "warning"));
}

static void tokens_are_ranged_and_padded_like_m(void **state) {
    (void)state;
    write_with("");
    assert_exit(TUNECTL("import", EXPERTS_OF, "--tokens=1..300,4096", "--skew=4", "-o", "o.yaml"),
                0);
    assert_contains(read_text("o.yaml"), "{tokens: 1..300" ROW "skew: 4, weight: 3}");
    assert_contains(read_text("o.yaml"), "{tokens: 4096" ROW "skew: 4, weight: 3}");
    assert_string_equal(IMPORT(EXPERTS_OF, "--tokens=3,4,9", "--pad-to=4,8").out,
                        "tokens=4" LAYER "bf16 x6\ntokens=9" LAYER "bf16 x3\n");
    assert_string_equal(IMPORT(EXPERTS_OF, "--tokens=1,300", "--max-shapes=1", "--grid").out,
                        "tokens=384" LAYER "bf16 x3\n");

    // One prompt of 100 tokens, and then two steps that decode.
    write_text("t.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-31 18:15:46.68,100,3\n");
    const char *out = assert_exit(TUNECTL("import", EXPERTS_OF, "t.csv"), 0).out;
    assert_contains(out, "{tokens: 1" ROW "weight: 6}");
    assert_contains(out, "{tokens: 100" ROW "weight: 3}");
    assert_contains(out, "{tokens: 1..128" ROW "weight: 0.009}");
    assert_string_equal(IMPORT(EXPERTS_OF, "t.csv", "--pad-to=2,50,200").out,
                        "tokens=2" LAYER "bf16 x6\n"
                        "tokens=50" LAYER "bf16 x0.009\n"
                        "tokens=200" LAYER "bf16 x3\n");

    write_edited("\"num_experts\": 16, \"num_experts_per_tok\": 2",
                 "'num_experts': 64, 'num_experts_per_tok': 32");
    assert_import_refused("--tokens: tokens x picks is past the limit", EXPERTS_OF,
                          "--tokens=1..1000000");
}

static void ep_divides_whole_experts(void **state) {
    (void)state;
    write_with("");
    assert_string_equal(
        IMPORT(EXPERTS_OF, "--tokens=1", "--tp=4", "--ep=4").out,
        "tokens=1 picks=2 experts=4 inner=384 hidden=512 dtype=bf16 router_experts=16 x3\n");
    assert_string_equal(IMPORT(EXPERTS_OF, "--tokens=1", "--tp=4", "--ep=1").out,
                        "tokens=1 picks=2 experts=16 inner=96 hidden=512 dtype=bf16 x3\n");
    assert_import_refused("--ep 3 does not divide the 16 experts", EXPERTS_OF, "--ep=3");

    write_edited("384", "386");
    assert_import_refused("--tp 4 does not divide the 386 columns", EXPERTS_OF, "--tp=4");
    assert_contains(IMPORT(EXPERTS_OF, "--tp=4", "--ep=4").out, " inner=386 ");

    // Experts that stay GEMMs keep their rows, and this GPU has 4 in each of 3 layers.
    write_edited("silu", "gelu");
    const char *out = IMPORT(CONFIG, "--tokens=800", "--tp=4", "--ep=4").out;
    assert_contains(out, "m=100 n=512 k=384 dtype=bf16 x12\nm=100 n=768 k=512 dtype=bf16 x12\n");
    assert_contains(out, "m=800 n=512 k=384 dtype=bf16 x1\n"); // the dense layer is still split
}

static void options_without_a_use_are_refused(void **state) {
    (void)state;
    const char *dense = import_sample("dense.config.json");
    assert_import_refused("has no experts; leave out --op experts", dense, "--op=experts");
    assert_import_refused("has no experts; leave out --ep", dense, "--ep=2");
    write_with("");
    assert_import_refused("--skew applies to --op experts", CONFIG, "--skew=2");
    assert_import_refused("--ep applies to --op gemm", CONFIG, "--op=attention", "--ep=2");
    assert_import_refused("--skew", EXPERTS_OF, "--skew=-1");
    assert_import_refused("--ep", EXPERTS_OF, "--ep=0");
    assert_import_refused("no file is one", import_sample("shapes.csv"), "--ep=2");
}

static void gemms_leave_the_experts_out_of_their_coverage(void **state) {
    (void)state;
    write_with("");
    Run run = IMPORT(CONFIG, "--tokens=1");
    assert_string_equal(run.out, "m=1 n=16 k=512 dtype=bf16 x3\n"
                                 "m=1 n=512 k=512 dtype=bf16 x4\n"
                                 "m=1 n=512 k=1536 dtype=bf16 x1\n"
                                 "m=1 n=1000 k=512 dtype=bf16 x1\n"
                                 "m=1 n=1024 k=512 dtype=bf16 x4\n"
                                 "m=1 n=3072 k=512 dtype=bf16 x1\n");
    assert_contains(run.err,
                    "skipped 12 calls: routed experts are left to `tunectl import --op experts`");
    // One token reads 6 x 1152 x 512 weights of experts, and 11,800 x 512 others.
    assert_contains(TUNECTL("import", CONFIG, "--tokens=1").out, "skipped calls have 37%");
}

static void assert_not_covered(const char *cause) {
    assert_import_refused(arena_printf(ARENA, "does not cover its experts: %s", cause), EXPERTS_OF);
    assert_import_refused(cause, CONFIG, "--op=grouped_gemm");
    const char *said = IMPORT(CONFIG).err;
    assert_contains(said, arena_printf(ARENA, "does not cover them: %s", cause));
    assert_null(strstr(said, "skipped"));
}

static void other_functions_stay_gemms(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"'gpt_oss'", "they have biases and a clamped activation"},
        {"'llama4_text'", "the router weights their input"},
        {"'nemotron_h', 'hybrid_override_pattern': 'M*EE'", "they have no gate"},
        {"'gemma4_text', 'enable_moe_block': true, 'top_k_experts': 2",
         "their activation is gelu_pytorch_tanh"},
        {"'qwen3_moe', 'swiglu_limit': 7.5", "their activation is clamped"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_edited("\"qwen3_moe\"", cases[i][0]);
        assert_not_covered(cases[i][1]);
    }
    write_edited("silu", "relu");
    assert_not_covered("their activation is relu");
    write_edited("\"num_experts\": 16", "'num_experts': 2048");
    assert_not_covered("experts is past the limit of 1024");
}

#define BLOCKS "'quant_method': 'fp8', 'weight_block_size': [128, 128]"

static void of_fp8_only_blocks_are_covered(void **state) {
    (void)state;
    write_quantized(BLOCKS);
    assert_string_equal(IMPORT(EXPERTS_OF, "--tokens=1").out, "tokens=1" LAYER "e4m3_block x3\n");
    assert_null(strstr(IMPORT(EXPERTS_OF, "--tp=4", "--ep=4").err, "line up"));
    assert_contains(IMPORT(EXPERTS_OF, "--tp=2").err, "a part of mlp.experts.gate_up_proj is not");
    assert_null(strstr(IMPORT(CONFIG, "--tp=2").err, "line up"));

    write_quantized(BLOCKS ", 'ignored_layers': ['model.layers.1.mlp.experts']");
    assert_string_equal(IMPORT(EXPERTS_OF, "--tokens=1").out,
                        "tokens=1" LAYER "bf16 x1\ntokens=1" LAYER "e4m3_block x2\n");
    write_quantized(BLOCKS ", 'ignored_layers': ['model.layers.1.mlp.experts.0.up_proj']");
    Run run = IMPORT(EXPERTS_OF, "--tokens=1");
    assert_string_equal(run.out, "tokens=1" LAYER "e4m3_block x2\n");
    assert_contains(run.err, "skipped 1 call: their matrices differ in type");
    assert_contains(IMPORT(CONFIG, "--tokens=1").out, "m=1 n=512 k=384 dtype=e4m3_block_t x2\n");

    write_quantized("'quant_method': 'fp8'");
    assert_not_covered("their type is e4m3, and --dtype must");
    write_quantized("'quant_method': 'fbgemm_fp8'");
    assert_not_covered("their type is e4m3_channel, and --dtype must");
    write_edited("bfloat16", "float32");
    assert_not_covered("their type is f32, and --dtype must");
    write_quantized("'quant_method': 'awq'");
    assert_import_refused("they are quantized by the method 'awq'; --dtype", EXPERTS_OF);
    assert_string_equal(IMPORT(EXPERTS_OF, "--tokens=1", "--dtype=e4m3_block_t").out,
                        "tokens=1" LAYER "e4m3_block x3\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_layer_is_one_call_or_two_products),
        TEST(tokens_are_ranged_and_padded_like_m),
        TEST(ep_divides_whole_experts),
        TEST(options_without_a_use_are_refused),
        TEST(gemms_leave_the_experts_out_of_their_coverage),
        TEST(other_functions_stay_gemms),
        TEST(of_fp8_only_blocks_are_covered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
