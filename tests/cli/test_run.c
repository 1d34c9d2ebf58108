// `tunectl run` around programs that need no Triton. test_overlay_hooks.c has those that do.
#include "base/clock.h"
#include "base/file.h"
#include "tests/support/python.h"
#include "tests/support/support.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define RUN_PROGRAM(...) TUNECTL("run", "overlay", __VA_ARGS__)

static void write_overlay(void) {
    write_text("overlay/overlay.json", "{\"overlay\": 2, \"parts\": []}");
}

static void test_the_programs_output_and_status_are_its_own(void **state) {
    (void)state;
    write_overlay();
    Run run = RUN_PROGRAM("--", "sh", "-c", "echo \"$1\"; echo err >&2; exit 7", "sh", "--json $x");
    assert_exit(run, 7);
    assert_string_equal(run.out, "--json $x\n");
    assert_string_equal(run.err, "err\n");
    assert_exit(RUN_PROGRAM("--", "sh", "-c", "kill -PIPE $$"), 128 + SIGPIPE);
    assert_exit(RUN_PROGRAM("--strict", "--", "false"), 1);
}

static pid_t start_and_await(const char *script) {
    pid_t pid = run_start(WORDS(build_path("tunectl"), "run", "overlay", "--", "sh", "-c", script));
    while (!file_has_content("started"))
        clock_sleep(0.005);
    return pid;
}

static void test_a_signal_reaches_the_program(void **state) {
    (void)state;
    write_overlay();
    pid_t pid = start_and_await("trap 'exit 9' TERM; echo >started; while :; do sleep 0.01; done");
    kill(pid, SIGTERM);
    assert_exit(run_finish(pid), 9);
}

static void test_killing_tunectl_leaves_no_program_and_no_files(void **state) {
    (void)state;
    write_overlay();
    pid_t pid = start_and_await("printf %s \"$TUNECTL_COUNTS\" >folder; printf %s $$ >started; "
                                "exec sleep 600");
    kill(pid, SIGKILL);
    assert_exit(run_finish(pid), 128 + SIGKILL);
    const char *program = arena_printf(ARENA, "/proc/%s/exe", read_text("started"));
    for (int i = 0; i < 2000 && (file_exists(program) || file_exists(read_text("folder"))); i++)
        clock_sleep(0.005);
    assert_false(file_exists(program));
    assert_false(file_exists(read_text("folder")));
}

static void test_mistakes_are_named(void **state) {
    (void)state;
    assert_contains(assert_exit(RUN_PROGRAM("--", "true"), 2).err, "overlay is no overlay");
    write_overlay();
    assert_contains(assert_exit(RUN_PROGRAM("--", "python serve.py"), 2).err,
                    "cannot run 'python serve.py': No such file");
    assert_contains(assert_exit(TUNECTL("run", "overlay"), 2).err, "-- PROGRAM... is missing");
    assert_contains(assert_exit(RUN_PROGRAM("--strict", "--", "true"), 3).err,
                    "no launch met the overlay");
}

static Run run_python(const char *option, const char *program) {
    python_require("os");
    write_overlay();
    return RUN("env", "PYTHONPATH=site", build_path("tunectl"), "run", "overlay", option, "--",
               python_interpreter(), "-B", "-c", program);
}

static void test_the_programs_own_sitecustomize_still_runs(void **state) {
    (void)state;
    write_text("site/sitecustomize.py", "WHOSE = 'mine'\n");
    Run run = run_python("--report", "import sitecustomize, sys\n"
                                     "print(sitecustomize.WHOSE, 'tunectl' in sys.modules,\n"
                                     "      'triton' in sys.modules, 'boot' in str(sys.path))");
    assert_string_equal(assert_exit(run, 0).out, "mine True False False\n");
    assert_string_equal(run.err, "overlay: 0 hits, 0 misses, 0 untuned\n");
}

static void test_an_unknown_triton_gets_one_warning(void **state) {
    (void)state;
    write_text("site/triton/__init__.py", "__version__ = '3.60.0'\n");
    Run run = run_python("--report", "import triton, tunectl\n"
                                     "tunectl.install('overlay')\n"
                                     "print(tunectl.counts())");
    assert_string_equal(assert_exit(run, 0).out, "[]\n");
    assert_string_equal(
        run.err, "tunectl: warning: this is Triton 3.60.0, and tunectl knows 3.6 to 3.9; the "
                 "program runs untouched\noverlay: 0 hits, 0 misses, 0 untuned\n");
}

// More kernels than one file of counts holds, from two processes, and a name that is cut.
static void test_counts_are_summed(void **state) {
    (void)state;
    Run run = run_python("--strict",
                         "import os\n"
                         "from tunectl.overlay.counting import Counts, Outcome\n"
                         "if os.fork():\n"
                         "    os.wait()\n"
                         "counts = Counts()\n"
                         "for i in range(300):\n"
                         "    counts.counter(f'kernel{i % 200}', Outcome.TUNED).cell[0] += 1\n"
                         "counts.counter('x' * 999, Outcome.OTHER_CODE).cell[0] += 1\n"
                         "counts.counter('never', Outcome.OTHER_GPU)\n");
    assert_contains(assert_exit(run, 3).err, "overlay: 600 hits, 2 misses, 0 untuned\n");
    assert_contains(
        run.err, "  4  hit     ran tuned code                                         kernel99\n");
    assert_contains(
        run.err, "  2  hit     ran tuned code                                         kernel199\n");
    assert_contains(run.err, "  other code or another configuration than was captured\n    xxx");
    assert_null(strstr(run.err, "never"));
}

static void test_the_package_alone(void **state) {
    (void)state;
    python_require("os");
    python_run("overlay_units.py", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_the_programs_output_and_status_are_its_own),
        TEST(test_a_signal_reaches_the_program),
        TEST(test_killing_tunectl_leaves_no_program_and_no_files),
        TEST(test_mistakes_are_named),
        TEST(test_the_programs_own_sitecustomize_still_runs),
        TEST(test_an_unknown_triton_gets_one_warning),
        TEST(test_counts_are_summed),
        TEST(test_the_package_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
