// A generated launcher for varlen_attention: its arguments, which choose no variant.
#include "kernels/varlen_attention/varlen_attention.h"
#include "tests/launcher/fixture.h"
#include "tests/support/support.h"

// Each call starts from a valid one, and a failure gives its line.
static const char CALLER[] =
    "#include \"op.h\"\n"
    "#include <math.h>\n"
    "#define EXPECT(status, change) \\\n"
    "    a = base; change; if (op_run(&a, NULL) != OP_##status) return __LINE__;\n"
    "int call(int kv_len, int window, int tokens) {\n"
    "    static char data[16];\n"
    "    const op_args base = {.size = sizeof base, .q_len = 1, .kv_len = kv_len, .heads = 8,\n"
    "        .head_dim = 64, .page_size = 1, .window = window, .q = data, .k = data, .v = data,\n"
    "        .o = data, .cu_seqlens_q = data, .seqused_k = data, .page_table = data};\n"
    "    op_args a;\n"
    "    if (op_init() != OP_OK) return __LINE__;\n"
    "    EXPECT(INVALID_ARGUMENT, a.softcap = -1)\n"
    "    EXPECT(INVALID_ARGUMENT, a.softmax_scale = NAN)\n"
    "    EXPECT(INVALID_ARGUMENT, a.softmax_scale = INFINITY)\n"
    "    EXPECT(INVALID_ARGUMENT, a.k_page_stride = -8)\n"
    "    EXPECT(INVALID_ARGUMENT, a.window = -1)\n"
    "    EXPECT(INVALID_ARGUMENT, a.page_table = NULL)\n"
    "    EXPECT(UNSUPPORTED, a.page_size = 16)\n"
    "    EXPECT(UNSUPPORTED, a.lse = data)\n" // which the made-up kernels are not passed
    "    EXPECT(UNSUPPORTED, a.sinks = data)\n"
    "    EXPECT(OK, a.tokens = tokens; a.softcap = 30; a.q_stride = 4096)\n"
    "    return 0;\n"
    "}\n";

static void add_variant(MadeModel *model, MadeVariant variant, const char *fields) {
    made_variant(model, variant);
    made_shape(model,
               arena_printf(ARENA, "q_len=1 heads=8 head_dim=64 dtype=f16 page_size=1 %s", fields));
}

static void sizes_choose_the_variant_whatever_the_arguments(void **state) {
    (void)state;
    MadeModel *model = made_model("NVIDIA H100", "sm_90a");
    model->controls.workload.op = &VARLEN_ATTENTION;
    add_variant(model, (MadeVariant){.id = 1}, "kv_len=100 tokens=900 mean_kv_len=10");
    add_variant(model, (MadeVariant){.id = 2}, "kv_len=1000 window=50 softcap=5");
    add_variant(model, (MadeVariant){.id = 3}, "kv_len=1000");
    add_variant(model, (MadeVariant){.id = 4, .tuned_only = true}, "kv_len=2000");
    int (*call)(int kv_len, int window, int tokens) = NULL;
    made_load_caller(model, CALLER, (void *)&call);
    // The last variant was verified with no arguments but its own.
    static const int CALLS[][4] = {
        {100, 0, 1, 1},    {120, 0, 0, 1},    {1000, 50, 7, 2},
        {900, 64, 900, 2}, {1000, 0, 900, 3}, {2000, 0, 1, 3},
    };
    for (size_t i = 0; i < COUNT_OF(CALLS); i++) {
        assert_int_equal(call(CALLS[i][0], CALLS[i][1], CALLS[i][2]), 0);
        assert_int_equal(driver_thread.arguments[ARGUMENT_ID], CALLS[i][3]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(sizes_choose_the_variant_whatever_the_arguments)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
