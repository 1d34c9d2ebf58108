#include "tests/support/support.h"

#include <string.h>

static void write_manifest(const char *source, const char *form, const char *args) {
    write_text("o.yaml", arena_printf(ARENA,
                                      "name: demo\nkernel: k.yaml\n%s\n"
                                      "shapes: [{m: [1, 200], n: 256, k: 512}]\n",
                                      form));
    write_text("k.yaml", arena_printf(ARENA,
                                      "%s\nsource: %s\nentry: k\n"
                                      "launch: {grid: [\"cdiv(m, 64)\"], block: 64, args: [%s]}\n",
                                      form, source, args));
}

static Run lint(void) {
    return TUNECTL("lint", "o.yaml");
}

// `body` sets x from the scale s. `given` is the manifest's value for v.
static Run lint_body(const char *body, const char *given) {
    write_manifest("k.cu", "op: gemm\ndtype: e4m3",
                   arena_printf(ARENA,
                                "D, A, scale_a, {struct: [{i32: m}, scale_b, {i32: %s}]}, {i32: n}",
                                given));
    write_text("k.cu", arena_printf(ARENA,
                                    "struct P { int m; const float *s; int v; };\n"
                                    "__device__ __noinline__ float at(const float *p, int i) {\n"
                                    "    return p[i];\n"
                                    "}\n"
                                    "__global__ void k(float *d, volatile int *a, const float *t, "
                                    "P p, int n) {\n"
                                    "    const float *s = p.s;\n"
                                    "    int v = p.v, row = blockIdx.x * 64 + threadIdx.x;\n"
                                    "    float x = 1;\n"
                                    "    %s;\n"
                                    "    d[row] = x * (t ? *t : 1);\n"
                                    "}\n",
                                    body));
    return lint();
}

// Each is right with the first value and wrong with the second.
static void an_index_is_judged_by_the_arguments(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"x = s[row * v]", "0", "1"},
        {"if (s) x = s[(long long)blockIdx.x * v]", "0", "k / 128"},
        {"x = s[row % n / v]", "n", "128"},
        {"x = v ? s[row] : *s", "0", "1"},
        {"if (row < v) x = s[row]", "1", "m"},
        {"for (int i = 0; i < v; i++) x += s[i] * a[i]", "1", "k / 128"},
        {"x = s[min(row, v - 1)]", "1", "2"},
        {"x = s[v]", "0", "-1"},
        {"if (threadIdx.x == 37) x = s[blockIdx.x * v]", "0", "1"},
        {"while (*a == 0) {} if (a[1]) d[0] = 1; x = s[row * v]", "0", "1"},
        {"x = s[a[row] * v + v / 2]", "0", NULL},
        {"if (*a) x = *s", "0", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_string_equal(assert_exit(lint_body(CASES[i][0], CASES[i][1]), 0).err, "");
        if (CASES[i][2])
            assert_contains(assert_exit(lint_body(CASES[i][0], CASES[i][2]), 2).err, " of scale_b");
    }
}

static void a_fixed_offset_or_a_wide_load_fails_and_names_the_dtypes(void **state) {
    (void)state;
    const char *err = assert_exit(lint_body("x = t[3]", "0"), 2).err;
    assert_contains(err, "k.yaml:5: launch: on m=1 n=256 k=512");
    assert_contains(err, "reads byte 12 of scale_a");
    assert_contains(err, "e4m3_block, e4m3_block_t or e4m3_channel");
    err = assert_exit(lint_body("float2 w = *(float2 *)s; x = w.x * w.y", "0"), 2).err;
    assert_contains(err, "reads byte 4 of scale_b");
}

