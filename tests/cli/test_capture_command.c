// The C side of `tunectl capture`. The "programs" here only put prepared parts in the folder.
#include "base/file.h"
#include "base/formats/json.h"
#include "tests/support/mangle.h"
#include "tests/support/support.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#define DIGEST(digit) "0000000000000000000000000000000" #digit
#define CONFIG(digit) "{'ptx': '" DIGEST(digit) "'}"
#define SNAPSHOT(digit, launches)                                                                  \
    "{'buffers': [{'digest': '" DIGEST(digit) "', 'bytes': 4}], 'launches': [" launches            \
                                              "], 'refused': []}"

// Writes staged/parts/NUMBER-1.json, with double quotes for single ones.
static void stage_part(int number, const char *finished, const char *kernels) {
    char *text = arena_printf(ARENA,
                              "{'format': 1, 'gpu': 'H100', 'triton': '3.6.0', 'finished': %s, "
                              "'notes': [], 'unselected': [], 'kernels': [%s]}",
                              finished, kernels);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    write_text(arena_printf(ARENA, "staged/parts/%d-1.json", number), text);
}

static const char *kernel(const char *name, const char *configs, const char *shapes) {
    return arena_printf(ARENA,
                        "{'name': '%s', 'other_launches': 0, 'configs': [%s], 'shapes': [%s]}",
                        name, configs, shapes);
}

// `snapshot` is JSON, or else the reason for having none.
static const char *shape(const char *scalar, int count, const char *time_ns, const char *snapshot) {
    return arena_printf(
        ARENA, "{'grid': [1, 1, 1], 'scalars': [%s], 'count': %d, 'time_ns': %s, %s}", scalar,
        count, time_ns,
        arena_printf(ARENA, *snapshot == '{' ? "'snapshot': %s" : "'left_out': '%s'", snapshot));
}

static const char *both(const char *first, const char *second) {
    return arena_printf(ARENA, "%s, %s", first, second);
}

// Both processes launch `add` on the shape 7. They number its other configurations differently.
static void stage_two_processes(void) {
    const char *first = both(shape("7", 10, "1000", SNAPSHOT(a, "{'config': 0}, {'config': 1}")),
                             shape("9007199254740991", 5, "null", "it was in a graph"));
    stage_part(1, "true", kernel("add", CONFIG(1) "," CONFIG(2), first));
    const char *second = both(shape("7", 30, "3000", SNAPSHOT(b, "{'config': 0}")),
                              shape("8", 1, "200000", SNAPSHOT(c, "{'config': 1}, {'config': 2}")));
    stage_part(2, "true",
               both(kernel("add", CONFIG(1) "," CONFIG(3) "," CONFIG(2), second),
                    kernel("dot", CONFIG(4), shape("1", 7, "100000", "it is too large"))));
    for (const char *digit = "abc"; *digit; digit++)
        write_text(arena_printf(ARENA, "staged/buffers/%.31s%c.bin", DIGEST(0), *digit), "data");
    for (const char *digit = "12345"; *digit; digit++)
        write_text(arena_printf(ARENA, "staged/ptx/%.31s%c.ptx", DIGEST(0), *digit), "ptx");
}

static Run capture_then(const char *command) {
    return TUNECTL("capture", "-o", "my traffic/", "--", "sh", "-c",
                   arena_printf(ARENA, "cp -r staged/* 'my traffic'; %s", command));
}

static void the_parts_of_all_processes_are_merged(void **state) {
    (void)state;
    stage_two_processes();
    Run run = assert_exit(capture_then("true"), 0);
    assert_string_equal(run.out, "");
    assert_contains(run.err, "share    ms  launches  shapes  snapshots  configs  kernel\n"
                             "70.0%  0.70         7       1          0        1  dot\n"
                             "30.0%  0.30        46       3          2        3  add\n"
                             "Left out: 1 shape of dot (70.0% of the time): it is too large.\n"
                             "Left out: 1 shape of add: it was in a graph.\n");
    assert_contains(run.err, "for 30.0% of these kernels' time");
    assert_contains(run.err, "tunectl search 'my traffic/objective.yaml'");
    const char *text = read_text("my traffic/capture.json");
    assert_contains(text, "\"count\": 40,\n          \"time_ns\": 2500,");
    assert_contains(text, "[9007199254740991]");
    assert_contains(text, "{\"config\": 2},\n              {\"config\": 1}");
    assert_string_equal(read_text("my traffic/objective.yaml"),
                        "name: my_traffic\nop: capture\nlaunches: capture.json\n");
    assert_true(file_exists("my traffic/buffers/" DIGEST(a) ".bin"));
    assert_false(file_exists("my traffic/buffers/" DIGEST(b) ".bin"));
    assert_true(file_exists("my traffic/ptx/" DIGEST(3) ".ptx"));
    assert_false(file_exists("my traffic/ptx/" DIGEST(5) ".ptx"));
    assert_false(file_exists("my traffic/parts"));
}

