// Calls in profiler traces and cuBLASLt logs that look like others, and must not be taken for them.

#include "tests/support/importing.h"

#include <string.h>

#define BF16 "\"c10::BFloat16\""
#define PLAIN "m=8 n=16 k=32 dtype=bf16 x1\n"

static const char *event(const char *name, int start, int duration, const char *args) {
    return arena_printf(ARENA,
                        "{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"%s\", \"pid\": 1, "
                        "\"tid\": 1, \"ts\": %d, \"dur\": %d, \"args\": {%s}}",
                        name, start, duration, args);
}

// `values` are those of the inputs after A and B.
static const char *mm(int start, const char *values) {
    return event("aten::mm", start, 5,
                 arena_printf(ARENA,
                              "\"Input Dims\": [[8, 32], [32, 16]], \"Input type\": [" BF16
                              ", " BF16 "], \"Concrete Inputs\": [\"\", \"\"%s]",
                              values));
}

static const char *addmm(const char *values) {
    return event("aten::addmm", 100, 5,
                 arena_printf(ARENA,
                              "\"Input Dims\": [[16], [9, 32], [32, 16]], \"Input type\": [" BF16
                              ", " BF16 ", " BF16 "], \"Concrete Inputs\": [\"\", \"\", \"\", %s]",
                              values));
}

// Imports one plain product and then these events.
static Run trace(const char *const *events) {
    Text text = {.arena = ARENA};
    text_printf(&text, "{\"traceEvents\": [%s", mm(1, ""));
    for (; *events; events++)
        text_printf(&text, ",\n%s", *events);
    text_printf(&text, "]}\n");
    write_text("t", text.data);
    return IMPORT("t");
}

// The values are as PyTorch 2.11 records each overload: 6 is f32, 15 is bf16, and "" a tensor.
static void an_out_dtype_is_told_from_beta_and_from_out(void **state) {
    (void)state;
    const char *skipped[] = {mm(100, ", \"6\""), mm(100, ", \"6\", \"\""),
                             addmm("\"6\", \"1\", \"1\""), addmm("\"6\", \"1\", \"1\", \"\"")};
    for (size_t i = 0; i < COUNT_OF(skipped); i++) {
        Run run = trace(WORDS(skipped[i]));
        assert_string_equal(run.out, PLAIN);
        assert_contains(run.err, "t:2: skipped 1 call: no built-in kernel takes an out_dtype");
        assert_contains(TUNECTL("import", "t").out, "% of the work; skipped calls have");
    }
    const char *biased = PLAIN "m=9 n=16 k=32 dtype=bf16 epilogue=bias x1\n";
    const char *kept[][2] = {
        {mm(100, ", \"15\""), "m=8 n=16 k=32 dtype=bf16 x2\n"},
        {mm(100, ", \"\""), "m=8 n=16 k=32 dtype=bf16 x2\n"},
        {addmm("\"6\", \"1\""), biased},
        {addmm("\"6\", \"1\", \"\""), biased},
        {addmm("\"15\", \"1\", \"1\""), biased},
        {addmm("\"15\", \"0\", \"1\""), PLAIN "m=9 n=16 k=32 dtype=bf16 x1\n"},
    };
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        assert_string_equal(trace(WORDS(kept[i][0])).out, kept[i][1]);
}

static void the_second_scaled_mm_has_its_bias_and_type_later(void **state) {
    (void)state;
    const char *args = "\"Input Dims\": [[9, 32], [32, 16], [[]], [], [], [[]], [], [], [16], []], "
                       "\"Input type\": [\"c10::Float8_e4m3fn\", \"c10::Float8_e4m3fn\"], "
                       "\"Concrete Inputs\": [\"\", \"\", \"\", \"[0]\", \"[]\", \"\", \"[0]\", "
                       "\"[]\", \"\", \"15\"]";
    assert_string_equal(trace(WORDS(event("aten::_scaled_mm_v2", 100, 5, args))).out,
                        PLAIN "m=9 n=16 k=32 dtype=e4m3 epilogue=bias x1\n");
}

