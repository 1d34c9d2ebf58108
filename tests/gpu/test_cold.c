// Cold timing leaves nothing in L2 for a later call to find.
#include "tests/support/rig.h"

#include <stdio.h>

static const char SHAPE[] = "m=1 n=4096 k=1024 dtype=f32";

// The kernel runs alone, as in a trial, where only it could gain from what it keeps.
static double time_alone(Source *source, const char *params) {
    Shape shape = rig_shape(SHAPE);
    Entrant entrant = rig_entrant(&source->device, "tests/gpu/hoarder.yaml", &shape, params);
    Race race = {STAGE_FINAL, &entrant, 1, 600};
    assert_ok(source->race(source, &shape, &race, ERROR));
    assert_int_equal(race.verdict.outcome, OUTCOME_OK);
    return stats_median(&race.samples[0]);
}

static void an_evict_last_hint_gains_nothing_from_earlier_calls(void **state) {
    (void)state;
    double warm = time_alone(rig_source(NULL, L2_WARM, WORDS(SHAPE)), "KEEP=0");
    Source *cold = rig_source(NULL, L2_COLD, WORDS(SHAPE));
    double plain = time_alone(cold, "KEEP=0");
    double hinted = time_alone(cold, "KEEP=1");
    printf("# warm %.0f ns, cold %.0f ns, cold with evict-last %.0f ns\n", warm, plain, hinted);
    assert_true(warm < 0.9 * plain); // so there is something to gain
    assert_true(plain - hinted < 0.1 * (plain - warm));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(an_evict_last_hint_gains_nothing_from_earlier_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
