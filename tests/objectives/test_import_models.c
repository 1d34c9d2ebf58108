// Importing model configurations, alone and with request traces.
#include "base/random.h"
#include "objectives/import/batching.h"
#include "tests/support/importing.h"
#include "tests/support/mangle.h"
#include "tests/support/random.h"

#include <string.h>

static void a_dense_model_gives_its_linear_layers(void **state) {
    (void)state;
    const char *config = import_sample("dense.config.json");
    assert_string_equal(IMPORT(config, "--tokens", "17").out,
                        "m=17 n=4096 k=4096 dtype=bf16 x32\n"
                        "m=17 n=4096 k=14336 dtype=bf16 x32\n"
                        "m=17 n=6144 k=4096 dtype=bf16 x32\n"
                        "m=17 n=28672 k=4096 dtype=bf16 x32\n"
                        "m=17 n=128256 k=4096 dtype=bf16 x1\n");
    // Sixteen GPUs hold one of the eight KV heads each.
    assert_string_equal(IMPORT(config, "--tokens", "1", "--tp", "16", "--dtype", "fp8").out,
                        "m=1 n=512 k=4096 dtype=e4m3 x32\n"
                        "m=1 n=1792 k=4096 dtype=e4m3 x32\n"
                        "m=1 n=4096 k=256 dtype=e4m3 x32\n"
                        "m=1 n=4096 k=896 dtype=e4m3 x32\n"
                        "m=1 n=8016 k=4096 dtype=bf16 x1\n");
    assert_import_refused("--tp 3 does not divide the 32 attention heads", config, "--tp", "3");
    assert_import_refused("--tokens: '096'", config, "--tokens", "4,096");
}

static void experts_share_the_tokens_and_latent_attention_is_refused(void **state) {
    (void)state;
    const char *config = import_sample("experts.config.json");
    assert_string_equal(IMPORT(config, "--tokens", "800").out,
                        "m=100 n=640 k=1024 dtype=e4m3 x112\n"
                        "m=100 n=1024 k=320 dtype=e4m3 x112\n"
                        "m=800 n=16 k=1024 dtype=bf16 x7\n"
                        "m=800 n=288 k=1024 dtype=e4m3 x10\n"
                        "m=800 n=384 k=1024 dtype=e4m3 x10\n"
                        "m=800 n=1024 k=640 dtype=e4m3 x7\n"
                        "m=800 n=1024 k=768 dtype=e4m3 x10\n"
                        "m=800 n=1024 k=4096 dtype=e4m3 x3\n"
                        "m=800 n=1280 k=1024 dtype=e4m3 x7\n"
                        "m=800 n=1536 k=384 dtype=e4m3 x10\n"
                        "m=800 n=1792 k=256 dtype=e4m3 x10\n"
                        "m=800 n=8000 k=1024 dtype=bf16 x1\n"
                        "m=800 n=8192 k=1024 dtype=e4m3 x3\n");
    assert_contains(IMPORT(config, "--tokens", "1").out, "m=1 n=640 k=1024 dtype=e4m3 x14\n");
    assert_import_refused("latent attention", config, "--op", "attention");
}

static void families_bring_their_own_keys_and_biases(void **state) {
    (void)state;
    write_text("c", "{\"model_type\":\"gpt2\",\"n_embd\":64,\"n_head\":4,\"n_layer\":2,"
                    "\"n_inner\":null,\"vocab_size\":99,\"mood\":\"\\ud83d\\ude00\"}");
    Run run = IMPORT("c", "--tokens", "1");
    assert_string_equal(run.out, "m=1 n=64 k=64 dtype=bf16 epilogue=bias x2\n"
                                 "m=1 n=64 k=256 dtype=bf16 epilogue=bias x2\n"
                                 "m=1 n=99 k=64 dtype=bf16 x1\n"
                                 "m=1 n=192 k=64 dtype=bf16 epilogue=bias x2\n"
                                 "m=1 n=256 k=64 dtype=bf16 epilogue=bias x2\n");
    assert_contains(run.err, "bf16 is assumed");
    assert_null(strstr(run.err, "no built-in")); // not even for n=99
    assert_contains(IMPORT("c", "--tokens", "1", "--pad-vocab", "56", "--tp", "2").out,
                    "m=1 n=56 k=64 dtype=bf16 x1\n");
    assert_import_refused("--pad-vocab", "c", "--pad-vocab", "0");
    assert_import_refused("applies to --op gemm", "c", "--pad-vocab", "64", "--op", "attention");
    write_text("t.csv", "m,n,k,dtype\n1,99,64,bf16\n");
    assert_import_refused("--pad-vocab applies to a model's", "t.csv", "--pad-vocab", "64");
    run = IMPORT(import_sample("windowed.config.json"), "--tokens", "1");
    assert_contains(run.out, "m=1 n=512 k=1024 dtype=f16 x3\n");
    assert_contains(run.out, "m=1 n=1536 k=512 dtype=f16 epilogue=bias x3\n");
    assert_contains(run.err, "only the language model");
}

