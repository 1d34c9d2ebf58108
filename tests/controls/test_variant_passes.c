// Controls whose variants have passes: their file, their staleness, and `inspect`.
#include "base/file.h"
#include "compile/toolchain/toolkit.h"
#include "tests/support/project.h"
#include "tests/support/ptx_project.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <unistd.h>

#define CONTROLS "controls.json"

static Controls make(void) {
    setenv("TUNECTL_COMPILERS", path_absolute(ARENA, "compilers"), 1);
    sample_ptxas();
    project_write(".");
    return project_tune_with("objective.yaml", CONTROLS, "pass.constant=5:32 pass.order=reverse:x");
}

static void the_file_has_versions_and_apply_needs_nothing_else(void **state) {
    (void)state;
    make();
    const char *text = read_text(CONTROLS);
    assert_contains(text, "\"pass_versions\": {\"order\": 1, \"constant\": 1}");
    assert_contains(text, arena_printf(ARENA, "\"pass_ptxas\": \"%s\"", sample_ptxas().version));
    Controls again;
    assert_ok(controls_read(ARENA, CONTROLS, &again, ERROR));
    assert_string_equal(controls_format(ARENA, &again), text);
    assert_exit(TUNECTL("check", CONTROLS), 0);
    assert_contains(assert_exit(TUNECTL("apply", CONTROLS, "-o", "gen"), 0).out, "2 cubins");
}

static void another_version_is_stale_only_with_other_code(void **state) {
    (void)state;
    Controls controls = make();
    controls.variants.items[0].passes.versions = "order=7 constant=1";
    assert_ok(controls_write(&controls, NULL, ERROR));
    assert_contains(assert_exit(TUNECTL("check", CONTROLS), 0).out,
                    "the pass order was version 7 and is now 1; same code");
    controls.variants.items[0].code = digest_of("other", 5);
    assert_ok(controls_write(&controls, NULL, ERROR));
    assert_contains(assert_exit(TUNECTL("check", CONTROLS), 3).out,
                    "was version 7 and is now 1; variant 0 now compiles to different code");
}

static void a_pass_that_this_release_lacks_is_stale(void **state) {
    (void)state;
    Controls controls = make();
    controls.variants.items[0].flags = "pass.future=x";
    controls.variants.items[0].passes.versions = "future=1";
    assert_ok(controls_write(&controls, NULL, ERROR));
    assert_contains(assert_exit(TUNECTL("check", CONTROLS), 3).out, "there is no pass 'future'");
}

static void the_recorded_ptxas_is_preferred_and_another_is_judged_by_its_code(void **state) {
    (void)state;
    Controls controls = make();
    controls.variants.items[0].passes.ptxas = "13.99.1";
    assert_ok(controls_write(&controls, NULL, ERROR));
    assert_contains(assert_exit(TUNECTL("check", CONTROLS), 0).out, "had ptxas 13.99.1 and now");
    ptxas_double_install("13.99.1");
    assert_contains(assert_exit(TUNECTL("apply", CONTROLS, "-o", "gen"), 3).err,
                    "now compiles to different code");
}

static void without_any_ptxas_apply_says_how_to_install_that_one(void **state) {
    (void)state;
    make();
    const char *library = NULL;
    assert_ok(toolkit_library(&library, ERROR) && file_make_folders("bare", ERROR));
    assert_int_equal(symlink(path_folder(ARENA, library), "bare/lib"), 0);
    Run run =
        RUN("env", "TUNECTL_CUDA=bare", build_path("tunectl"), "apply", CONTROLS, "-o", "gen");
    assert_contains(
        assert_exit(run, 4).err,
        arena_printf(ARENA, "cannot find ptxas %s. Run `pip install", sample_ptxas().version));
}

static void an_edit_of_a_pass_is_refused_with_its_line(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"reverse:x", "reverse:w", "expected strips or a reversal (the form is order="},
        {"\"pass.order\"", "\"pass.ordre\"", "did you mean 'order'?"},
        {"\"5:32\"", "32", "pass.constant"},
        {"\"order\": 1, ", "", "has no version in pass_versions"},
        {"\"order\": 1", "\"order\": 1, \"sink\": 1", "is not among the variant's flags"},
        {"\"order\": 1", "\"order\": 0", "order"},
        {"\"pass_ptxas\": \"", "\"pass_ptxas\": \"../", "must be a version"},
    };
    make();
    const char *text = read_text(CONTROLS);
    Controls read;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        write_text(CONTROLS, text);
        edit_file(CONTROLS, CASES[i][0], CASES[i][1]);
        assert_fails(controls_read(ARENA, CONTROLS, &read, ERROR), STATUS_BAD_INPUT, CASES[i][2]);
    }
    static const char *const SEALED[][2] = {{"reverse:x", "reverse:y"},
                                            {"\"order\": 1", "\"order\": 2"}};
    for (size_t i = 0; i < COUNT_OF(SEALED); i++) {
        write_text(CONTROLS, text);
        edit_file(CONTROLS, SEALED[i][0], SEALED[i][1]);
        assert_ok(controls_read_to_repair(ARENA, CONTROLS, &read, ERROR));
        assert_true(read.dispatch[0].unverified);
    }
}

static void inspect_shows_the_passes_and_the_ptx_before_and_after(void **state) {
    (void)state;
    make();
    const char *out = assert_exit(TUNECTL("inspect", CONTROLS, "--variant", "0", "--ptx"), 0).out;
    assert_contains(out, "  pass       order=reverse:x (version 1)\n"
                         "  pass       constant=5:32 (version 1)\n");
    assert_contains(out, "ptxas --gpu-name=sm_90a");
    assert_contains(out, "// The PTX before the passes");
    assert_contains(out, "%nctaid.x");
    out = assert_exit(TUNECTL("inspect", CONTROLS, "--variant", "0", "--passes"), 0).out;
    assert_contains(out, "5:32");
    assert_contains(out, "  cluster       y:2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_file_has_versions_and_apply_needs_nothing_else),
        TEST(another_version_is_stale_only_with_other_code),
        TEST(a_pass_that_this_release_lacks_is_stale),
        TEST(the_recorded_ptxas_is_preferred_and_another_is_judged_by_its_code),
        TEST(without_any_ptxas_apply_says_how_to_install_that_one),
        TEST(an_edit_of_a_pass_is_refused_with_its_line),
        TEST(inspect_shows_the_passes_and_the_ptx_before_and_after),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
