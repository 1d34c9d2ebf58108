// The plugin for vLLM, on folders that were tuned on the double of a GPU.
#include "tests/launcher/fixture.h"
#include "tests/support/python.h"
#include "tests/support/support.h"

static void the_plugin_for_vllm_knows_when_to_do_nothing(void **state) {
    (void)state;
    python_require("ctypes");
    python_run("vllm_absent.py", NULL);
}

static void vllm_calls_the_modules_through_the_plugin(void **state) {
    (void)state;
#define SERVED "model", ".", "--target=server", "--tokens=16", "--max-batch=2", "--trials=1"
    python_require("vllm");
    made_python_driver();
    copy_file(source_path("tests/data/import/served.config.json"), "config.json");
    const char *program = build_path("tests/tunectl-double");
    assert_exit(RUN(program, SERVED, "-o", "one"), 0);
    assert_exit(RUN(program, SERVED, "-o", "two", "--tp=2", "--ep=2"), 0);
    assert_exit(RUN(program, SERVED, "-o", "narrow", "--op=attention", "--kv-dtype=e4m3"), 0);
    python_run("vllm_served.py", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_plugin_for_vllm_knows_when_to_do_nothing),
        TEST(vllm_calls_the_modules_through_the_plugin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
