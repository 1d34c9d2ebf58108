// Generated Python modules under PyTorch, on the built-in kernels.
#include "tests/support/python.h"
#include "tests/support/rig.h"

static void the_operators_are_right_eager_compiled_and_captured(void **state) {
    (void)state;
    rig_require(NULL);
    python_require("torch");
    python_tune("name: linear\nop: gemm\ndtype: f16\nshapes: [{m: [16, 96], n: 256, k: 2048}]\n",
                "6");
    python_tune(
        "name: mha\nop: attention\ndtype: f16\nheads: 8\nkv_heads: 2\nhead_dim: 64\nshapes:\n"
        "  - {q_len: 128, kv_len: 128, causal: true}\n"
        "  - {batch: 4, q_len: 1, kv_len: 512, page_size: 16}\n",
        "4");
    python_run("with_torch.py", NULL);
}

static void the_stand_in_for_flash_attention_agrees_with_pytorch(void **state) {
    (void)state;
    rig_require(NULL);
    python_require("torch");
    python_tune(
        "name: served\nop: varlen_attention\ndtype: bf16\nheads: 8\nkv_heads: 2\nhead_dim: 128\n"
        "kv_len: 2048\nshapes:\n"
        "  - {batch: 6, q_len: [1, 200], causal: true, page_size: 16, kv_dtype: [auto, e4m3]}\n"
        "  - {batch: 6, q_len: 200, causal: true, page_size: 1}\n"
        "  - {batch: 6, q_len: 200}\n",
        "3");
    python_run("varlen_attention.py", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_operators_are_right_eager_compiled_and_captured),
        GPU_TEST(the_stand_in_for_flash_attention_agrees_with_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
