// `tunectl capture` on a PyTorch program, with the real driver.
#include "tests/support/python.h"
#include "tests/support/rig.h"

static void a_program_with_streams_and_graphs_is_captured(void **state) {
    (void)state;
    rig_require(NULL);
    python_require("torch");
    python_require("triton");
    python_run("capture_on_gpu.py", build_path("tunectl"));
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(a_program_with_streams_and_graphs_is_captured)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
