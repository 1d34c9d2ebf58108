// The built-in kernels of varlen_attention, on candidates drawn from their whole spaces.
#include "kernels/varlen_attention/varlen_attention.h"
#include "tests/support/rig.h"
#include "tests/support/survey.h"

static const char *const FORMS[] = {
    "head_dim=128 heads=8 kv_heads=2 dtype=bf16 causal=true page_size=16",
    "head_dim=128 heads=7 kv_heads=1 dtype=f16 causal=true page_size=1",
    "head_dim=128 heads=8 kv_heads=2 dtype=bf16 causal=true page_size=32 kv_dtype=e4m3",
    "head_dim=64 heads=16 kv_heads=2 dtype=f16 causal=true page_size=2 kv_dtype=e4m3",
    "head_dim=64 heads=3 dtype=bf16",
    "head_dim=64 heads=10 kv_heads=2 dtype=bf16 causal=true page_size=64",
    "head_dim=96 heads=6 kv_heads=2 dtype=bf16 causal=true page_size=8",
    "head_dim=96 heads=2 dtype=f16 kv_dtype=e4m3",
    "head_dim=192 heads=4 kv_heads=2 dtype=f16 page_size=256",
    "head_dim=256 heads=4 kv_heads=1 dtype=bf16 causal=true page_size=4 kv_dtype=e4m3",
};

static const char *const SIZES[] = {
    "batch=5 q_len=1 kv_len=333 mean_kv_len=100",
    "batch=1 q_len=1 kv_len=1 tokens=3",
    "batch=300 q_len=2 kv_len=5000 mean_kv_len=90 softmax_scale=0.03",
    "batch=6 q_len=3 kv_len=4097 window=700 softcap=30 descale_stride=2",
    "batch=4 q_len=333 kv_len=63 tokens=900 q_stride=4096 o_head_stride=272",
    "batch=9 q_len=300 kv_len=2500 tokens=400 mean_kv_len=900 k_stride=1024 v_head_stride=512",
    "batch=4 q_len=200 kv_len=1000 window=33 softcap=4 table_width=1001 table_stride=1003",
    "batch=1 q_len=2049 kv_len=2049 tokens=2049",
};

static void every_builtin_is_right_on_ragged_shapes(void **state) {
    (void)state;
    survey_builtins(
        &(SurveyPlan){&VARLEN_ATTENTION, FORMS, COUNT_OF(FORMS), SIZES, COUNT_OF(SIZES), 5});
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(every_builtin_is_right_on_ragged_shapes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
