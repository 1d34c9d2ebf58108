// Which calls a search gives dependent forms, on a double of a GPU where those always win.
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

static const char MANIFEST[] = "kernel/tiny.yaml";

static double six_hundred_microseconds(const Candidate *candidate, const Shape *shape) {
    (void)candidate;
    (void)shape;
    return 600e3;
}

static double faster_if_dependent(const Candidate *candidate) {
    return candidate_flag(candidate, "dependent_launch") ? 0.95 : 1;
}

static const char *winning_flags(void) {
    ModelGpu *gpu = model_gpu();
    gpu->time_ns = six_hundred_microseconds;
    gpu->in_chains = faster_if_dependent;
    SearchOptions options = model_options(gpu, "objective.yaml");
    SearchResult result;
    assert_ok(model_search(&options, &result));
    assert_int_equal(result.controls.variants.count, 1);
    return result.controls.variants.items[0].flags;
}

static void a_long_call_has_them_if_its_launches_are_short(void **state) {
    (void)state;
    project_write(".");
    write_text("objective.yaml", "name: tiny\nop: gemm\nkernel: kernel/tiny.yaml\ndtype: f32\n"
                                 "shapes: [{m: 512, n: 64, k: 32}]\n");
    edit_file(MANIFEST, "  maxrregcount: [default, 32]", "  {}\ndependent_launch: [exit]");
    edit_file(MANIFEST, "[8, 16, 32], UNROLL: [1, 4], SPARE: [0, 1]",
              "[16], UNROLL: [1], SPARE: [0]");
    project_add_wait();
    assert_string_equal(winning_flags(), "");

    edit_file(MANIFEST, "launch:\n  grid:", "launch:\n- &product\n  grid:");
    edit_file(MANIFEST, "{i32: k}]\n", "{i32: k}]\n- *product\n");
    assert_string_equal(winning_flags(), "dependent_launch=exit");
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_long_call_has_them_if_its_launches_are_short)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