static void what_a_configuration_leaves_open_is_refused(void **state) {
    (void)state;
    const char *cases[][3] = {
        {"\"llama\"", "\"bert\", \"hidden_act\": \"gelu\"",
         "c:2: model_type: the layers of 'bert'"},
        {"\"llama\",\n  \"hidden_size\"", "\"new\", \"hidden_act\": \"silu\", \"h\"",
         "hidden_size: is missing"},
        {"14336", "0", "c:4: intermediate_size: must be from 1"},
        {"bfloat16", "float64", "give --dtype"},
        {"{", "{\"quantization_config\": {\"quant_method\": \"awq\"},", "'awq' is not supported"},
        {"{", "{\"layer_types\": [\"mamba\"],", "'mamba' layers"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        copy_file(import_sample("dense.config.json"), "c");
        edit_file("c", cases[i][0], cases[i][1]);
        assert_import_refused(cases[i][2], "c");
    }
}

// The steps have 120 tokens (two prompts), 2 and 1; then 8192 and 808 for the long prompt.
static void requests_become_the_steps_of_a_server(void **state) {
    (void)state;
    const char *config = import_sample("dense.config.json");
    const char *shapes = IMPORT(import_sample("requests.csv"), config, "--points").out;
    assert_string_equal(IMPORT(config, import_sample("requests.jsonl"), "--grid").out, shapes);
    int sizes[] = {1, 2, 128, 1024, 8192};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_contains(shapes,
                        arena_printf(ARENA, "m=%d n=6144 k=4096 dtype=bf16 x32\n", sizes[i]));
    assert_contains(shapes, "m=1 n=128256 k=4096 dtype=bf16 x2\n");
    assert_contains(shapes, "m=2 n=128256 k=4096 dtype=bf16 x2\n");
    assert_import_refused("name the model's config.json", import_sample("requests.csv"));
    assert_import_refused("one or the other", config, import_sample("requests.csv"), "--tokens",
                          "1");
}

static void a_sliding_window_clips_decoding_unless_it_is_off(void **state) {
    (void)state;
    copy_file(import_sample("windowed.config.json"), "c");
    write_text("r", "{\"timestamp\": 0, \"input_length\": 100, \"output_length\": 11}");
    Run run = IMPORT("c", "r", "--op", "attention", "--points");
    assert_string_equal(
        run.out, "q_len=1 kv_len=64 heads=8 kv_heads=2 head_dim=128 causal=true dtype=f16 x20\n"
                 "q_len=1 kv_len=128 heads=8 kv_heads=2 head_dim=128 causal=true dtype=f16 x10\n"
                 "q_len=128 kv_len=128 heads=8 kv_heads=2 head_dim=128 causal=true dtype=f16 x1\n");
    assert_contains(run.err, "skipped 2 calls: prefill past a sliding window");
    edit_file("c", "true", "false");
    assert_string_equal(
        IMPORT("c", "r", "--op", "attention", "--points").out,
        "q_len=1 kv_len=128 heads=8 kv_heads=2 head_dim=128 causal=true dtype=f16 x30\n"
        "q_len=128 kv_len=128 heads=8 kv_heads=2 head_dim=128 causal=true dtype=f16 x3\n");
}

static void a_long_trace_loses_no_row_and_keeps_its_line_numbers(void **state) {
    (void)state;
    const char *config = import_sample("dense.config.json");
    const char *rows = arena_printf(ARENA, "Title\nTIMESTAMP;ContextTokens;GeneratedTokens\n%s",
                                    mangle_repeat("2024-01-01 00:00:00;\"1,000\";2\n", 90000));
    write_text("r", rows);
    Run run = IMPORT(config, "r");
    assert_contains(run.err, "90000 requests");
    assert_contains(run.err, "the modelled server falls");
    write_text("r", arena_printf(ARENA, "%s01/02/2024 00:00:00;1;1\n", rows));
    assert_import_refused("r:90003: TIMESTAMP: expected a time", config, "r");
}

static void batching_serves_every_token_exactly_once(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        Random random = {seed};
        Server server = {1 + (int64_t)random_below(&random, 256), 256, 0.01, 40000};
        Traffic traffic = traffic_start(ARENA, &server);
        Batcher *batcher = batcher_start(ARENA, &traffic);
        double tokens = 0;
        double outputs = 0;
        for (int i = 0; i < 500; i++) {
            TracedRequest request = {(double)(seed * seed) * random_unit(&random),
                                     1 + (int32_t)random_below(&random, 700),
                                     1 + (int32_t)random_below(&random, 700)};
            assert_ok(batcher_add(batcher, request, ERROR));
            tokens += request.prompt + request.output - 1;
            outputs += request.output;
        }
        batcher_finish(batcher);
        for (int64_t i = 0; i <= server.step_tokens; i++)
            tokens -= (double)i * traffic.by_tokens[i];
        for (int64_t i = 0; i <= server.max_batch; i++)
            outputs -= (double)i * traffic.by_sampled[i];
        assert_true(tokens == 0 && outputs == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_dense_model_gives_its_linear_layers),
        TEST(experts_share_the_tokens_and_latent_attention_is_refused),
        TEST(families_bring_their_own_keys_and_biases),
        TEST(what_a_configuration_leaves_open_is_refused),
        TEST(requests_become_the_steps_of_a_server),
        TEST(a_sliding_window_clips_decoding_unless_it_is_off),
        TEST(a_long_trace_loses_no_row_and_keeps_its_line_numbers),
        TEST(batching_serves_every_token_exactly_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
