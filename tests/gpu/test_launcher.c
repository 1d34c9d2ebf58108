// A generated launcher on the real driver: see callers/quickstart.c.
#include "tests/support/caller.h"
#include "tests/support/rig.h"

static void it_is_right_from_eight_threads_and_in_graphs_as_c_and_cpp(void **state) {
    (void)state;
    rig_require(NULL);
    write_text("objective.yaml",
               "name: quickstart\nop: gemm\ndtype: bf16\nshapes: [{m: 9..96, n: 256, k: 2048}]\n");
    assert_exit(TUNECTL("search", "objective.yaml", "-o", "controls.json", "--trials", "8"), 0);
    assert_exit(TUNECTL("apply", "controls.json", "-o", "gen"), 0);
    assert_contains(read_text("controls.json"), "{\"from\": {\"m\": 65}, \"to\": {\"m\": ");
    for (const char *const *compiler = WORDS("${CC:-cc}", "${CXX:-c++} -x c++"); *compiler;
         compiler++) {
        caller_build(*compiler, "tests/gpu/callers/quickstart.c");
        assert_contains(assert_exit(RUN("./caller"), 0).out, "8 threads are right");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(it_is_right_from_eight_threads_and_in_graphs_as_c_and_cpp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