static void only_operators_that_multiply_are_missed(void **state) {
    (void)state;
    Run run = IMPORT(import_sample("fbgemm.trace.json"));
    assert_string_equal(run.out, "m=8 n=32 k=64 dtype=f32 layout=nn x1\n");
    assert_null(strstr(run.err, "warning"));
    for (const char *const *name =
             WORDS("_moe_C::moe_align_block_size", "_moe_C::topk_softmax", "aten::matmul",
                   "symm_mem::multimem_all_reduce_", "triton_poi_fused_addmm_relu_0",
                   "_C::gptq_marlin_repack", "autograd::engine::evaluate_function: MmBackward0");
         *name; name++)
        assert_null(strstr(trace(WORDS(event(*name, 100, 5, ""))).err, "skipped"));
    for (const char *const *name =
             WORDS("fbgemm::f8f8bf16_rowwise", "_C::gptq_marlin_gemm", "aten::_grouped_mm",
                   "triton_tem_fused_addmm_0", "vllm::inplace_fused_experts", "aten::addbmm");
         *name; name++)
        assert_contains(trace(WORDS(event(*name, 100, 5, ""))).err,
                        arena_printf(ARENA, "t:2: skipped 1 call: the operator %s ", *name));
}

static void a_wrapper_is_not_another_call(void **state) {
    (void)state;
    const char *wrapper = event("vllm::unquantized_gemm", 90, 50, "");
    assert_null(strstr(trace(WORDS(wrapper, mm(100, ""))).err, "skipped"));
    assert_contains(trace(WORDS(wrapper, mm(200, ""))).err, "t:2: skipped 1 call");
    Run run = trace(WORDS(wrapper, event("_C::marlin_gemm", 100, 5, "")));
    assert_contains(run.err, "t:3: skipped 1 call: the operator _C::marlin_gemm");
    assert_null(strstr(run.err, "unquantized"));
    assert_contains(trace(WORDS(event("vllm::moe_forward", 90, 50, ""), mm(100, ""))).err,
                    "the operator vllm::moe_forward");
}

static void tf32_is_not_taken_for_f32_in_silence(void **state) {
    (void)state;
    copy_file(import_sample("tf32-cublaslt.log"), "log");
    assert_import_refused("log:1: skipped 1 call: COMPUTE_32F_FAST_TF32 is not supported", "log");
    edit_file("log", "FAST_TF32", "FAST_16BF");
    assert_import_refused("COMPUTE_32F_FAST_16BF is not supported", "log");
    edit_file("log", "FAST_16BF", "PEDANTIC");
    assert_string_equal(IMPORT("log").out, "m=64 n=384 k=256 dtype=f32 layout=nn x1\n");
    const char *kernel =
        "{\"cat\": \"kernel\", \"name\": \"sm90_xmma_gemm_f32f32_tf32f32_f32_tn\"}";
    assert_contains(trace(WORDS(kernel)).err, "some products ran in TF32");
}

static void a_log_that_ends_in_a_calls_name_has_lost_that_call(void **state) {
    (void)state;
    const char *log = read_text(import_sample("known.cublaslt.log"));
    write_text("log", arena_printf(ARENA, "%s[0][cublasLt][1][Trace][cublasLtTSTMat", log));
    assert_contains(IMPORT("log").err, "skipped 1 call: the line is cut off");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_out_dtype_is_told_from_beta_and_from_out),
        TEST(the_second_scaled_mm_has_its_bias_and_type_later),
        TEST(only_operators_that_multiply_are_missed),
        TEST(a_wrapper_is_not_another_call),
        TEST(tf32_is_not_taken_for_f32_in_silence),
        TEST(a_log_that_ends_in_a_calls_name_has_lost_that_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
