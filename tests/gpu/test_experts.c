// The built-in kernels of grouped_gemm and experts, on candidates drawn from their whole spaces.
#include "kernels/experts/experts.h"
#include "kernels/grouped_gemm/grouped_gemm.h"
#include "tests/support/rig.h"
#include "tests/support/survey.h"

// Tokens, picks, experts, the two sizes, skew and the router's experts.
static const int SIZES[][7] = {
    {7, 4, 6, 272, 528, 2, 8}, // so few that every kernel takes them, with shared and absent
                               // experts
    {333, 4, 16, 272, 528, 6},
    {1, 1, 1, 16, 16},
    {3, 8, 1024, 144, 48},
    {700, 1, 9, 128, 256, 65536},  // all on one expert
    {2, 1, 1, 128, 128, 0, 65536}, // none on this GPU
    {130, 9, 4, 384, 4096, 0, 32},
    {5000, 7, 60, 136, 72},
    {37, 3, 5, 67, 131},
};

static void survey_routed(const Operation *op, const char *const *forms, size_t form_count) {
    const char *sizes[COUNT_OF(SIZES)];
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        const int *size = SIZES[i];
        sizes[i] = arena_printf(
            ARENA, "tokens=%d picks=%d experts=%d %s=%d %s=%d skew=%d router_experts=%d", size[0],
            size[1], size[2], op->fields[ROUTED_N].name, size[3], op->fields[ROUTED_K].name,
            size[4], size[5], size[6]);
    }
    survey_builtins(&(SurveyPlan){op, forms, form_count, sizes, COUNT_OF(sizes), 5});
}

static void every_grouped_gemm_is_right_on_ragged_shapes(void **state) {
    (void)state;
    static const char *const FORMS[] = {
        "dtype=bf16",
        "dtype=f16 epilogue=swiglu",
        "dtype=bf16 epilogue=weighted a_rows=per_pick",
        "dtype=e4m3_block epilogue=swiglu",
        "dtype=e4m3_block epilogue=weighted a_rows=per_pick",
    };
    survey_routed(&GROUPED_GEMM, FORMS, COUNT_OF(FORMS));
}

static void every_layer_is_right_on_ragged_shapes(void **state) {
    (void)state;
    static const char *const FORMS[] = {"dtype=bf16", "dtype=f16", "dtype=e4m3_block"};
    survey_routed(&EXPERTS, FORMS, COUNT_OF(FORMS));
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(every_grouped_gemm_is_right_on_ragged_shapes),
                                       GPU_TEST(every_layer_is_right_on_ragged_shapes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
