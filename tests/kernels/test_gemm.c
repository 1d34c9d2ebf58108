// What GEMM asks of kernels: scales, epilogues and accuracy.
#include "kernels/candidate/plan.h"
#include "kernels/gemm/gemm.h"
#include "kernels/runtime/resolve.h"
#include "kernels/shape.h"
#include "tests/support/support.h"

#include <math.h>

static const uint32_t SCALES = 1U << GEMM_SCALE_A | 1U << GEMM_SCALE_B;

static Shape shape_of(const char *text) {
    Shape shape;
    assert_ok(shape_parse(&GEMM, text, &shape, ERROR));
    return shape;
}

static bool read_plan(const char *more, const char *args, const Shape *shape, Plan *plan) {
    write_text("k.cu", "");
    write_text("k.yaml", arena_printf(ARENA,
                                      "op: gemm\nsource: k.cu\nentry: k\ndtype: e4m3\n%s\n"
                                      "launch: {grid: [1], block: [32], args: [A, B, D, %s]}\n",
                                      more, args));
    Kernel *kernel = NULL;
    if (!kernel_read(ARENA, "k.yaml", &kernel, ERROR))
        return false;
    Candidate candidate = candidate_default(kernel, shape);
    return plan_make(ARENA, &candidate, plan, ERROR);
}

static void scales_are_passed_together_and_need_four_bytes(void **state) {
    (void)state;
    Shape shape = shape_of("m=8 n=8 k=8 dtype=e4m3");
    Plan plan = {0};
    tc_call call;
    for (int align = 1; align <= 128; align *= 128) {
        const char *line = arena_printf(ARENA, "align: %d", align);
        assert_ok(read_plan(line, "scale_a, scale_b", &shape, &plan));
        assert_int_equal(plan_pointers(&plan) & SCALES, SCALES);
        assert_null(tc_plan_resolve(plan.words, plan.count, shape.field, &(tc_facts){1, 0}, &call));
        assert_int_equal(call.align[GEMM_A], align);
        assert_int_equal(call.align[GEMM_SCALE_B], 4);
    }
    assert_ok(
        read_plan("buffers: {scale_a: {bytes: 4, fill: 1, type: f32}}", "scale_a", &shape, &plan));
    assert_int_equal(plan_pointers(&plan) & SCALES, 0);
    assert_false(read_plan("", "scale_b", &shape, &plan));
    assert_contains(ERROR->message, "scale_b is in `args` and scale_a is not");
}

static void only_e4m3_has_scales_and_their_mistakes_show(void **state) {
    (void)state;
    Shape narrow = shape_of("m=8 n=8 k=8 dtype=e4m3");
    Shape wide = shape_of("m=8 n=8 k=8 dtype=bf16");
    assert_int_equal(operation_optional(&GEMM, &narrow), SCALES);
    assert_int_equal(operation_optional(&GEMM, &wide), 0);
    for (DataKind data = 0; data < DATA_COUNT; data++) {
        Filling a = GEMM.filling(&narrow, GEMM_SCALE_A, data);
        Filling b = GEMM.filling(&narrow, GEMM_SCALE_B, data);
        assert_true(a.fixed && b.fixed && a.scale != b.scale && a.scale != 1 && b.scale != 1);
        assert_true(a.scale * b.scale > 0 && a.scale * b.scale < 1);
        assert_true(fmod(log2(a.scale), 1) == 0 && fmod(log2(b.scale), 1) == 0);
    }
}

static void a_plan_refuses_another_epilogue(void **state) {
    (void)state;
    Shape plain = shape_of("m=8 n=8 k=8 dtype=e4m3");
    Shape biased = shape_of("m=8 n=8 k=8 dtype=e4m3 epilogue=bias");
    Plan plan = {0};
    Device device = {.sms = 1};
    assert_ok(read_plan("epilogue: [none, bias]", "bias", &plain, &plan));
    assert_true(plan_admits(&plan, &GEMM, &plain, &device, NULL, NULL));
    assert_false(plan_admits(&plan, &GEMM, &biased, &device, NULL, NULL));
}

static void gelu_admits_the_fast_tanh_but_not_a_missing_term(void **state) {
    (void)state;
    for (int k = 1; k <= 65536; k *= 16) {
        Shape shape = shape_of(arena_printf(ARENA, "m=8 n=8 k=%d dtype=f32 epilogue=bias_gelu", k));
        Tolerance tolerance = GEMM.tolerance(&shape, DATA_SHARP);
        // Seven deviations below zero the result is 0, and an error in tanh is all that is left.
        double argument = fmin(k + 1, 7 * sqrt(k * 4.0 / 9) + 1);
        assert_true(tolerance.absolute >= argument / 2 * 0x1p-11);
        assert_true(tolerance.absolute < 0.5);
    }
}

static void a_pair_of_types_widens_the_result_and_the_bias(void **state) {
    (void)state;
    Shape wide = shape_of("m=2 n=3 k=64 dtype=bf16_f32 epilogue=bias");
    static const int64_t BYTES[] = {
        [GEMM_A] = 256, [GEMM_B] = 384, [GEMM_D] = 24, [GEMM_BIAS] = 12, [GEMM_SCALE_B] = 0};
    for (size_t i = 0; i < COUNT_OF(BYTES); i++)
        assert_int_equal(shape_operand_bytes(&GEMM, &wide, i), BYTES[i]);
    assert_int_equal(GEMM.extent(&wide, GEMM_A).dtype, DTYPE_BF16);
    wide = shape_of("m=2 n=3 k=64 dtype=f16_f32");
    assert_int_equal(GEMM.extent(&wide, GEMM_B).dtype, DTYPE_F16);
    assert_string_equal(shape_key(ARENA, &GEMM, &wide),
                        "m=2 n=3 k=64 batch=1 dtype=f16_f32 layout=nt epilogue=none");
    // A typical sum that was rounded to f16 on its way is too far off.
    Tolerance allowed = GEMM.tolerance(&wide, DATA_NORMAL);
    assert_true(allowed.relative * 8 + allowed.absolute < 8 * dtype_rounding(DTYPE_F16) / 10);
}

static void only_a_kernel_that_names_a_pair_of_types_takes_it(void **state) {
    (void)state;
    write_text("objective.yaml", "op: gemm\ndtype: [bf16_f32, f16_f32]\nepilogue: bias\n"
                                 "shapes: [{m: 64, n: 64, k: 64}]\n");
    assert_contains(assert_exit(TUNECTL("lint", "objective.yaml"), 2).err, "not bf16_f32");
    for (const char *const *path = WORDS("tests/gpu/wide_result.yaml", GEMM.reference); *path;
         path++) {
        Run run = assert_exit(TUNECTL("lint", "objective.yaml", "--kernel", source_path(*path)), 0);
        assert_contains(run.out, "dtype=f16_f32 layout=nt epilogue=bias");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(scales_are_passed_together_and_need_four_bytes),
        TEST(only_e4m3_has_scales_and_their_mistakes_show),
        TEST(a_plan_refuses_another_epilogue),
        TEST(gelu_admits_the_fast_tanh_but_not_a_missing_term),
        TEST(a_pair_of_types_widens_the_result_and_the_bias),
        TEST(only_a_kernel_that_names_a_pair_of_types_takes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
