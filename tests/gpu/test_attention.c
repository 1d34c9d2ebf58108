// The built-in attention kernels, on candidates drawn from their whole spaces.
#include "kernels/attention/attention.h"
#include "tests/support/rig.h"
#include "tests/support/survey.h"

static const char *const FORMS[] = {
    "head_dim=128 heads=8 kv_heads=2 dtype=bf16 causal=true",
    "head_dim=128 heads=7 kv_heads=1 dtype=f16 layout=bhsd",
    "head_dim=128 heads=6 dtype=bf16",
    "head_dim=64 heads=14 kv_heads=2 dtype=bf16 causal=true layout=bhsd",
    "head_dim=64 heads=8 kv_heads=1 dtype=f16",
    "head_dim=256 heads=5 dtype=f16 causal=true",
    "head_dim=256 heads=6 kv_heads=3 dtype=bf16 layout=bhsd",
    "head_dim=128 heads=8 kv_heads=2 dtype=bf16 page_size=16",
    "head_dim=128 heads=14 kv_heads=2 dtype=f16 causal=true layout=bhsd page_size=64",
    "head_dim=128 heads=32 kv_heads=1 dtype=f16 varlen=true layout=bhsd",
    "head_dim=64 heads=3 dtype=f16 causal=true layout=bhsd page_size=16",
    "head_dim=64 heads=8 kv_heads=2 dtype=bf16 causal=true varlen=true",
    "head_dim=256 heads=4 kv_heads=1 dtype=bf16 causal=true page_size=64",
};

// A candidate gets those that its plan admits. Every kernel should admit the first.
static const char *const SIZES[] = {
    "batch=4 q_len=1 kv_len=333",  "batch=1 q_len=1 kv_len=1",     "batch=5 q_len=1 kv_len=4097",
    "batch=4 q_len=5 kv_len=3",    "batch=3 q_len=63 kv_len=63",   "batch=2 q_len=7 kv_len=1024",
    "batch=3 q_len=333 kv_len=63", "batch=7 q_len=333 kv_len=600", "batch=1 q_len=4097 kv_len=4097",
};

static void every_builtin_is_right_on_ragged_shapes(void **state) {
    (void)state;
    survey_builtins(&(SurveyPlan){&ATTENTION, FORMS, COUNT_OF(FORMS), SIZES, COUNT_OF(SIZES), 7});
}

// Among thousands of keys, each of these mistakes moves the result only a little.
static void small_mistakes_fail_verification(void **state) {
    (void)state;
    static const char SHAPE[] =
        "batch=4 q_len=16 kv_len=4097 heads=2 head_dim=32 causal=true dtype=bf16 page_size=16";
    // In the order of the kernel's flaws. Without the table, a sequence reads unused pages.
    static const Outcome EXPECTED[] = {
        OUTCOME_OK,  OUTCOME_WRONG_VALUES, OUTCOME_WRONG_VALUES,
        OUTCOME_NAN, OUTCOME_NAN,          OUTCOME_NAN,
    };
    TimingSource *source = rig_source(NULL, L2_COLD, WORDS(SHAPE));
    Shape shape = rig_shape(SHAPE);
    for (size_t flaw = 0; flaw < COUNT_OF(EXPECTED); flaw++) {
        Entrant entrant = rig_entrant(&source->device, "tests/gpu/naive_attention.yaml", &shape,
                                      arena_printf(ARENA, "FLAW=%zu", flaw));
        Verdict verdict;
        assert_ok(source->audit(source, STAGE_AUDIT, &shape, &entrant, &verdict, ERROR));
        if (verdict.outcome != EXPECTED[flaw])
            fail_msg("flaw %zu: %s: %s", flaw, outcome_label(verdict.outcome), verdict.detail);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(small_mistakes_fail_verification),
        GPU_TEST(every_builtin_is_right_on_ragged_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
