// The built-in GEMMs with fine scales or SwiGLU, on candidates drawn from their whole spaces.
#include "kernels/gemm/gemm.h"
#include "tests/support/rig.h"
#include "tests/support/survey.h"

static const char *const FORMS[] = {
    "dtype=e4m3_block",
    "dtype=e4m3_block_t epilogue=bias",
    "dtype=e4m3_channel epilogue=bias_gelu",
    "dtype=bf16 epilogue=swiglu",
    "dtype=e4m3 epilogue=swiglu",
    "dtype=e4m3_block_t epilogue=swiglu",
    "dtype=e4m3_channel epilogue=swiglu",
};

static const char *const SIZES[] = {
    "m=17 n=1040 k=4112",  "m=1 n=16 k=16",        "m=333 n=1000 k=80", "m=4105 n=2064 k=336",
    "m=200 n=272 k=33008", "m=1096 n=2560 k=1152", "m=3 n=20001 k=208", "m=131 n=67 k=259",
};

static void every_builtin_is_right_on_ragged_shapes(void **state) {
    (void)state;
    survey_builtins(&(SurveyPlan){&GEMM, FORMS, COUNT_OF(FORMS), SIZES, COUNT_OF(SIZES), 6});
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(every_builtin_is_right_on_ragged_shapes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
