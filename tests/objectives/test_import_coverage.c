// The share of the work that an import reports, when it has skipped calls.

#include "tests/support/importing.h"

#include <cjson/cJSON.h>
#include <string.h>

#define DAMAGED "[cublasLt][1][Trace][cublasLtMatmul] Adesc=[ty\n"

// A square product, whose work is its arithmetic from a size of 2048.
static const char *logged(const char *type, int size, const char *compute) {
    const char *matrix = arena_printf(ARENA, "[type=%s rows=%d cols=%d]", type, size, size);
    return arena_printf(ARENA,
                        "[0][cublasLt][1][Trace][cublasLtMatmul] Adesc=%s Bdesc=%s Ddesc=%s "
                        "computeDesc=[%s] beta=0\n",
                        matrix, matrix, matrix, compute);
}

static void write_log(const char *second) {
    write_text("log", arena_printf(ARENA, "%s%s", logged("R_16BF", 4096, ""), second));
}

static const char *coverage(const char *path) {
    return assert_exit(TUNECTL("import", path, "-o", "o.yaml"), 0).out;
}

static double reported(const char *path, const char *key) {
    cJSON *json = cJSON_Parse(assert_exit(TUNECTL("import", path, "--json"), 0).out);
    double value = cJSON_GetNumberValue(cJSON_GetObjectItem(json, key));
    cJSON_Delete(json);
    return value;
}

static void skipped_calls_of_known_size_count_in_the_whole(void **state) {
    (void)state;
    const char *skipped[] = {
        logged("R_8I", 2048, ""),
        logged("R_16F", 2048, "epilogue=EPILOGUE_DGELU"),
        logged("R_32F", 2048, "computeType=COMPUTE_32F_FAST_TF32"),
    };
    for (size_t i = 0; i < COUNT_OF(skipped); i++) {
        write_log(skipped[i]);
        const char *said = "1 of 1 gemm shape, with 88.8% of the work; skipped calls have 11.2%";
        assert_contains(coverage("log"), said);
        assert_contains(read_text("o.yaml"), said);
        assert_contains(read_text("o.yaml"), "weight: 1}  # 88.89%");
        assert_float_equal(reported("log", "covered_fraction_of_work"), 8.0 / 9, 1e-6);
        assert_float_equal(reported("log", "skipped_fraction_of_work"), 1.0 / 9, 1e-6);
    }
    write_text("t", "GemmTunableOp_Half_TN,tn_4096_4096_4096\n"
                    "GemmTunableOp_tf32_TN,tn_4096_4096_4096\n");
    assert_contains(coverage("t"), "with 50% of the work; skipped calls have 50%");
}

static void the_smallest_skipped_call_keeps_the_share_below_all(void **state) {
    (void)state;
    write_text("log",
               arena_printf(ARENA, "%s%s", logged("R_16BF", 1 << 23, ""), logged("R_8I", 1, "")));
    assert_contains(coverage("log"), "with 99.9% of the work; skipped calls have 0.1%");
    assert_true(reported("log", "covered_fraction_of_work") < 1);
}

static void skipped_calls_of_unknown_size_are_counted_apart(void **state) {
    (void)state;
    write_log(DAMAGED DAMAGED);
    assert_contains(coverage("log"), "with all of the work of known size; this leaves out 2 "
                                     "skipped calls of unknown size\n");
    assert_true(reported("log", "skipped_calls_of_unknown_size") == 2);
    assert_contains(coverage(import_sample("small.trace.json")),
                    "of unknown size and the calls in CUDA graphs\n");
}

static void the_other_operation_and_empty_calls_are_no_skipped_work(void **state) {
    (void)state;
    assert_contains(coverage(import_sample("known.trace.json.gz")), "100% of the imported work\n");
    write_log(logged("R_16BF", 0, ""));
    assert_contains(coverage("log"), "100% of the imported work\n");
}

static void importing_again_replaces_every_form_of_the_coverage(void **state) {
    (void)state;
    const char *seconds[] = {DAMAGED, logged("R_8I", 2048, ""), ""};
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        write_log(seconds[i]);
        coverage("log");
        assert_string_equal(read_text("o.yaml"), TUNECTL("import", "log").out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(skipped_calls_of_known_size_count_in_the_whole),
        TEST(the_smallest_skipped_call_keeps_the_share_below_all),
        TEST(skipped_calls_of_unknown_size_are_counted_apart),
        TEST(the_other_operation_and_empty_calls_are_no_skipped_work),
        TEST(importing_again_replaces_every_form_of_the_coverage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
