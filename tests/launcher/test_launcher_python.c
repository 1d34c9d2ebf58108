// Generated Python modules, on made-up kernels and the double of the driver.
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "tests/launcher/fixture.h"
#include "tests/support/python.h"
#include "tests/support/support.h"

static void write_module(const char *name, MadeModel *model) {
    Launcher launcher = {.name = name};
    LauncherModel only = {&model->controls, model->variants.items};
    assert_ok(launcher_add(ARENA, &launcher, only, ERROR));
    Generated generated = launcher_generate(ARENA, &launcher);
    assert_ok(launcher_add_python(ARENA, &launcher, &generated, ERROR));
    assert_ok(generated_write(&generated, ".", &(GeneratedFile){"unused.d", {"", 0}},
                              &(bool){false}, ERROR));
}

// A variant for each shape, numbered from 1, that has won there against the vendor library. All but
// the third need a workspace.
static MadeModel *model_of(const Operation *op, const char *const *shapes) {
    MadeModel *model = made_model("NVIDIA H100", "sm_90a");
    model->controls.format_1 = false;
    model->controls.workload.op = op;
    for (int64_t i = 0; shapes[i]; i++) {
        made_variant(model, (MadeVariant){.id = i + 1, .scratch = i == 2 ? 0 : 256});
        made_shape(model, shapes[i]);
        model->controls.dispatch[i].evidence.rivals[RIVAL_VENDOR_FIRST] =
            (Comparison){.measured = true, .speedup = {1.01, 1.01, 1.01}};
    }
    return model;
}

#define HEADS "q_len=1 kv_len=8 heads=8 head_dim=64 dtype=f16 "

static void write_modules_and_driver(void) {
    write_module("linear",
                 model_of(&GEMM, WORDS("m=16 n=256 k=2048 dtype=f16",
                                       "m=1 n=8 k=8 dtype=f16 layout=tn epilogue=bias_gelu",
                                       "m=1 n=8 k=8 dtype=e4m3",
                                       "m=1 n=8 k=8 dtype=f16_f32 epilogue=bias")));
    write_module(
        "mha",
        model_of(&ATTENTION, WORDS(HEADS "causal=true", HEADS "page_size=16",
                                   "q_len=1 kv_len=8 heads=8 head_dim=64 dtype=bf16",
                                   "q_len=1 kv_len=9 heads=8 head_dim=64 dtype=bf16 causal=true")));
    made_python_driver();
}

static void arrays_reach_the_driver_or_are_refused(void **state) {
    (void)state;
    python_require("ctypes");
    write_modules_and_driver();
    python_run("with_double.py", NULL);
}

static void the_operator_compiles_and_falls_back_to_pytorch(void **state) {
    (void)state;
    python_require("torch");
    write_modules_and_driver();
    python_run("with_torch.py", "--double");
}

static void a_models_layers_are_patched(void **state) {
    (void)state;
    python_require("transformers");
    made_python_driver();
    python_patch_model(build_path("tests/tunectl-double"), "--double");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(arrays_reach_the_driver_or_are_refused),
        TEST(the_operator_compiles_and_falls_back_to_pytorch),
        TEST(a_models_layers_are_patched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
