// An objective of varlen_attention through every command, on the double of a GPU.
#include "tests/support/support.h"

#include <string.h>

static const char OBJECTIVE[] =
    "name: served\nop: varlen_attention\ndtype: f16\nheads: 4\nkv_heads: 2\nhead_dim: 64\n"
    "causal: true\npage_size: 16\nkernel: varlen_attention_decode_sm90\nshapes:\n"
    "  - {batch: 3, q_len: 4, kv_len: 900, tokens: 7, mean_kv_len: 300, softmax_scale: 0.1}\n"
    "  - {batch: 2..4, q_len: 1, kv_len: 512, window: 100}\n";

static void assert_clean(const char *text) {
    assert_null(strstr(text, "(null)"));
    assert_null(strstr(text, "2147483647"));
}

static void it_is_searched_checked_reported_and_applied(void **state) {
    (void)state;
    write_text("o.yaml", OBJECTIVE);
    Run search = assert_exit(
        RUN(build_path("tests/tunectl-double"), "search", "o.yaml", "-o", "c.json", "--trials=2"),
        0);
    assert_contains(search.out, "tokens=7 softmax_scale=0.1 mean_kv_len=300\n");
    assert_clean(search.out);
    assert_exit(TUNECTL("check", "c.json"), 0);
    assert_clean(assert_exit(TUNECTL("diff", "c.json", "c.json"), 0).out);
    assert_exit(TUNECTL("report", "c.json", "-o", "r.html"), 0);
    assert_clean(read_text("r.html"));
    assert_exit(TUNECTL("apply", "c.json", "-o", ".", "--python"), 0);
    assert_contains(read_text("served.h"), "float softmax_scale;");
    assert_null(strstr(read_text("served.h"), "mean_kv_len"));
    assert_contains(read_text("served.py"), "def flash_attn_varlen_func(");
    edit_file("o.yaml", "softmax_scale: 0.1", "softmax_scale: 0.2");
    assert_exit(TUNECTL("check", "c.json"), 3);
}

static void a_kernel_that_is_not_told_an_option_does_not_take_it(void **state) {
    (void)state;
    write_text("k.cu", "extern \"C\" __global__ void k(void *o, float scale) {}\n");
    write_text("k.yaml", "op: varlen_attention\nsource: k.cu\nentry: k\ndtype: f16\n"
                         "launch: {grid: [1], block: [32], args: [O, {f32: softmax_scale}]}\n");
    write_text("o.yaml", "op: varlen_attention\nkernel: k.yaml\ndtype: f16\nshapes:\n"
                         "  - {q_len: 4, kv_len: 9, heads: 1, head_dim: 8, softmax_scale: 2}\n");
    assert_exit(TUNECTL("lint", "o.yaml"), 0);
    edit_file("o.yaml", "softmax_scale", "softcap");
    assert_contains(assert_exit(TUNECTL("lint", "o.yaml"), 2).err, "no launch uses softcap");
}

static void the_builtins_compile_for_older_gpus_and_do_not_spill(void **state) {
    (void)state;
    write_text("o.yaml", OBJECTIVE);
    edit_file("o.yaml", "kernel: varlen_attention_decode_sm90", "kv_dtype: e4m3");
    edit_file("o.yaml", "head_dim: 64", "head_dim: 128");
    assert_contains(assert_exit(TUNECTL("lint", "o.yaml", "--arch=sm_80"), 0).out, "bytes spilled");
    assert_null(strstr(assert_lints_clean("o.yaml").out, "none of the shapes"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(it_is_searched_checked_reported_and_applied),
        TEST(a_kernel_that_is_not_told_an_option_does_not_take_it),
        TEST(the_builtins_compile_for_older_gpus_and_do_not_spill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
