// The generated structs keep the layout of the first release. New members may only follow these.
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "tests/launcher/fixture.h"
#include "tests/support/support.h"

typedef struct {
    const char *name;
    int offset;
    int size;
} Member;

static const Member GEMM_MEMBERS[] = {
    {"size", 0, 8},      {"workspace", 8, 8}, {"workspace_size", 16, 8},
    {"m", 24, 8},        {"n", 32, 8},        {"k", 40, 8},
    {"batch", 48, 8},    {"dtype", 56, 4},    {"layout", 60, 4},
    {"epilogue", 64, 4}, {"a", 72, 8},        {"b", 80, 8},
    {"d", 88, 8},        {"bias", 96, 8},     {"scale_a", 104, 8},
    {"scale_b", 112, 8},
};

static const Member ATTENTION_MEMBERS[] = {
    {"size", 0, 8},      {"workspace", 8, 8},    {"workspace_size", 16, 8},
    {"batch", 24, 8},    {"q_len", 32, 8},       {"kv_len", 40, 8},
    {"heads", 48, 8},    {"kv_heads", 56, 8},    {"head_dim", 64, 8},
    {"causal", 72, 4},   {"dtype", 76, 4},       {"layout", 80, 4},
    {"varlen", 84, 4},   {"page_size", 88, 4},   {"q", 96, 8},
    {"k", 104, 8},       {"v", 112, 8},          {"o", 120, 8},
    {"kv_lens", 128, 8}, {"page_table", 136, 8},
};

static void assert_layout(const Operation *op, const char *shape, const Member *members,
                          size_t count) {
    MadeModel *model = made_model("NVIDIA H100", "sm_90a");
    model->controls.workload.op = op;
    made_variant(model, (MadeVariant){.id = 1});
    made_shape(model, shape);
    made_generate("op", MODELS(model));
    Text source = {.arena = ARENA};
    text_printf(&source, "#include \"op.h\"\n");
    for (const Member *member = members; member < members + count; member++)
        text_printf(&source,
                    "_Static_assert(offsetof(op_args, %s) == %d && sizeof((op_args){0}.%s) == %d, "
                    "\"%s has moved\");\n",
                    member->name, member->offset, member->name, member->size, member->name);
    write_text("layout.c", source.data);
    made_compile(false, WORDS("-std=c11", "-fsyntax-only", "layout.c"));
}

static void the_members_of_a_gemm_stay_where_they_were(void **state) {
    (void)state;
    assert_layout(&GEMM, "m=1 n=8 k=8 dtype=f16", GEMM_MEMBERS, COUNT_OF(GEMM_MEMBERS));
}

static void the_members_of_attention_stay_where_they_were(void **state) {
    (void)state;
    assert_layout(&ATTENTION, "q_len=1 kv_len=8 heads=8 head_dim=64 dtype=f16", ATTENTION_MEMBERS,
                  COUNT_OF(ATTENTION_MEMBERS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_members_of_a_gemm_stay_where_they_were),
        TEST(the_members_of_attention_stay_where_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
