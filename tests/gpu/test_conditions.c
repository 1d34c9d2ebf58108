// Blocks, energy and partitions on a real GPU.
#include "tests/support/caller.h"
#include "tests/support/rig.h"

#include <stdio.h>

static const char SHAPE[] = "m=1 n=8448 k=1024 dtype=f32"; // fits in L2, unless it is kept cold
static const char ALL_SMS[] = "FEW=0 CLUSTER=1";

static Entrant roamer(const TimingSource *source, const char *params) {
    Shape shape = rig_shape(SHAPE);
    return rig_entrant(&source->device, "tests/gpu/roamer.yaml", &shape, params);
}

static Race must_race(TimingSource *source, const Entrant *entrants, size_t count, size_t rounds) {
    Shape shape = rig_shape(SHAPE);
    Race race = {STAGE_FINAL, entrants, count, rounds};
    assert_ok(source->race(source, &shape, &race, ERROR));
    if (race.verdict.outcome != OUTCOME_OK)
        fail_msg("%s: %s", outcome_label(race.verdict.outcome), race.verdict.detail);
    return race;
}

// A trial is timed in bursts under any conditions.
static Outcome try_out(TimingSource *source, const Entrant *entrant, double *ns) {
    Shape shape = rig_shape(SHAPE);
    Verdict verdict;
    Samples samples;
    assert_ok(source->trial(source, &shape, entrant, 1e6, &verdict, &samples, ERROR));
    if (verdict.outcome == OUTCOME_OK)
        *ns = stats_median(&samples);
    else
        printf("# %s: %s\n", outcome_label(verdict.outcome), verdict.detail);
    return verdict.outcome;
}

static double watts(const Race *race, size_t place) {
    return stats_median(&race->energies[place]) / stats_median(&race->samples[place]);
}

static void an_entrants_power_is_its_own_whatever_ran_before(void **state) {
    (void)state;
    TimingSource *source =
        rig_source_under(NULL, (Workload){.minimize = METRIC_ENERGY}, WORDS(SHAPE));
    Entrant entrants[] = {roamer(source, ALL_SMS), roamer(source, "FEW=1 CLUSTER=1")};
    Race mixed = must_race(source, entrants, 2, 2);
    Race alone = must_race(source, entrants, 1, 3);
    for (size_t i = 0; i < 3; i++) {
        const Race *race = i < 2 ? &mixed : &alone;
        printf("# %s, watts:", (const char *[]){"all SMs", "4 SMs", "all SMs alone"}[i]);
        for (size_t j = 0; j < race->rounds; j++)
            printf(" %.1f",
                   (double)race->energies[i % 2].items[j] / (double)race->samples[i % 2].items[j]);
        printf("\n");
    }
    double burst_ns = 0;
    assert_int_equal(try_out(source, entrants, &burst_ns), OUTCOME_OK); // CUPTI is back
    double window_ns = stats_median(&alone.samples[0]);
    printf("# %.0f ns in blocks, %.0f ns in bursts\n", window_ns, burst_ns);
    assert_in_range(watts(&alone, 0), 20, 1500);
    assert_true(watts(&mixed, 1) < 0.85 * watts(&mixed, 0));
    assert_float_equal(watts(&mixed, 0) / watts(&alone, 0), 1, 0.04);
    assert_float_equal(window_ns / burst_ns, 1.05, 0.25);
}

static void bursts_windows_and_the_vendor_stay_in_the_partition(void **state) {
    (void)state;
    int64_t card_sms = rig_require("sm_90a").sms;
    TimingSource *source =
        rig_source_under(NULL, (Workload){.regime = REGIME_SUSTAINED, .sms = 6}, WORDS(SHAPE));
    int64_t granted = source->device.sms;
    printf("# 6 SMs asked for, %d granted\n", (int)granted);
    assert_in_range(granted, 6, 18);

    double burst_ns = 0;
    Entrant clustered = roamer(source, "FEW=0 CLUSTER=16");
    Outcome outcome = try_out(source, &clustered, &burst_ns);
    assert_true(outcome == OUTCOME_OK || outcome == OUTCOME_LAUNCH_REFUSED);

    Entrant entrants[] = {roamer(source, ALL_SMS), {0}, {.vendor = RIVAL_VENDOR_BEST}};
    entrants[1] = entrants[0];
    entrants[1].sms = card_sms;
    assert_int_equal(try_out(source, &entrants[1], &burst_ns), OUTCOME_OK);
    Shape shape = rig_shape(SHAPE);
    VendorOffer offer;
    assert_ok(source->vendor(source, STAGE_REPORT, &shape, &offer, ERROR));
    if (!offer.available)
        fail_msg("%s", offer.detail);
    Race race = must_race(source, entrants, COUNT_OF(entrants), 1);
    printf("# ns: card's grid in bursts %.0f; in blocks own grid %.0f, card's %.0f, vendor %.0f\n",
           burst_ns, stats_median(&race.samples[0]), stats_median(&race.samples[1]),
           stats_median(&race.samples[2]));
    // No SM reads 150 bytes in a nanosecond, but the whole card is faster than that many.
    double least_ns = 4.0 * 8448 * 1024 / 150 / (double)granted;
    assert_true(burst_ns > least_ns);
    for (size_t i = 0; i < race.count; i++)
        assert_true(stats_median(&race.samples[i]) > least_ns);
    assert_float_equal(stats_median(&race.samples[1]) / burst_ns, 1, 0.2);
}

static void a_launcher_tuned_in_a_partition_runs_in_the_callers(void **state) {
    (void)state;
    rig_require("sm_90a");
    write_text("objective.yaml", "{name: quickstart, op: gemm, dtype: f32, sms: 60,"
                                 " shapes: [{m: 1, n: 1024, k: 256}]}");
    Run run = TUNECTL("search", "objective.yaml", "-o", "controls.json", "--kernel",
                      source_path("tests/gpu/roamer.yaml"));
    assert_contains(assert_exit(run, 0).out, "In a partition of 64 SMs");
    assert_exit(TUNECTL("apply", "controls.json", "-o", "gen"), 0);
    caller_build("${CC:-cc}", "tests/gpu/callers/partition.c");
    assert_contains(assert_exit(RUN("./caller"), 0).out, "0 wrong");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(an_entrants_power_is_its_own_whatever_ran_before),
        GPU_TEST(bursts_windows_and_the_vendor_stay_in_the_partition),
        GPU_TEST(a_launcher_tuned_in_a_partition_runs_in_the_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