static void what_depends_on_data_or_takes_too_long_is_a_warning(void **state) {
    (void)state;
    static const char *const BODIES[] = {
        "x = s[a[row]]",
        "if (*a) x = s[row]",
        "x = (threadIdx.x < 32 ? s : (const float *)d)[row]",
        "x = at(s, row)",
        "if (*a) return; x = s[row]",
        "int i = 1; while (a[i]) i--; x = s[i]",
        "for (int i = 0; i < n << 22; i++) x += s[i * v] * a[i]",
    };
    for (size_t i = 0; i < COUNT_OF(BODIES); i++)
        assert_contains(assert_exit(lint_body(BODIES[i], "0"), 0).err,
                        "cannot tell whether the kernel reads past the first element of scale_b");
}

static void an_array_of_scales_may_be_indexed(void **state) {
    (void)state;
    assert_exit(lint_body("x = s[row]", "0"), 2);
    edit_file("o.yaml", "e4m3", "e4m3_channel");
    edit_file("k.yaml", "e4m3", "e4m3_channel");
    assert_string_equal(assert_exit(lint(), 0).err, "");
}

static void ptx_is_checked_with_its_masked_copies(void **state) {
    (void)state;
    write_text("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n"
                        ".visible .entry k(.param .u64 d, .param .u64 a, .param .u64 b,\n"
                        "                  .param .u32 count) {\n"
                        "    .reg .u64 p; .reg .u32 r<3>; .reg .pred in;\n"
                        "    .shared .align 4 .b8 tile[4];\n"
                        "    ld.param.u64 p, [a];\n"
                        "    ld.param.u32 r0, [count];\n"
                        "    mov.u32 r1, %tid.x;\n"
                        "    setp.lt.u32 in, r1, r0;\n"
                        "    selp.u32 r2, 4, 0, in;\n"
                        "    mad.wide.u32 p, r1, 4, p;\n"
                        "    cp.async.ca.shared.global [tile], [p], 4, r2;\n"
                        "    ret;\n}\n");
    write_manifest("k.ptx", "op: gemm\ndtype: e4m3", "D, scale_a, scale_b, {u32: 1}");
    assert_string_equal(assert_exit(lint(), 0).err, "");
    edit_file("k.yaml", "u32: 1", "u32: m");
    const char *err = assert_exit(lint(), 2).err;
    assert_contains(err, "on m=200 ");
    assert_contains(err, "reads byte 4 of scale_a, at line 14 of its PTX");
}

static void an_operand_that_the_form_needs_must_be_passed(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"op: gemm\ndtype: e4m3", "null, null", NULL},
        {"op: gemm\ndtype: e4m3_block", "scale_a, scale_b", NULL},
        {"op: gemm\ndtype: e4m3_block", "null, null", "scale_a"},
        {"op: gemm\ndtype: bf16\nepilogue: bias", "A, B", "bias"},
        {"op: grouped_gemm\ndtype: bf16", "topk_ids, null", NULL},
        {"op: grouped_gemm\ndtype: bf16", "A, B", "topk_ids"},
        {"op: grouped_gemm\ndtype: bf16\nepilogue: weighted", "topk_ids, null", "topk_weights"},
        {"op: grouped_gemm\ndtype: e4m3_block", "topk_ids, scale_a", "scale_b"},
    };
    write_text("k.cu", "__global__ void k(float *d, void *, void *) { *d = 0; }\n");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        write_manifest("k.cu", CASES[i][0], arena_printf(ARENA, "D, %s", CASES[i][1]));
        if (strstr(CASES[i][0], "grouped")) {
            edit_file("o.yaml", "{m:", "{picks: 2, experts: 4, tokens:");
            edit_file("k.yaml", "(m,", "(tokens,");
        }
        Run run = assert_exit(lint(), CASES[i][2] ? 2 : 0);
        if (CASES[i][2])
            assert_contains(run.err,
                            arena_printf(ARENA, "no launch has the operand %s ", CASES[i][2]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_index_is_judged_by_the_arguments),
        TEST(a_fixed_offset_or_a_wide_load_fails_and_names_the_dtypes),
        TEST(what_depends_on_data_or_takes_too_long_is_a_warning),
        TEST(an_array_of_scales_may_be_indexed),
        TEST(ptx_is_checked_with_its_masked_copies),
        TEST(an_operand_that_the_form_needs_must_be_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
