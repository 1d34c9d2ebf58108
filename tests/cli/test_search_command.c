// tunectl search as users run it, with times from a recording of the tiny project.
#include "base/file.h"
#include "controls/cache/prune.h"
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The array's spare room ends the words.
#define SEARCH(...)                                                                                \
    run_words((const char *[16]){build_path("tunectl"), "search", "objective.yaml", "-o",          \
                                 "controls.json", __VA_ARGS__})
#define REPLAY(...) SEARCH("--replay", "recording.csv", __VA_ARGS__)

static const char LARGE_SHAPE[] = "  - {m: 512, n: 64, k: 32, weight: 1}\n";

static char *recorded; // once, for all tests

static void write_project(void) {
    project_write(".");
    if (!recorded) {
        model_record("objective.yaml", "recording.csv");
        recorded = strdup(read_text("recording.csv"));
        assert_exit(RUN("rm", "-r", "cache"), 0);
    }
    write_text("recording.csv", recorded);
}

static Controls read_controls(void) {
    Controls controls = {0};
    assert_ok(controls_read(ARENA, "controls.json", &controls, ERROR));
    return controls;
}

static const char *winner(const Controls *controls, size_t shape) {
    return controls->variants.items[controls->dispatch[shape].variant].params;
}

static void a_replay_says_so_and_a_rerun_changes_nothing(void **state) {
    (void)state;
    write_project();
    Run run = assert_exit(REPLAY(), 0);
    assert_contains(run.out, "Replayed: the times are from a recording");
    assert_null(strstr(run.err, "warning"));
    Controls controls = read_controls();
    assert_true(controls.replayed && controls.complete);
    assert_contains(winner(&controls, 2), "TILE=32 UNROLL=4");

    const char *before = read_text("controls.json");
    assert_exit(RUN("rm", "-r", "cache"), 0);
    edit_file("objective.yaml", "name:", "# a comment\nname:");
    assert_contains(assert_exit(REPLAY(), 0).out, "nothing to do");
    assert_contains(assert_exit(REPLAY("--json"), 0).out, "\"searched\":\tfalse");
    assert_contains(assert_exit(REPLAY("--force", "--json"), 0).out, "\"searched\":\ttrue");
    assert_string_equal(read_text("controls.json"), before);
}

static void a_replay_depends_on_its_seed_and_not_on_the_cores(void **state) {
    (void)state;
    write_project();
    assert_exit(REPLAY("--trials", "14", "--seed", "3"), 0);
    const char *first = read_text("controls.json");
    assert_int_equal(read_controls().effort.trials_run, 14);
    assert_int_equal(unlink("controls.json"), 0);

    cpu_set_t usual;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof usual, &usual), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    Run run = REPLAY("--trials", "14", "--seed", "3");
    assert_int_equal(sched_setaffinity(0, sizeof usual, &usual), 0);
    assert_exit(run, 0);
    assert_string_equal(read_text("controls.json"), first);
}

static void a_replay_neither_satisfies_nor_feeds_a_real_search(void **state) {
    (void)state;
    write_project();
    assert_exit(REPLAY(), 0);
    const char *before = read_text("controls.json");
    assert_contains(assert_exit(SEARCH(), 4).err, "--replay");
    assert_string_equal(read_text("controls.json"), before);
    assert_exit(TUNECTL("apply", "controls.json", "-o", "gen"), 3);

    Cache *cache = NULL;
    CacheSummary summary = {0};
    assert_ok(cache_open(getenv("TUNECTL_CACHE"), &cache, ERROR));
    assert_ok(cache_summarize(cache, ARENA, &summary, ERROR));
    cache_close(cache);
    assert_int_equal(summary.kernels.count, 0);
}

static void measured_controls_are_replaced_by_a_replay_or_another_gpus_only_by_force(void **state) {
    (void)state;
    write_project();
    project_tune("objective.yaml", "controls.json");
    const char *before = read_text("controls.json");
    assert_contains(assert_exit(REPLAY("--budget", "1h"), 2).err, "was measured on a GPU");
    edit_file("recording.csv", "# gpu: ", "# gpu: Other ");
    assert_contains(assert_exit(REPLAY("--budget", "1h"), 2).err, "and this is Other ");
    assert_string_equal(read_text("controls.json"), before);
    assert_exit(REPLAY("--force"), 0);
    assert_contains(read_controls().device.name, "Other ");
    assert_int_equal(read_controls().revision, 2);
}

