// Objectives with experts and with block scales, from a search on the double of a GPU to a call.
#include "tests/support/support.h"

#include <string.h>

static const char LAYER[] = "name: op\nop: experts\ndtype: e4m3_block\nexperts: 8\npicks: 2\n"
                            "hidden: 256\ninner: 128\nrouter_experts: 16\n"
                            "shapes: [{tokens: 8..16, skew: 4}]\n";

static void a_layer_is_searched_checked_reported_and_applied(void **state) {
    (void)state;
    write_text("o.yaml", LAYER);
    Run search = assert_exit(
        RUN(build_path("tests/tunectl-double"), "search", "o.yaml", "-o", "c.json", "--trials=2"),
        0);
    assert_null(strstr(search.out, "(null)"));
    assert_exit(TUNECTL("check", "c.json"), 0);
    assert_exit(TUNECTL("diff", "c.json", "c.json"), 0);
    assert_exit(TUNECTL("report", "c.json", "-o", "r.html"), 0);
    assert_null(strstr(read_text("r.html"), "(null)"));
    assert_exit(TUNECTL("apply", "c.json", "-o", ".", "--python"), 0);
    assert_contains(read_text("op.h"), "const void *topk_ids;");
    assert_null(strstr(read_text("op.h"), "skew"));
    assert_contains(read_text("op.py"), "def experts(");
    edit_file("o.yaml", "skew: 4", "skew: 5");
    assert_exit(TUNECTL("check", "c.json"), 3);
}

static void trials_of_another_routing_are_not_adopted(void **state) {
    (void)state;
    write_text("k.cu", "extern \"C\" __global__ void k(void *y, int p) {}\n");
    write_text("k.yaml", "op: experts\nsource: k.cu\nentry: k\ndtype: e4m3_block\nflags: {}\n"
                         "params: {P: [1, 2, 3, 4, 5, 6, 7, 8, 9]}\nruntime: [P]\n"
                         "launch: {grid: [1], block: [32], args: [Y, {i32: P}]}\n");
    static const char *const ROUNDS[][2] = {{"skew: 5", "9 trials (0 from the cache)"},
                                            {"skew: 6", "9 trials (0 from the cache)"},
                                            {"skew: 5", "9 trials (9 from the cache)"}};
    for (size_t i = 0; i < COUNT_OF(ROUNDS); i++) {
        write_text("o.yaml", LAYER);
        edit_file("o.yaml", "8..16", "16");
        edit_file("o.yaml", "skew: 4", ROUNDS[i][0]);
        Run search = RUN(build_path("tests/tunectl-double"), "search", "o.yaml", "-o", "c.json",
                         "--kernel=k.yaml", "--no-passes");
        assert_contains(assert_exit(search, 0).out, ROUNDS[i][1]);
    }
}

static void a_manifest_cannot_use_what_callers_do_not_give(void **state) {
    (void)state;
    write_text("k.cu", "extern \"C\" __global__ void k(void *y, int count) {}\n");
    write_text("k.yaml", "op: experts\nsource: k.cu\nentry: k\ndtype: e4m3_block\n"
                         "launch: {grid: [1], block: [32], args: [Y, {i32: router_experts}]}\n");
    write_text("o.yaml", LAYER);
    assert_contains(assert_exit(TUNECTL("lint", "o.yaml", "--kernel=k.yaml"), 2).err,
                    "router_experts describes the data that a shape is timed with");
}

static void the_builtins_compile_for_older_gpus_and_do_not_spill(void **state) {
    (void)state;
    static const char *const OBJECTIVES[] = {
        "op: experts\ndtype: e4m3_block\n"
        "shapes: [{tokens: [1, 900], picks: 2, experts: 4, inner: 256, hidden: 256}]\n",
        "op: grouped_gemm\ndtype: f16\nepilogue: swiglu\n"
        "shapes: [{tokens: 900, picks: 2, experts: 4, n: 256, k: 256}]\n",
        "op: gemm\nshapes: [{m: [16, 900], n: 4096, k: 512, dtype: e4m3_block_t}]\n",
        "op: gemm\nshapes: [{m: [16, 900], n: 4096, k: 512, dtype: e4m3_channel, epilogue: "
        "swiglu}]\n",
    };
    for (size_t i = 0; i < COUNT_OF(OBJECTIVES); i++) {
        write_text("o.yaml", OBJECTIVES[i]);
        assert_contains(assert_exit(TUNECTL("lint", "o.yaml", "--arch=sm_80"), 0).out, "_sm80");
        assert_lints_clean("o.yaml");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_layer_is_searched_checked_reported_and_applied),
        TEST(trials_of_another_routing_are_not_adopted),
        TEST(a_manifest_cannot_use_what_callers_do_not_give),
        TEST(the_builtins_compile_for_older_gpus_and_do_not_spill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
