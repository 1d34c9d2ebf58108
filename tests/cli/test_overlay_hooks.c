// The overlay under Triton's real compiler and launcher. The tests are in Python.
#include "tests/support/python.h"
#include "tests/support/support.h"

static void test_programs_run_what_was_tuned(void **state) {
    (void)state;
    python_require("triton");
    python_run("overlay_hooks.py", build_path("."));
}

static void test_calls_keep_their_own_pins(void **state) {
    (void)state;
    python_require("triton");
    python_run("overlay_autotuner.py", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_programs_run_what_was_tuned),
        TEST(test_calls_keep_their_own_pins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
