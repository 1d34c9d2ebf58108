// The commands on a captured objective, with the model of a GPU.
#include "base/file.h"
#include "controls/controls.h"
#include "tests/support/capture_project.h"
#include "tests/support/support.h"

#include <string.h>

#define DOUBLE(...) RUN(build_path("tests/tunectl-double"), __VA_ARGS__)

static const char ARCH[] = "sm_90a";

static Run search(const char *output) {
    return assert_exit(DOUBLE("search", CAPTURED_OBJECTIVE, "-o", output, "--trials", "24"), 0);
}

static void a_new_capture_keeps_the_winners_of_the_launches_that_remain(void **state) {
    (void)state;
    capture_project_write(ARCH, "gather tally", "");
    assert_contains(search("controls.json").err, "Tuning 2 shapes");
    assert_contains(search("controls.json").out, "nothing to do");
    copy_file("controls.json", "old.json");
    capture_project_write(ARCH, "gather jitter", "");
    assert_exit(DOUBLE("bench", "controls.json"), 3);
    Run run = search("controls.json");
    assert_contains(run.err, "Keeping the winner of 1 shape.");
    assert_contains(run.err, "Tuning 1 shape");
    assert_null(strstr(run.out, "tally"));

    const char *diff = assert_exit(TUNECTL("diff", "old.json", "controls.json"), 0).out;
    assert_contains(diff, "added (1), removed (1), same code (1)");
    assert_contains(diff, "| `tally.");
    assert_contains(diff, "| vs original | µs | Calls |\n|---|---|--:|--:|--:|\n");
}

static void reports_name_launches_and_have_no_vendor(void **state) {
    (void)state;
    capture_project_write(ARCH, "gather", "");
    Run run = search("controls.json");
    assert_contains(run.out, "vs original");
    assert_null(strstr(run.err, "warning"));
    assert_contains(run.err, "x the original\n");
    const char *json = assert_exit(DOUBLE("bench", "controls.json", "--json"), 0).out;
    assert_contains(json, "\"gather\"");
    assert_null(strstr(json, "tflops"));
    assert_exit(TUNECTL("report", "controls.json", "-o", "report.html"), 0);
    const char *page = read_text("report.html");
    assert_contains(page, " grid=4</code>");
    assert_null(strstr(page, "(null)"));
    assert_null(strstr(page, "Roofline"));
    const char *lint = assert_exit(TUNECTL("lint", CAPTURED_OBJECTIVE), 0).out;
    assert_contains(lint, ": 8 candidates before flags");
    assert_contains(lint, "constant");
    assert_null(strstr(lint, "cluster")); // which an overlay cannot launch
    capture_project_write(ARCH, "gather", "tolerance: 0\n");
    assert_contains(TUNECTL("check", "controls.json").out,
                    "changed (the keys of " CAPTURED_OBJECTIVE);
}

static void a_replay_needs_no_snapshots(void **state) {
    (void)state;
    capture_project_write(ARCH, "gather", "");
    assert_exit(DOUBLE("search", CAPTURED_OBJECTIVE, "-o", "controls.json", "--trials", "16",
                       "--record", "recording.csv"),
                0);
    capture_project_write(ARCH, "gather tally", "");
    assert_exit(RUN("rm", "-r", "traffic/buffers"), 0);
    Run run =
        TUNECTL("search", CAPTURED_OBJECTIVE, "-o", "replayed.json", "--replay", "recording.csv");
    assert_contains(assert_exit(run, 0).err, "the recording has no trial of it");
    Controls measured;
    Controls replayed;
    assert_ok(controls_read(ARENA, "controls.json", &measured, ERROR));
    assert_ok(controls_read(ARENA, "replayed.json", &replayed, ERROR));
    assert_string_equal(replayed.variants.items[0].params, measured.variants.items[0].params);
    assert_string_equal(controls_format(ARENA, &replayed), read_text("replayed.json"));
}

static void the_objective_limits_the_passes(void **state) {
    (void)state;
    capture_project_write(ARCH, "tally", "passes: [constant]\n");
    assert_contains(assert_exit(TUNECTL("lint", CAPTURED_OBJECTIVE), 0).out, "passes   constant\n");
    edit_file(CAPTURED_OBJECTIVE, "constant", "konstant");
    assert_contains(assert_exit(TUNECTL("lint", CAPTURED_OBJECTIVE), 2).err,
                    "objective.yaml:4: passes:");
}

static void dependent_forms_are_tried_only_on_request(void **state) {
    (void)state;
    for (int wanted = 0; wanted < 2; wanted++) {
        capture_project_write(ARCH, "tally", wanted ? "dependent_launch: true\n" : "");
        assert_exit(DOUBLE("search", CAPTURED_OBJECTIVE, "-o", "controls.json", "--force",
                           "--trials", "4", "--record", "recording.csv"),
                    0);
        assert_int_equal(strstr(read_text("recording.csv"), "dependent_launch=") != NULL, wanted);
    }
}

static void what_does_not_apply_is_refused(void **state) {
    (void)state;
    static const char *const OPTIONS[][2] = {{"--shard", "1/2"}, {"--kernel", "hopper"}};
    capture_project_write(ARCH, "tally", "");
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        Run run =
            DOUBLE("search", CAPTURED_OBJECTIVE, "-o", "c.json", OPTIONS[i][0], OPTIONS[i][1]);
        assert_contains(assert_exit(run, 2).err,
                        arena_printf(ARENA, "%s does not apply to captured", OPTIONS[i][0]));
    }
    Run run = TUNECTL("precompile", CAPTURED_OBJECTIVE, "--arch", ARCH);
    assert_contains(assert_exit(run, 2).err, "precompile does not apply");
    run = DOUBLE("search", CAPTURED_OBJECTIVE, "-o", CAPTURED_LAUNCHES, "--force");
    assert_contains(assert_exit(run, 2).err, "capture.json");
    edit_file(CAPTURED_LAUNCHES, ARCH, "sm_80");
    assert_contains(assert_exit(DOUBLE("search", CAPTURED_OBJECTIVE, "-o", "c.json"), 2).err,
                    "its PTX is for sm_80, and this is sm_90a");
    assert_false(file_exists("c.json"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_new_capture_keeps_the_winners_of_the_launches_that_remain),
        TEST(reports_name_launches_and_have_no_vendor),
        TEST(a_replay_needs_no_snapshots),
        TEST(the_objective_limits_the_passes),
        TEST(dependent_forms_are_tried_only_on_request),
        TEST(what_does_not_apply_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
