#include "tests/support/capture_checks.h"

#include "kernels/capture.h"
#include "search/measure/recording.h"
#include "tests/support/capture_project.h"
#include "tests/support/support.h"

#include <string.h>

static Run search(const char *trials) {
    return assert_exit(TUNECTL("search", CAPTURED_OBJECTIVE, "-o", "controls.json", "--force",
                               "--trials", trials, "--record", "recording.csv"),
                       0);
}

static Verdict verdict_on(Way way) {
    Recording *recording = NULL;
    assert_ok(recording_read(ARENA, "recording.csv", &recording, ERROR));
    for (size_t i = 0; i < recording->records.count; i++) {
        const Record *record = recording->records.items[i];
        if (record->stage == STAGE_TRIAL && *record->flags == '\0' &&
            strcmp(record->params, arena_printf(ARENA, "WAY=%d", way)) == 0)
            return record->verdict;
    }
    fail_msg("way %d had no trial", way);
    return (Verdict){0};
}

static void assert_verdict(Way way, Outcome outcome, const char *detail) {
    Verdict verdict = verdict_on(way);
    if (verdict.outcome != outcome)
        fail_msg("way %d: %s, not %s: %s", way, outcome_name(verdict.outcome),
                 outcome_name(outcome), verdict.detail);
    assert_contains(verdict.detail, detail);
}

static const CapturedLaunch *only_tuned_launch(void) {
    Controls controls;
    assert_ok(controls_read(ARENA, "controls.json", &controls, ERROR));
    assert_int_equal(controls.workload.shapes.count, 1);
    return capture_find(controls.workload.op, &controls.workload.shapes.items[0].shape);
}

static void assert_no_failures(Run run) {
    if (strstr(run.out, "Failed trials"))
        fail_msg("%s", run.out);
}

void check_configurations_are_judged(const char *arch) {
    capture_project_write(arch, "gather", "");
    search("30");
    assert_verdict(WAY_RIGHT, OUTCOME_OK, "");
    assert_verdict(WAY_ROUNDED, OUTCOME_OK, "");
    assert_verdict(WAY_INEXACT, OUTCOME_WRONG_VALUES, "where 0.01% is allowed");
    assert_verdict(WAY_IDLE, OUTCOME_WRONG_VALUES, "on its snapshot with other floats");
    assert_verdict(WAY_BESIDE, OUTCOME_OUT_OF_BOUNDS, "beside a buffer");
    assert_verdict(WAY_INTO_INPUT, OUTCOME_OUT_OF_BOUNDS, "leaves as it is");
    assert_verdict(WAY_MISCOUNTED, OUTCOME_OUT_OF_BOUNDS, "leaves as it is");
    assert_verdict(WAY_NOT_A_NUMBER, OUTCOME_WRONG_VALUES, "NaNs");
    assert_true(only_tuned_launch()->variation == 0);
}

// Warm timing has the fewest copies, so each is used many times.
void check_work_in_place_is_restored(const char *arch) {
    capture_project_write(arch, "tally", "cache: warm\ndependent_launch: true\n");
    Run run = search("12");
    assert_no_failures(run);
    assert_contains(run.out, "Passes were in");
    if (arch_number(arch) >= DEPENDENT_LAUNCH_ARCH)
        assert_contains(read_text("recording.csv"), "dependent_launch=early");
    assert_contains(run.out, "The winners give the original's bits on 1 of 1 launch.");
}

void check_variation_gives_a_tolerance(const char *arch) {
    capture_project_write(arch, "jitter", "");
    Run run = search("8");
    assert_no_failures(run);
    assert_contains(run.out, "does not repeat its own bits, so its winner was checked to within");
    const CapturedLaunch *launch = only_tuned_launch();
    assert_true(launch->variation > 1e-4 && launch->variation < 4e-3);
    assert_true(launch->tolerance == launch->variation);
}

void check_what_cannot_be_checked_is_left_out(const char *arch) {
    capture_project_write(arch, "chase chaos idle tally", "");
    Run run = search("2");
    assert_contains(run.err, "is left as it is: it does not run on its snapshot");
    assert_contains(run.err, "is left as it is: a second run of it does not match the first");
    assert_contains(run.err, "is left as it is: it changes nothing in its snapshot");
    assert_string_equal(only_tuned_launch()->code->name, "tally");
    run = TUNECTL("search", CAPTURED_OBJECTIVE, "-o", "controls.json", "--trials", "2");
    assert_contains(assert_exit(run, 0).out, "nothing to do");
}