static void a_functions_specializations_share_a_row(void **state) {
    (void)state;
    stage_two_processes();
    stage_part(3, "true", kernel("add", CONFIG(5), shape("7", 1, "1000000", "it is too large")));
    assert_contains(assert_exit(capture_then("true"), 0).err,
                    "kernel\n65.0%  1.30        47       4          2        4  add\n35.0%");
}

static void json_has_the_same_report(void **state) {
    (void)state;
    stage_two_processes();
    Run run = assert_exit(TUNECTL("capture", "-o", "staged", "--json"), 0);
    JsonReader json;
    assert_ok(json_open(&json, ARENA, "out", (Bytes){run.out, strlen(run.out)}, ERROR));
    assert_int_equal(json_integer(&json, json.root, "bytes", 0), 8);
    assert_string_equal(json_string(&json, json_array(&json, json.root, "kernels")->child, "name"),
                        "dot");
    assert_int_equal(cJSON_GetArraySize(json_array(&json, json.root, "left_out")), 2);
    assert_ok(json_close(&json));
}

static void the_program_keeps_its_output_and_its_end(void **state) {
    (void)state;
    stage_two_processes();
    Run run = assert_exit(capture_then("echo out; echo err >&2; exit 7"), 7);
    assert_string_equal(run.out, "out\n");
    assert_true(text_starts_with(run.err, "err\n"));
    assert_contains(run.err, "only what ran until then");
    assert_exit(RUN("rm", "-r", "my traffic"), 0);
    assert_exit(capture_then("kill -TERM $$"), 128 + SIGTERM);
    assert_true(file_exists("my traffic/capture.json"));
}

static void a_killed_capture_is_kept_and_can_be_finished(void **state) {
    (void)state;
    stage_two_processes();
    edit_file("staged/parts/2-1.json", "true", "false");
    assert_exit(capture_then("kill -KILL $PPID"), 128 + SIGKILL);
    assert_contains(assert_exit(TUNECTL("lint", "my traffic/objective.yaml"), 2).err,
                    "without a program finishes it");
    assert_contains(assert_exit(capture_then("true"), 2).err, "holds an unfinished capture");
    assert_contains(assert_exit(TUNECTL("capture", "-o", "my traffic"), 0).err,
                    "A process was killed");
    assert_contains(read_text("my traffic/capture.json"), "A process was killed");
    assert_contains(assert_exit(TUNECTL("capture", "-o", "my traffic"), 2).err,
                    "the program is missing");
}

static void a_result_that_cannot_be_written_loses_nothing(void **state) {
    (void)state;
    stage_two_processes();
    Run run = RUN("sh", "-c", "(ulimit -f 1; \"$0\" capture -o staged; echo status $?) 2>&1 | cat",
                  build_path("tunectl"));
    assert_contains(run.out, "Nothing is lost");
    assert_contains(run.out, "status 1");
    assert_contains(assert_exit(TUNECTL("capture", "-o", "staged"), 0).err, "2 snapshots");
}

static void a_truncated_snapshot_gives_way_to_another_or_is_left_out(void **state) {
    (void)state;
    stage_two_processes();
    write_text("staged/buffers/" DIGEST(a) ".bin", "da");
    write_text("staged/buffers/" DIGEST(c) ".bin", "");
    assert_contains(assert_exit(capture_then("true"), 0).err,
                    "(20.0% of the time): a file of its snapshot is missing or truncated");
    assert_contains(read_text("my traffic/capture.json"), DIGEST(b));
    assert_false(file_exists("my traffic/buffers/" DIGEST(a) ".bin"));
}

