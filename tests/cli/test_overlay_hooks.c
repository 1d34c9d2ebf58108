// The overlay under Triton's real compiler and launcher. The tests are in Python.
#include "tests/support/python.h"
#include "tests/support/support.h"

static void test_programs_run_what_was_tuned(void **state) {
    (void)state;
    python_require("triton");
    python_run("overlay_hooks.py", build_path("."));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(test_programs_run_what_was_tuned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