static void new_weights_or_fewer_shapes_need_no_gpu(void **state) {
    (void)state;
    project_write(".");
    copy_file("kernel/tiny.yaml", "kernel/loser.yaml");
    edit_file("kernel/loser.yaml", "name: tiny_gemm", "name: loser");
    edit_file("objective.yaml", "kernel/tiny.yaml", "[kernel/tiny.yaml, kernel/loser.yaml]");
    Controls before = project_tune("objective.yaml", "controls.json");
    edit_file("objective.yaml", "weight: 100", "weight: 7");
    Run run = assert_exit(SEARCH("--record", "new.csv"), 0);
    assert_contains(run.err, "Keeping the winners of 3 shapes");
    assert_contains(run.err, "not recorded");
    Controls after = read_controls();
    assert_true(after.revision == 2 && after.complete && !after.replayed);
    assert_string_equal(winner(&after, 2), winner(&before, 2));
    assert_int_equal(after.dispatch[2].evidence.time.median_ns,
                     before.dispatch[2].evidence.time.median_ns);
    assert_int_equal(after.kernels.items[1].sources.count, 2);
    assert_exit(TUNECTL("check", "controls.json"), 0);

    edit_file("objective.yaml", LARGE_SHAPE, "");
    assert_exit(SEARCH(), 0);
    assert_int_equal(read_controls().variants.count, 1);
}

static void an_added_shape_is_tuned_alone(void **state) {
    (void)state;
    write_project();
    edit_file("objective.yaml", LARGE_SHAPE, "");
    assert_exit(REPLAY("--trials", "2"), 0); // which leaves the defaults
    edit_file("objective.yaml", "shapes:\n", arena_printf(ARENA, "shapes:\n%s", LARGE_SHAPE));
    assert_contains(assert_exit(REPLAY("--trials", "2"), 0).err, "Replaying 1 shape of");
    Controls controls = read_controls();
    assert_string_equal(winner(&controls, 0), "TILE=16 UNROLL=1 SPARE=0");
    assert_int_equal(controls.workload.shapes.count, 3);
    assert_contains(assert_exit(REPLAY("--trials", "2"), 0).out, "nothing to do");

    const char *err = assert_exit(REPLAY("--trials", "100"), 0).err;
    assert_contains(err, "is fresh, but was searched with a lower --budget or --trials.\n");
    assert_contains(err, "Replaying 3 shapes");
    controls = read_controls();
    assert_contains(winner(&controls, 0), "TILE=8 UNROLL=4");
}

static void an_added_shape_with_few_candidates_does_not_end_all_searching(void **state) {
    (void)state;
    write_project();
    edit_file("objective.yaml", LARGE_SHAPE, "");
    assert_exit(REPLAY("--trials", "20"), 0);
    edit_file("objective.yaml", "shapes:\n", arena_printf(ARENA, "shapes:\n%s", LARGE_SHAPE));
    assert_exit(REPLAY("--trials", "20"), 0);
    assert_contains(assert_exit(REPLAY("--trials", "100"), 0).err, "Replaying 3 shapes");
}

// As a search leaves them that is interrupted in its last shape's races.
static void unfinish_controls(void) {
    Controls controls = read_controls();
    controls.complete = false;
    controls.dispatch[2].evidence = (Evidence){.time = controls.dispatch[2].evidence.time};
    assert_ok(controls_write(&controls, NULL, ERROR));
}

static void a_resumed_search_keeps_the_shapes_that_were_raced_unless_capped(void **state) {
    (void)state;
    write_project();
    assert_exit(REPLAY(), 0);
    unfinish_controls();
    assert_contains(assert_exit(REPLAY(), 0).err, "Replaying 1 shape of");
    assert_true(read_controls().complete);

    edit_file("objective.yaml", "shapes:", "max_variants: 2\nshapes:");
    assert_exit(REPLAY(), 0);
    unfinish_controls();
    assert_contains(assert_exit(REPLAY(), 0).err, "Replaying 3 shapes");
}

