// `tunectl capture` on real Triton programs, with a double of the driver.
#include "tests/support/python.h"
#include "tests/support/support.h"

static void programs_are_captured_as_they_ran(void **state) {
    (void)state;
    python_require("triton");
    python_run("capture_hooks.py", build_path("tunectl"));
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(programs_are_captured_as_they_ran)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
