// Variants with passes, from a search or from controls to a launcher on the double of the driver.
#include "kernels/gemm/gemm.h"
#include "tests/launcher/fixture.h"
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <string.h>

// The double reads seven arguments.
static void write_project(void) {
    sample_ptxas();
    project_write(".");
    edit_file("objective.yaml", "name: tiny", "name: gemm");
    edit_file("kernel/tiny.yaml", "{i32: k}]", "{i32: k}, null]");
    edit_file("kernel/tiny.cu", "int k)", "int k, void *)");
}

static Loaded apply(void) {
    assert_exit(TUNECTL("apply", "controls.json", "-o", "."), 0);
    Loaded gemm = made_load_applied("-O0");
    assert_int_equal(gemm.init(), GEMM_OK);
    return gemm;
}

// The cubin that the call launches.
static const char *call(const Loaded *gemm, int64_t m, int64_t k) {
    GemmArgs args = made_args(m);
    args.k = k;
    assert_int_equal(gemm->run(&args, NULL), GEMM_OK);
    assert_int_equal((int32_t)driver_thread.arguments[5], k);
    return driver_thread.cubin;
}

static void the_launch_has_what_the_passes_ask_for_and_the_twins_has_not(void **state) {
    (void)state;
    write_project();
    project_tune_with("objective.yaml", "controls.json",
                      "pass.carveout=25 pass.cluster=x:2 pass.multiple=5:16 pass.shared=5000");
    Loaded gemm = apply();
    const char *rewritten = call(&gemm, 512, 32);
    assert_int_equal(driver_thread.shared, 5000);
    assert_int_equal(driver_thread.cluster, 2);
    assert_int_equal(driver_thread.carveout, CUDA_VERSION >= 12080 ? 25 : -1);
    assert_ptr_equal(call(&gemm, 24, 48), rewritten);
    assert_int_equal(driver_thread.cluster, 0);
    assert_ptr_not_equal(call(&gemm, 512, 40), rewritten);
    assert_true(driver_thread.shared == 0 && driver_thread.cluster == 0);
    assert_int_equal(driver_thread.carveout, -1);
}

static double modelled_time(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    const char *constants = candidate_flag(candidate, "pass.constant");
    bool has_k = constants && strstr(constants, "5:32");
    return 5000 * (has_k ? 0.8 : 1) * (candidate_flag(candidate, "pass.order") ? 0.9 : 1);
}

static void a_call_that_breaks_a_searched_constant_gets_the_twin(void **state) {
    (void)state;
    write_project();
    edit_file("objective.yaml",
              "  - {m: 1, n: 64, k: 32, weight: 100}\n  - {m: 16, n: 64, k: 32, weight: 10}\n", "");
    edit_file("kernel/tiny.yaml", "[8, 16, 32], UNROLL: [1, 4], SPARE: [0, 1]",
              "[16], UNROLL: [1], SPARE: [0]");
    edit_file("kernel/tiny.yaml", "flags:\n  maxrregcount: [default, 32]",
              "flags: {}\npasses: [constant, order]");
    ModelGpu *gpu = model_gpu();
    gpu->time_ns = modelled_time;
    SearchOptions options = model_options(gpu, "objective.yaml");
    options.passes = true;
    SearchResult result;
    assert_ok(model_search(&options, &result));
    Controls *controls = &result.controls;
    const Dispatch *rule = &controls->dispatch[0];
    const char *own = controls->variants.items[rule->variant].flags;
    assert_contains(own, "5:32 pass.order=");
    assert_true(rule->has_twin);
    assert_string_equal(controls->variants.items[rule->twin].flags, strstr(own, "pass.order="));
    controls->path = "controls.json";
    controls->name = "gemm";
    controls->objective = "objective.yaml";
    controls->effort.strategy = "model";
    assert_ok(controls_write(controls, NULL, ERROR));

    Loaded gemm = apply();
    const char *rewritten = call(&gemm, 512, 32);
    assert_int_equal(driver.loads, 2);
    const char *twin = call(&gemm, 512, 33);
    assert_ptr_not_equal(twin, rewritten);
    assert_ptr_equal(call(&gemm, 512, 64), twin);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_launch_has_what_the_passes_ask_for_and_the_twins_has_not),
        TEST(a_call_that_breaks_a_searched_constant_gets_the_twin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