static void other_changes_tune_every_shape_again(void **state) {
    (void)state;
    static const char *const EDITS[][3] = {
        {"kernel/tiny.yaml", "SPARE: [0, 1]", "SPARE: [0]"},
        {"kernel/tiny.cuh", "0.0f", "1e-30f"},
        {"objective.yaml", "shapes:", "max_variants: 1\nshapes:"},
        {"objective.yaml", "weight: 1}", "weight: 1000}"}, // under a cap
    };
    write_project();
    assert_exit(REPLAY(), 0);
    for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
        edit_file(EDITS[i][0], EDITS[i][1], EDITS[i][2]);
        Run run = assert_exit(REPLAY(), 0);
        assert_contains(run.err, "Stale: ");
        assert_contains(run.err, "Replaying 3 shapes");
        assert_int_equal(strstr(run.err, "compile to other code") != NULL, i > 0);
        assert_int_equal(read_controls().revision, 2 + i);
    }
    assert_int_equal(read_controls().variants.count, 1);
}

static void truncated_controls_are_refused_until_forced(void **state) {
    (void)state;
    write_project();
    assert_exit(REPLAY(), 0);
    assert_int_equal(truncate("controls.json", 300), 0);
    Run run = assert_exit(REPLAY(), 2);
    assert_contains(run.err, "controls.json:");
    assert_contains(run.err, "--force");
    assert_int_equal(strlen(read_text("controls.json")), 300);
    assert_exit(REPLAY("--force"), 0);
    assert_true(read_controls().complete);
}

static void bad_input_is_named_and_touches_nothing(void **state) {
    (void)state;
    static const char *const CASES[][4] = {
        {"objective.yaml", "weight: 1}", "weight: 1", "objective.yaml:"},
        {"objective.yaml", "dtype", "dtpye", "objective.yaml:4: dtpye: unknown key"},
        {"objective.yaml", "m: 16", "m: 0", "objective.yaml:7: m: "},
        {"objective.yaml", "m: 16", "m: -16", "objective.yaml:7: m: "},
        {"objective.yaml", "m: 16", "m: 17", "objective.yaml:7: shapes: recording.csv has no"},
        {"objective.yaml", "shapes:", "cache: warm\nshapes:", "recording.csv is of gemm with"},
        {"kernel/tiny.yaml", "<= 1024", "<= 1", "tiny.yaml:10: "},
        {"recording.csv", "\ntrial,", "\ntrail,", "recording.csv:14: stage: "},
    };
    write_project();
    assert_exit(REPLAY(), 0);
    const char *before = read_text("controls.json");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *good = read_text(CASES[i][0]);
        edit_file(CASES[i][0], CASES[i][1], CASES[i][2]);
        assert_contains(assert_exit(REPLAY("--force"), 2).err, CASES[i][3]);
        assert_string_equal(read_text("controls.json"), before);
        write_text(CASES[i][0], good);
    }
    assert_contains(assert_exit(REPLAY("--budget", "0"), 2).err, "--budget: ");
    assert_contains(assert_exit(REPLAY("--trials", "0"), 2).err, "--trials: must be at least 1");
    assert_contains(assert_exit(REPLAY("--record", "r.csv"), 2).err, "exclude each other");
}

static void a_path_that_controls_cannot_hold_is_refused_at_once(void **state) {
    (void)state;
    write_project();
    assert_exit(RUN("mv", "kernel", "ker\tnel"), 0);
    Run run = assert_exit(SEARCH("--kernel", "ker\tnel/tiny.yaml"), 2);
    assert_contains(run.err, "control character; rename it");
}

static void no_input_is_overwritten_even_by_force(void **state) {
    (void)state;
    static const char *const INPUTS[] = {"./objective.yaml", "link", "kernel/tiny.yaml",
                                         "kernel/tiny.cu", "recording.csv"};
    write_project();
    assert_int_equal(symlink("objective.yaml", "link"), 0);
    for (size_t i = 0; i < COUNT_OF(INPUTS); i++) {
        Run run = TUNECTL("search", "objective.yaml", "-o", INPUTS[i], "--replay", "recording.csv",
                          "--force");
        assert_contains(assert_exit(run, 2).err, "also uses that file");
    }
    write_text("shapes.csv", "m,n,k\n1,64,32\n");
    write_text("objective.yaml",
               "{op: gemm, dtype: f32, kernel: kernel/tiny.yaml, shapes: shapes.csv}");
    assert_contains(assert_exit(SEARCH("--record", "shapes.csv"), 2).err, "also uses");
    assert_contains(assert_exit(SEARCH("--record", "controls.json"), 2).err, "also uses");
}

