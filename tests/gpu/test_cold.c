// Cold timing leaves nothing in L2 for a later call to find, or to pay for.
#include "tests/support/rig.h"

#include <stdio.h>

static const char SHAPE[] = "m=1 n=4096 k=1024 dtype=f32";

// Nanoseconds per call.
typedef struct {
    double alone;
    double chained;
} Times;

static double median_of_first(TimingSource *source, const Shape *shape, Race race) {
    assert_ok(source->race(source, shape, &race, ERROR));
    if (race.verdict.outcome != OUTCOME_OK)
        fail_msg("%s: %s", outcome_label(race.verdict.outcome), race.verdict.detail);
    assert_true(race.alone ? race.chain == 0 : race.chain > 1);
    return stats_median(&race.samples[0]);
}

// With a `chain` of 0, the race chooses the length.
static Times time_first(TimingSource *source, const Shape *shape, const Entrant *entrants,
                        size_t count, size_t chain) {
    Times times = {
        median_of_first(source, shape, (Race){STAGE_FINAL, entrants, count, 300, .alone = true})};
    times.chained =
        median_of_first(source, shape, (Race){STAGE_FINAL, entrants, count, 40, .chain = chain});
    return times;
}

// The kernel has no rivals, as in a trial, where only it could gain from what it keeps.
static Times time_hoarder(TimingSource *source, const char *params) {
    Shape shape = rig_shape(SHAPE);
    Entrant entrant = rig_entrant(&source->device, "tests/gpu/hoarder.yaml", &shape, params);
    return time_first(source, &shape, &entrant, 1, 0);
}

static void an_evict_last_hint_gains_nothing_from_earlier_calls(void **state) {
    (void)state;
    Times warm = time_hoarder(rig_source(NULL, L2_WARM, WORDS(SHAPE)), "KEEP=0");
    TimingSource *cold = rig_source(NULL, L2_COLD, WORDS(SHAPE));
    Times plain = time_hoarder(cold, "KEEP=0");
    Times hinted = time_hoarder(cold, "KEEP=1");
    printf("# ns alone and chained: warm %.0f %.0f, cold %.0f %.0f, with evict-last %.0f %.0f\n",
           warm.alone, warm.chained, plain.alone, plain.chained, hinted.alone, hinted.chained);
    assert_true(warm.alone < 0.9 * plain.alone); // so there is something to gain
    assert_true(plain.alone - hinted.alone < 0.1 * (plain.alone - warm.alone));
    assert_true(warm.chained < 0.95 * plain.chained);
    assert_true(plain.chained - hinted.chained < 0.25 * (plain.chained - warm.chained));
    // A chain adds the gap between two calls, and may hide a little of each one's start.
    assert_in_range(plain.chained, 0.75 * plain.alone, plain.alone + 3000);
}

// A kernel that streams with evict-first pushes none of its own output out of L2, and a rival that
// does not stream would be made to write it back. A longer chain pays for more of its own
// write-backs, so both races have one length, as all entrants of a race do.
static void a_time_does_not_depend_on_what_ran_before(void **state) {
    (void)state;
    static const char TEXT[] = "m=256 n=6144 k=4096 dtype=bf16";
    static const char PARAMS[] =
        "SWAP=0 BM=64 BN=192 SLABS=1 CONSUMERS=1 PINGPONG=0 CLUSTER_M=1 CLUSTER_N=1 TURNS=0 "
        "STORE=0 DEFER=0 STREAM_K=0 EXTRA_WAVE=0 LEAD=0 HEAD_START=0 GROUP=4 ALONG_N=0 BY_GPC=0 "
        "PROMOTE=128 STREAM_B=";
    TimingSource *source = rig_source("sm_90a", L2_COLD, WORDS(TEXT));
    Shape shape = rig_shape(TEXT);
    Entrant entrants[4];
    for (size_t i = 0; i < COUNT_OF(entrants); i++)
        entrants[i] = i > 1 ? entrants[1]
                            : rig_entrant(&source->device, "kernels/gemm/hopper.yaml", &shape,
                                          arena_printf(ARENA, "%s%d", PARAMS, i == 0));
    for (size_t chain = 8; chain <= 16; chain *= 2) {
        Times single = time_first(source, &shape, entrants, 1, chain);
        Times mixed = time_first(source, &shape, entrants, COUNT_OF(entrants), chain);
        printf("# ns alone and in chains of %zu: by itself %.0f %.0f, among rivals %.0f %.0f\n",
               chain, single.alone, single.chained, mixed.alone, mixed.chained);
        assert_float_equal(single.alone / mixed.alone, 1, 0.02);
        assert_float_equal(single.chained / mixed.chained, 1, 0.02);
        assert_float_equal(single.chained / single.alone, 1.05, 0.2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(an_evict_last_hint_gains_nothing_from_earlier_calls),
        GPU_TEST(a_time_does_not_depend_on_what_ran_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
