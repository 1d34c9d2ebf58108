// A PyTorch program from its capture to its overlay.
#include "base/file.h"
#include "tests/support/python.h"
#include "tests/support/rig.h"

#include <stdlib.h>

static void the_program_runs_tuned_code_and_keeps_its_results(void **state) {
    (void)state;
    rig_require(NULL);
    python_require("torch");
    python_require("triton");
    const char *program = source_path("tests/python/overlay_gpu_program.py");
    Run original = TUNECTL("capture", "-o", "traffic", "--", python_interpreter(), program);
    assert_exit(original, 0);
    assert_exit(TUNECTL("search", "traffic/objective.yaml", "-o", "c.json", "--trials", "24"), 0);
    assert_contains(assert_exit(TUNECTL("apply", "c.json", "-o", "overlay"), 0).out,
                    "tuned code for 2 of 2 searched launches");
    Run tuned =
        TUNECTL("run", "overlay", "--strict", "--report", "--", python_interpreter(), program);
    assert_contains(assert_exit(tuned, 0).err, "overlay: 10 hits, 0 misses");
    assert_string_equal(tuned.out, original.out);
}

static void a_capture_sees_the_graph_that_inductor_has_cached(void **state) {
    (void)state;
    rig_require(NULL);
    python_require("torch");
    python_require("triton");
    setenv("TORCHINDUCTOR_CACHE_DIR", path_absolute(ARENA, "inductor"), 1);
    const char *program = source_path("tests/python/overlay_gpu_compiled.py");
    assert_exit(RUN("env", python_interpreter(), program), 0);
    Run original = TUNECTL("capture", "-o", "traffic", "--", python_interpreter(), program);
    assert_contains(assert_exit(original, 0).out, "graphs from the cache: 1");
    assert_exit(TUNECTL("search", "traffic/objective.yaml", "-o", "c.json", "--trials", "8"), 0);
    assert_exit(TUNECTL("apply", "c.json", "-o", "overlay"), 0);
    Run tuned = TUNECTL("run", "overlay", "--strict", "--", python_interpreter(), program);
    assert_string_equal(assert_exit(tuned, 0).out, original.out);
    unsetenv("TORCHINDUCTOR_CACHE_DIR");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_program_runs_tuned_code_and_keeps_its_results),
        GPU_TEST(a_capture_sees_the_graph_that_inductor_has_cached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