static void without_a_gpu_only_good_input_exits_4(void **state) {
    (void)state;
    project_make(".");
    assert_contains(assert_exit(SEARCH("--force", "--json"), 4).out, "\"exit_code\":\t4");
    assert_exit(TUNECTL("bench", "controls.json"), 4);
    assert_exit(TUNECTL("bench", "controls.json", "--regime", "Sustained", "--energy"), 4);
    assert_exit(TUNECTL("bench", "controls.json", "--regime", "burst", "--energy"), 2);
    assert_contains(assert_exit(TUNECTL("bench", "controls.json", "--regime", "sustain"), 2).err,
                    "did you mean 'sustained'");
    assert_contains(assert_exit(TUNECTL("doctor", "--json"), 4).out, "\"can_apply\":\ttrue");
    edit_file("kernel/tiny.yaml", "<= 1024", "<= 1");
    assert_contains(assert_exit(SEARCH(), 2).err, "the space is empty");
}

// Starts a replay for which `file` is a pipe, and returns its writing end once it has a reader.
static int start_held_at(const char *file, pid_t *pid) {
    assert_int_equal(unlink(file) | mkfifo(file, 0600), 0);
    *pid = run_start(WORDS(build_path("tunectl"), "search", "objective.yaml", "-o", "controls.json",
                           "--replay", "recording.csv", "--force", "--json"));
    alarm(60);
    int fd = open(file, O_WRONLY | O_CLOEXEC);
    alarm(0);
    assert_true(fd >= 0);
    return fd;
}

static void a_signal_ends_the_search_in_order_and_spares_fresh_controls(void **state) {
    (void)state;
    static const int SIGNALS[] = {SIGINT, SIGTERM};
    write_project();
    assert_exit(REPLAY(), 0);
    const char *before = read_text("controls.json");
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        pid_t pid = 0;
        int fd = start_held_at("recording.csv", &pid);
        assert_int_equal(kill(pid, SIGNALS[i]), 0);
        assert_int_equal(write(fd, recorded, strlen(recorded)), strlen(recorded));
        close(fd);
        Run run = assert_exit(run_finish(pid), 1);
        assert_contains(run.err, "controls.json was not written");
        assert_contains(run.out, strsignal(SIGNALS[i]));
        assert_string_equal(read_text("controls.json"), before);
    }
}

static void no_compiler_outlives_a_killed_search(void **state) {
    (void)state;
    write_project();
    pid_t pid = 0;
    int fd = start_held_at("kernel/tiny.cuh", &pid);
    assert_int_equal(kill(pid, SIGKILL), 0);
    assert_exit(run_finish(pid), 128 + SIGKILL);
    struct pollfd readers = {fd}; // an error, once the last has gone
    assert_int_equal(poll(&readers, 1, 20000), 1);
    assert_true(readers.revents & POLLERR);
    close(fd);
}

static void a_recording_replaces_only_another(void **state) {
    (void)state;
    write_project();
    const char *header = read_text("kernel/tiny.cuh");
    assert_contains(assert_exit(SEARCH("--record", "kernel/tiny.cuh"), 2).err, "did not write it");
    assert_string_equal(read_text("kernel/tiny.cuh"), header);
    assert_exit(SEARCH("--record", "recording.csv", "--device", "99"), 4);
}

int main(void) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    const struct CMUnitTest tests[] = {
        TEST(a_replay_says_so_and_a_rerun_changes_nothing),
        TEST(a_replay_depends_on_its_seed_and_not_on_the_cores),
        TEST(a_replay_neither_satisfies_nor_feeds_a_real_search),
        TEST(measured_controls_are_replaced_by_a_replay_or_another_gpus_only_by_force),
        TEST(new_weights_or_fewer_shapes_need_no_gpu),
        TEST(an_added_shape_is_tuned_alone),
        TEST(an_added_shape_with_few_candidates_does_not_end_all_searching),
        TEST(a_resumed_search_keeps_the_shapes_that_were_raced_unless_capped),
        TEST(other_changes_tune_every_shape_again),
        TEST(truncated_controls_are_refused_until_forced),
        TEST(a_recording_replaces_only_another),
        TEST(bad_input_is_named_and_touches_nothing),
        TEST(a_path_that_controls_cannot_hold_is_refused_at_once),
        TEST(no_input_is_overwritten_even_by_force),
        TEST(without_a_gpu_only_good_input_exits_4),
        TEST(a_signal_ends_the_search_in_order_and_spares_fresh_controls),
        TEST(no_compiler_outlives_a_killed_search),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    free(recorded);
    return failures;
}
