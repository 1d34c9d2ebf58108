// Rewritten kernels on a real GPU.
#include "tests/support/caller.h"
#include "tests/support/project.h"
#include "tests/support/rig.h"

// The variant would be wrong for any other k, and for an n that is no multiple of 16.
static void a_launcher_is_right_whether_or_not_a_call_meets_the_guards(void **state) {
    (void)state;
    rig_require("sm_90a");
    project_write(".");
    edit_file("objective.yaml", "name: tiny", "name: quickstart");
    project_tune_with("objective.yaml", "controls.json",
                      "pass.carveout=50 pass.cluster=x:2 pass.constant=5:32 "
                      "pass.hint=0:L2::evict_first,1:nc,2:L2::256B pass.maxnreg=32 "
                      "pass.multiple=4:16 pass.name=cutlass pass.order=strips:y:4,reverse:x "
                      "pass.shared=60000");
    assert_exit(TUNECTL("apply", "controls.json", "-o", "gen"), 0);
    caller_build("${CC:-cc}", "tests/gpu/callers/guard.c");
    assert_contains(assert_exit(RUN("./caller"), 0).out, "all are right");
}

static void tritons_attention_keeps_its_bits(void **state) {
    (void)state;
    static const char *const FLAGS[] = {
        "",
        "pass.balance=max pass.sink=waits,wgmma",
        "pass.balance=max pass.sink=waits,split",
        "pass.promotion=7:256,14:0 pass.hint=0:L2::evict_first",
        "pass.cluster=x:4",
        "pass.order=strips:x:4 pass.constant=3:1024,10:256",
    };
    const char *text =
        "q_len=500 kv_len=700 heads=8 kv_heads=2 head_dim=128 dtype=bf16 causal=true";
    TimingSource *source = rig_source("sm_90a", L2_COLD, WORDS(text));
    Shape shape = rig_shape(text);
    Kernel *kernel = NULL;
    assert_ok(kernel_read(ARENA, source_path("tests/data/triton/attention.yaml"), &kernel, ERROR));
    Candidate candidates[COUNT_OF(FLAGS)];
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        assert_ok(candidate_parse(ARENA, kernel, &shape, "", FLAGS[i], &candidates[i], ERROR));
    Entrant *entrants = rig_compile(&source->device, candidates, COUNT_OF(FLAGS));
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        Verdict verdict;
        entrants[i].parent = i > 0 ? &entrants[0].program : NULL;
        assert_ok(source->audit(source, STAGE_AUDIT, &shape, &entrants[i], &verdict, ERROR));
        if (verdict.outcome != OUTCOME_OK)
            fail_msg("'%s': %s: %s", FLAGS[i], outcome_label(verdict.outcome), verdict.detail);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(a_launcher_is_right_whether_or_not_a_call_meets_the_guards),
        GPU_TEST(tritons_attention_keeps_its_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
