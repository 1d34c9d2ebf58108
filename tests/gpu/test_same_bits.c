// Rewritten kernels on a real GPU: they give their parents' bits, and one that does not is named.
#include "tests/support/rig.h"

#include <string.h>

static const char MANIFEST[] = "tests/gpu/summer.yaml";
static const char SHAPE[] = "m=63 n=65 k=256 dtype=f32";

enum {
    FORWARDS,
    BACKWARDS,
    BY_CHANCE,
    REWRITTEN,
    CANDIDATE_COUNT
};

static Verdict check(TimingSource *source, Stage stage, Entrant entrant, const Entrant *parent) {
    Shape shape = rig_shape(SHAPE);
    Verdict verdict;
    Samples samples;
    entrant.parent = parent ? &parent->program : NULL;
    assert_ok(stage == STAGE_TRIAL
                  ? source->trial(source, &shape, &entrant, 1e9, &verdict, &samples, ERROR)
                  : source->audit(source, stage, &shape, &entrant, &verdict, ERROR));
    return verdict;
}

static void assert_outcome(Verdict verdict, Outcome outcome) {
    if (verdict.outcome != outcome)
        fail_msg("%s, not %s: %s", outcome_name(verdict.outcome), outcome_name(outcome),
                 verdict.detail);
}

static void bits_must_be_the_parents_unless_it_does_not_repeat_them(void **state) {
    (void)state;
    TimingSource *source = rig_source(NULL, L2_COLD, WORDS(SHAPE));
    Shape shape = rig_shape(SHAPE);
    Kernel *kernel = NULL;
    assert_ok(kernel_read(ARENA, source_path(MANIFEST), &kernel, ERROR));
    Candidate candidates[CANDIDATE_COUNT];
    for (int way = FORWARDS; way <= BY_CHANCE; way++)
        assert_ok(candidate_parse(ARENA, kernel, &shape, arena_printf(ARENA, "WAY=%d", way), "",
                                  &candidates[way], ERROR));
    assert_ok(candidate_parse(ARENA, kernel, &shape, "WAY=0",
                              "pass.hint=0:L2::256B pass.order=reverse:x", &candidates[REWRITTEN],
                              ERROR));
    const Entrant *all = rig_compile(&source->device, candidates, CANDIDATE_COUNT);
    assert_false(digest_equal(&all[REWRITTEN].program.code, &all[FORWARDS].program.code));

    static const Stage STAGES[] = {STAGE_TRIAL, STAGE_AUDIT, STAGE_RAGGED};
    for (const Stage *stage = STAGES; stage < STAGES + COUNT_OF(STAGES); stage++) {
        assert_outcome(check(source, *stage, all[REWRITTEN], &all[FORWARDS]), OUTCOME_OK);
        assert_outcome(check(source, *stage, all[BACKWARDS], NULL), OUTCOME_OK);
        assert_outcome(check(source, *stage, all[BACKWARDS], &all[FORWARDS]), OUTCOME_CHANGED_BITS);
    }
    assert_outcome(check(source, STAGE_AUDIT, all[FORWARDS], &all[BY_CHANCE]), OUTCOME_OK);
    assert_outcome(check(source, STAGE_AUDIT, all[BY_CHANCE], &all[FORWARDS]),
                   OUTCOME_CHANGED_BITS);
}

static const char *search_and_record(const char *ways) {
    copy_file(source_path(MANIFEST), "summer.yaml");
    copy_file(source_path("tests/gpu/summer.cu"), "summer.cu");
    edit_file("summer.yaml", "[0, 1, 2, 3]}",
              arena_printf(ARENA, "%s}\npasses: [order, constant]", ways));
    write_text("objective.yaml",
               "op: gemm\nkernel: summer.yaml\ndtype: f32\nshapes: [{m: 63, n: 65, k: 256}]\n");
    Run run = assert_exit(TUNECTL("search", "objective.yaml", "-o", "controls.json", "--force",
                                  "--record", "recording.csv"),
                          0);
    if (strstr(run.out, "Failed trials"))
        fail_msg("%s", run.out);
    return read_text("recording.csv");
}

static void blocks_that_wait_for_each_other_are_not_reordered(void **state) {
    (void)state;
    rig_require(NULL);
    assert_contains(search_and_record("[0]"), "pass.order=");
    const char *waiting = search_and_record("[3]");
    assert_contains(waiting, "pass.constant=");
    assert_null(strstr(waiting, "pass.order="));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(bits_must_be_the_parents_unless_it_does_not_repeat_them),
        GPU_TEST(blocks_that_wait_for_each_other_are_not_reordered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
