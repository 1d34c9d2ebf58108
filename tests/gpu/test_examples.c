// The tutorial's examples, from their unchanged files to a launcher.
#include "base/clock.h"
#include "tests/support/rig.h"

#include <stdio.h>
#include <string.h>

static void tune_and_apply(const char *folder, const char *name) {
    rig_require(NULL);
    const char *objective = source_path(arena_printf(ARENA, "examples/%s/objective.yaml", folder));
    double start = clock_now();
    Run run = assert_exit(TUNECTL("search", objective, "-o", "controls.json", "--trials", "36"), 0);
    printf("# %s: searched in %.1f s\n", folder, clock_now() - start);
    if (strstr(run.out, "Failed trials") || strstr(run.out, "tuned shapes only"))
        fail_msg("not every candidate is right on every shape:\n%s%s", run.out, run.err);
    assert_exit(TUNECTL("apply", "controls.json", "-o", "gen"), 0);
    assert_contains(read_text(arena_printf(ARENA, "gen/%s.h", name)),
                    arena_printf(ARENA, "%s_run(", name));
}

static void the_sgemm_is_tuned_with_no_failed_trial(void **state) {
    (void)state;
    tune_and_apply("sgemm", "sgemm");
    assert_contains(assert_exit(TUNECTL("bench", "controls.json", "--once"), 0).out,
                    "Verified 2 shapes");
}

static void the_simple_attention_is_tuned_with_no_failed_trial(void **state) {
    (void)state;
    tune_and_apply("simple-attention", "simple_attention");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_sgemm_is_tuned_with_no_failed_trial),
        GPU_TEST(the_simple_attention_is_tuned_with_no_failed_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