static void a_damaged_part_costs_only_its_own_launches(void **state) {
    (void)state;
    Random random = {1};
    for (int i = 0; i < 40; i++) {
        stage_two_processes();
        const char *part = read_text("staged/parts/2-1.json");
        write_text("staged/parts/2-1.json", i == 0 ? arena_copy(ARENA, part, strlen(part) / 2)
                                                   : mangle_damage(&random, part));
        Run run = assert_exit(TUNECTL("capture", "-o", "staged"), 0);
        assert_contains(run.err, "  add\n");
        if (i == 0)
            assert_contains(run.err, "one process are left out: staged/parts/2-1.json:1:");
        assert_int_equal(remove("staged/capture.json"), 0);
    }
}

static void only_force_replaces_a_capture_and_it_keeps_the_users_files(void **state) {
    (void)state;
    stage_two_processes();
    assert_exit(capture_then("true"), 0);
    edit_file("my traffic/objective.yaml", "my_traffic", "mine");
    write_text("my traffic/ptx/mine.ptx", "mine");
    assert_contains(assert_exit(capture_then("touch ran"), 2).err, "replace it with --force");
    assert_false(file_exists("ran"));
    const char *first = read_text("my traffic/capture.json");
    assert_exit(TUNECTL("capture", "-o", "my traffic", "--force", "--", "./missing"), 2);
    Run failed = assert_exit(TUNECTL("capture", "-o", "my traffic", "--force", "--", "false"), 1);
    assert_contains(failed.err, "The program failed");
    Run empty = assert_exit(TUNECTL("capture", "-o", "my traffic", "--force", "--", "true"), 1);
    assert_contains(empty.err, "my traffic still holds the earlier capture");
    assert_exit(TUNECTL("capture", "-o", "my traffic", "--force", "sh", "-c", "kill -KILL $PPID"),
                128 + SIGKILL);
    assert_contains(assert_exit(capture_then("true"), 2).err, "holds a capture");
    assert_string_equal(read_text("my traffic/capture.json"), first);
    assert_true(file_exists("my traffic/buffers/" DIGEST(a) ".bin"));
    assert_int_equal(remove("staged/parts/1-1.json"), 0);
    assert_exit(TUNECTL("capture", "-o", "my traffic", "--force", "sh", "-c",
                        "cp -r staged/* 'my traffic'"),
                0);
    assert_false(file_exists("my traffic/buffers/" DIGEST(a) ".bin"));
    assert_false(file_exists("my traffic/parts"));
    assert_string_equal(read_text("my traffic/ptx/mine.ptx"), "mine");
    assert_contains(read_text("my traffic/objective.yaml"), "name: mine");
}

static void a_program_without_kernels_leaves_nothing(void **state) {
    (void)state;
    assert_contains(assert_exit(TUNECTL("capture", "-o", "out", "--", "true"), 0).err,
                    "nothing was captured");
    assert_contains(assert_exit(TUNECTL("capture", "-o", "out", "--", "python serve.py"), 2).err,
                    "cannot run 'python serve.py'");
    assert_int_equal(path_glob(ARENA, "out", "/*").count, 0);
}

static void bad_folders_and_options_are_refused_before_the_program_runs(void **state) {
    (void)state;
    write_text("gemm/objective.yaml", "op: gemm\n");
    write_text("file", "text");
    static const char *const CASES[][3] = {
        {"gemm", "--force", "is not of a capture"},
        {"file", "--force", "file"},
        {"out", "--max-bytes=lots", "--max-bytes: 'lots' is not a size"},
        {"out", "--max-shapes=0", "--max-shapes: must be at least 1"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Run run = TUNECTL("capture", "-o", CASES[i][0], CASES[i][1], "--", "touch", "ran");
        assert_contains(assert_exit(run, 2).err, CASES[i][2]);
    }
    Run twice = TUNECTL("capture", "-o", "out", "--", build_path("tunectl"), "capture", "-o", "out",
                        "--", "touch", "ran");
    assert_contains(assert_exit(twice, 2).err, "another `tunectl capture` is writing there");
    assert_false(file_exists("ran"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_parts_of_all_processes_are_merged),
        TEST(a_functions_specializations_share_a_row),
        TEST(json_has_the_same_report),
        TEST(the_program_keeps_its_output_and_its_end),
        TEST(a_killed_capture_is_kept_and_can_be_finished),
        TEST(a_result_that_cannot_be_written_loses_nothing),
        TEST(a_truncated_snapshot_gives_way_to_another_or_is_left_out),
        TEST(a_damaged_part_costs_only_its_own_launches),
        TEST(only_force_replaces_a_capture_and_it_keeps_the_users_files),
        TEST(a_program_without_kernels_leaves_nothing),
        TEST(bad_folders_and_options_are_refused_before_the_program_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
