// The generated Python modules for fine scales and experts, under PyTorch.
#include "tests/support/python.h"
#include "tests/support/rig.h"

static void they_agree_with_pytorch(void **state) {
    (void)state;
    rig_require(NULL);
    python_require("torch");
    python_tune("name: scaled\nop: gemm\nm: 50\nk: 400\nshapes:\n"
                "  - {n: 288, dtype: [e4m3_block, e4m3_channel]}\n"
                "  - {n: 144, dtype: e4m3_block_t, epilogue: swiglu}\n",
                "1");
    python_tune("name: grouped\nop: grouped_gemm\nepilogue: weighted\na_rows: per_pick\n"
                "shapes: [{tokens: 70, picks: 2, experts: 8, n: 144, k: 400, dtype: e4m3_block}]\n",
                "1");
    python_tune("name: layer\nop: experts\ndtype: [bf16, e4m3_block]\n"
                "shapes: [{tokens: 300, picks: 2, experts: 8, inner: 144, hidden: 400}]\n",
                "1");
    python_run("scales_and_experts.py", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(they_agree_with_pytorch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
