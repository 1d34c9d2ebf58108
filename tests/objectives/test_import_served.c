// Importing a model's attention as a server calls it.
#include "tests/support/importing.h"

#define OP "--op=varlen_attention"
#define HEADS " heads=4 kv_heads=2 head_dim=64 causal=true dtype=bf16"

static void write_model(const char *type, const char *keys) {
    write_text("config.json",
               arena_printf(ARENA,
                            "{\"model_type\": \"%s\", \"hidden_size\": 256, \"head_dim\": 64, "
                            "\"num_hidden_layers\": 2, \"num_attention_heads\": 4, %s"
                            "\"num_key_value_heads\": 2, \"intermediate_size\": 512, "
                            "\"vocab_size\": 99, \"dtype\": \"bfloat16\"}",
                            type, keys));
}

// The second prompt arrives while the first request decodes, and ends with its own step.
static void a_step_is_one_call_with_its_mix(void **state) {
    (void)state;
    write_model("llama", "");
    write_text("trace.csv", "TIMESTAMP,ContextTokens,GeneratedTokens\n"
                            "2023-11-16 18:15:46.000,700,11\n"
                            "2023-11-16 18:15:46.050,100,1\n");
    assert_string_equal(IMPORT("config.json", "trace.csv", OP).out,
                        "q_len=1 kv_len=1024" HEADS " page_size=16 mean_kv_len=1024 x18\n"
                        "q_len=1024 kv_len=1024" HEADS
                        " page_size=16 tokens=769 prefill_kv_len=768 x2\n"
                        "batch=2 q_len=128 kv_len=1024" HEADS
                        " page_size=16 tokens=130 mean_kv_len=768 prefill_kv_len=128 x2\n");
}

static void the_window_scale_and_cap_are_the_models(void **state) {
    (void)state;
    write_model("gemma2", "\"query_pre_attn_scalar\": 16, \"sliding_window\": 128, ");
    Run run = IMPORT("config.json", OP, "--tokens=512", "--page-size=1", "--kv-dtype=fp8");
    assert_string_equal(run.out, "q_len=512 kv_len=512" HEADS " kv_dtype=e4m3 page_size=1 "
                                 "window=128 softmax_scale=0.25 softcap=50 x1\n"
                                 "q_len=512 kv_len=512" HEADS " kv_dtype=e4m3 page_size=1 "
                                 "softmax_scale=0.25 softcap=50 x1\n");
}

static void what_it_cannot_compute_is_refused(void **state) {
    (void)state;
    write_model("llama", "");
    assert_import_refused("is not for f32", "config.json", OP, "--dtype=f32");
    assert_import_refused("--page-size: unknown page_size '3'", "config.json", OP, "--page-size=3");
    write_model("granite", "\"attention_multiplier\": -1, ");
    assert_import_refused("a scale of -1, which is not supported", "config.json", OP);
    write_text("t.csv", "q_len,kv_len,heads,head_dim,softcap\n1,99,4,64,30\n");
    assert_import_refused("is not for e4m3", "t.csv", OP, "--dtype=fp8");
    assert_import_refused("--pad-to does not apply", "t.csv", OP, "--pad-to=8");
}

static void a_tables_reals_and_mixes_read_as_they_were_meant(void **state) {
    (void)state;
    write_text("t.csv", "q_len;kv_len;heads;head_dim;softcap\n1;99;4;64;30,5\n2;99;4;64;1,500\n");
    const char *shapes = IMPORT("t.csv", OP).out;
    assert_contains(shapes, "softcap=30.5 ");
    assert_contains(shapes, "softcap=1.5 ");
    edit_file("t.csv", "30,5", "30");
    assert_import_refused("t.csv:3: softcap:", "t.csv", OP);
    write_text("t.csv", "batch,q_len,kv_len,heads,head_dim,tokens\n24,300,900,4,64,323\n");
    assert_contains(IMPORT("t.csv", OP, "--grid").out, "batch=24 q_len=300 kv_len=900 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_step_is_one_call_with_its_mix),
        TEST(the_window_scale_and_cap_are_the_models),
        TEST(what_it_cannot_compute_is_refused),
        TEST(a_tables_reals_and_mixes_read_as_they_were_meant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
