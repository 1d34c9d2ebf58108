// Generated launchers for experts and for block scales: calls without tokens, and without scales.
#include "kernels/experts/experts.h"
#include "tests/launcher/fixture.h"
#include "tests/support/support.h"

// Each call starts from a valid one, and a failure gives its line.
static const char CALLER[] =
    "#include \"op.h\"\n"
    "#define EXPECT(status, change) \\\n"
    "    a = base; change; if (op_run(&a, NULL) != OP_##status) return __LINE__;\n"
    "int call(int tokens) {\n"
    "    static char data[16];\n"
    "    const op_args base = {.size = sizeof base, .tokens = tokens, .picks = 2, .experts = 4,\n"
    "        .inner = 64, .hidden = 64, .x = tokens ? data : NULL, .w1 = data, .w2 = data,\n"
    "        .y = data, .topk_weights = data, .topk_ids = data};\n"
    "    op_args a;\n"
    "    size_t bytes = 1;\n"
    "    int wins = 0;\n"
    "    if (op_init() != OP_OK) return __LINE__;\n"
    "    if (op_workspace_size(&base, &bytes) != OP_OK || bytes != 0) return __LINE__;\n"
    "    if (op_expects_win(&base, &wins) != OP_OK || !wins) return __LINE__;\n"
    "    EXPECT(INVALID_ARGUMENT, a.tokens = -1)\n"
    "    EXPECT(INVALID_ARGUMENT, a.picks = 0)\n"
    "    EXPECT(INVALID_ARGUMENT, a.size = 0)\n"
    "    EXPECT(OK, (void)a)\n"
    "    return 0;\n"
    "}\n";

static void a_call_without_tokens_launches_nothing(void **state) {
    (void)state;
    MadeModel *model = made_model("NVIDIA H100", "sm_90a");
    model->controls.workload.op = &EXPERTS;
    made_variant(model, (MadeVariant){.id = 1});
    made_shape(model, "tokens=8 picks=2 experts=4 inner=64 hidden=64 dtype=bf16 skew=3");
    int (*call)(int tokens) = NULL;
    made_load_caller(model, CALLER, (void *)&call);
    assert_int_equal(call(0), 0);
    assert_int_equal(driver_thread.launches, 0);
    assert_int_equal(call(5), 0);
    assert_int_equal(driver_thread.launches, 1);
}

static void block_scales_may_not_be_null(void **state) {
    (void)state;
    MadeModel *model = made_model("NVIDIA H100", "sm_90a");
    made_variant(model, (MadeVariant){.id = 1, .scales = true});
    made_shape(model, "m=8 n=64 k=64 dtype=e4m3_block");
    Loaded gemm = made_load("-O0", MODELS(model));
    assert_int_equal(gemm.init(), GEMM_OK);
    GemmArgs args = made_args(8);
    args.scale_a = 0x5a00;
    assert_int_equal(gemm.run(&args, NULL), GEMM_INVALID_ARGUMENT);
    args.scale_b = 0x5b00;
    assert_int_equal(gemm.run(&args, NULL), GEMM_OK);
    assert_int_equal(driver_thread.launches, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_call_without_tokens_launches_nothing),
                                       TEST(block_scales_may_not_be_null)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
