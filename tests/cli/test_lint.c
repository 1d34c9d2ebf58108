#include "base/file.h"
#include "compile/toolchain/toolkit.h"
#include "tests/support/support.h"

#include <cjson/cJSON.h>
#include <string.h>
#include <unistd.h>

static void write_project(void) {
    write_text("objective.yaml", "name: demo\n"
                                 "op: gemm\n"
                                 "kernel: kernel/k.yaml\n"
                                 "dtype: f32\n"
                                 "shapes:\n"
                                 "  - {m: [64, 128], n: 64, k: 64, weight: 3}\n");
    write_text("kernel/k.yaml", "op: gemm\n"
                                "source: k.cu\n"
                                "entry: \"demo::k<{T}>\"\n"
                                "dtype: f32\n"
                                "layout: nt\n"
                                "params: {T: [32, 64, 128], U: [1, 2]}\n"
                                "default: {T: 64, U: 1}\n"
                                "constraints: [T * U <= 128]\n"
                                "requires: [k % T == 0]\n"
                                "launch:\n"
                                "  grid: [m]\n"
                                "  block: [T]\n"
                                "  args: [D, A, B, {i32: k}]\n"
                                "flags:\n"
                                "  maxrregcount: [default, 64]\n");
    write_text("kernel/k.cu",
               "namespace demo {\n"
               "template <int T> __global__ void k(float *d, float *a, float *b, int k) {\n"
               "    __shared__ float tile[T];\n"
               "    tile[threadIdx.x] = a[U] * b[k];\n"
               "    __syncthreads();\n"
               "    d[threadIdx.x] = tile[0];\n"
               "}}\n");
}

static Run lint(void) {
    return TUNECTL("lint", "objective.yaml");
}

static const cJSON *member(const cJSON *object, const char *key) {
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, key);
    assert_non_null(value);
    return value;
}

static void a_sound_project_is_counted_and_compiled(void **state) {
    (void)state;
    write_project();
    Run run = assert_exit(lint(), 0);
    assert_string_equal(run.err, "");
    assert_contains(run.out, "2 gemm shapes");
    assert_contains(run.out, "5 candidates");
    assert_contains(run.out, "maxrregcount: 64");
    assert_contains(run.out, "0 bytes spilled, runs 2 of 2 shapes");
}

static void bands_are_counted_and_named_where_no_kernel_takes_them(void **state) {
    (void)state;
    write_project();
    edit_file("objective.yaml", "[64, 128]", "[2..100, 4096]");
    assert_contains(assert_exit(lint(), 0).out,
                    "  m=2..4096 n=64 k=64 dtype=f32: 9 bands and 1 single shape\n");
    edit_file("kernel/k.yaml", "k % T == 0", "m != 48");
    assert_contains(
        assert_exit(lint(), 2).err,
        "objective.yaml:6: shapes: no kernel can run the largest shape of m=33..48 n=64");
}

static void a_reason_that_kernels_share_is_given_once(void **state) {
    (void)state;
    write_text("objective.yaml", "op: varlen_attention\ndtype: bf16\n"
                                 "shapes: [{q_len: 8, kv_len: 100, heads: 8, head_dim: 80}]\n");
    const char *reason = strstr(assert_exit(lint(), 2).err, "or 256, not 80");
    assert_non_null(reason);
    assert_null(strstr(reason + 1, "or 256, not 80"));
}

static void json_spells_out_shapes_and_builds(void **state) {
    (void)state;
    write_project();
    Run run = assert_exit(TUNECTL("lint", "objective.yaml", "--json", "--arch", "sm_80"), 0);
    cJSON *json = cJSON_Parse(run.out);
    assert_string_equal(member(json, "arch")->valuestring, "sm_80");
    const cJSON *shape = cJSON_GetArrayItem(member(json, "shapes"), 1);
    assert_int_equal(member(shape, "m")->valueint, 128);
    assert_int_equal(member(shape, "weight")->valueint, 3);
    assert_string_equal(member(shape, "layout")->valuestring, "nt");
    const cJSON *kernel = member(json, "kernels")->child;
    assert_int_equal(member(kernel, "candidates")->valueint, 5);
    const cJSON *build = member(kernel, "defaults")->child;
    assert_int_equal(member(build, "static_shared_bytes")->valueint, 256);
    assert_in_range(member(build, "registers")->valueint, 4, 32);
    cJSON_Delete(json);
}

static void the_builtin_is_compiled_for_each_form_in_use(void **state) {
    (void)state;
    write_text("objective.yaml", "name: demo\nop: gemm\n"
                                 "shapes: [{m: 4096, n: 4096, k: 4096, dtype: [bf16, f16]}]\n");
    Run run = assert_exit(lint(), 0);
    assert_contains(run.out, "built    dtype=bf16");
    assert_contains(run.out, "built    dtype=f16");
}

static void builtins_without_a_shape_share_one_list(void **state) {
    (void)state;
    write_project();
    edit_file("objective.yaml", "kernel: kernel/k.yaml", "kernel: builtin");
    const char *out = assert_exit(lint(), 0).out;
    assert_null(strstr(out, ": takes none"));
    assert_contains(out, "\nBuilt-ins that take none of the shapes");
    const char *list = strstr(out, "\nBuilt-ins that take none of the shapes");
    assert_contains(list, " gemm_scaled_sm90");
    Strings lines = text_split(ARENA, list + 1, '\n');
    assert_in_range(lines.count, 3, 5);
    for (size_t i = 0; i < lines.count; i++)
        assert_in_range(strlen(lines.items[i]), 0, 120);
}

static void the_kernel_option_replaces_the_objectives(void **state) {
    (void)state;
    write_project();
    edit_file("objective.yaml", "kernel/k.yaml", "builtin");
    assert_exit(TUNECTL("lint", "objective.yaml", "--kernel", "kernel/k.yaml"), 0);
}

static void each_fault_is_exit_2_with_its_place_and_cause(void **state) {
    (void)state;
    static const struct {
        const char *file;
        const char *old;
        const char *new;
        const char *place;
        const char *cause;
    } CASES[] = {
        {"kernel/k.yaml", "<= 128", "<= 1", "k.yaml:8:", "empty"},
        {"kernel/k.yaml", "T: 64, U: 1", "T: 128, U: 2", "k.yaml:", "T * U <= 128"},
        {"objective.yaml", "dtype: f32", "dtype: f16", "objective.yaml:6:", "f16"},
        {"objective.yaml", "k: 64", "k: 63", "objective.yaml:6:", "k % T == 0"},
        {"kernel/k.cu", "b[k]", "c[k]", "k.yaml:2:", "k.cu:4: error: identifier \"c\""},
        {"kernel/k.yaml", "demo::k", "k", "k.yaml:3:", "identifier \"k\" is undefined"},
        {"kernel/k.yaml", ", {i32: k}", "", "k.yaml:1", "4 parameters, but `args` has 3"},
        {"kernel/k.yaml", "i32: k", "i64: k", "k.yaml:1", "parameter 4 has 4 bytes"},
        {"kernel/k.cu", "void k", "void __launch_bounds__(32) k", "k.yaml:1", "allow 32"},
        {"kernel/k.yaml", "block: [T]", "block: [T * 64]", "k.yaml:1", "cannot be launched"},
        {"kernel/k.yaml", "block: [T]", "block: [T]\n  shared: shared_max", "k.yaml:1",
         "256 bytes of static"},
        {"kernel/k.yaml", "maxrregcount", "maxregcount", "k.yaml:15:", "'maxrregcount'"},
        {"kernel/k.yaml", "maxrregcount", "ptxas.turbo", "k.yaml:15:", "Unknown option"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        write_project();
        edit_file(CASES[i].file, CASES[i].old, CASES[i].new);
        Run run = assert_exit(lint(), 2);
        assert_contains(run.err, CASES[i].place);
        assert_contains(run.err, CASES[i].cause);
        assert_string_equal(run.out, "");
    }
    assert_contains(assert_exit(TUNECTL("lint", "objective.yaml", "--arch", "sm90"), 2).err,
                    "sm_90a");
}

static void what_the_search_would_leave_out_is_a_warning(void **state) {
    (void)state;
    write_project();
    edit_file("kernel/k.yaml", "maxrregcount: [default, 64]", "ftz: [true]");
    edit_file("objective.yaml", "k: 64", "k: [32, 64]");
    Run run = assert_exit(lint(), 0);
    assert_contains(run.err, "k.yaml:15: ftz: it changes rounding");
    assert_contains(run.err, "runs 2 of the 4 shapes");
}

static Run lint_with_toolkit(const char *root) {
    return RUN("env", arena_printf(ARENA, "TUNECTL_CUDA=%s", root), build_path("tunectl"), "lint",
               "objective.yaml", "--json");
}

static void without_a_compiler_it_is_exit_4_and_how_to_get_one(void **state) {
    (void)state;
    write_project();
    assert_contains(assert_exit(lint_with_toolkit("nowhere"), 4).err, "pip install");
    write_text("broken/lib/libnvrtc.so.13", "not a library");
    assert_contains(assert_exit(lint_with_toolkit("broken"), 4).err, "reinstall");
}

static void a_toolkit_in_another_place_gives_the_same_code(void **state) {
    (void)state;
    write_project();
    edit_file("kernel/k.cu", "namespace", "#include <cuda_bf16.h>\nnamespace");
    const char *library = NULL;
    assert_ok(toolkit_library(&library, ERROR));
    assert_ok(file_make_folders("moved", ERROR));
    assert_int_equal(symlink(path_folder(ARENA, library), "moved/lib"), 0);
    Run moved = assert_exit(lint_with_toolkit("moved"), 0);
    const char *usual = TUNECTL("lint", "objective.yaml", "--json").out;
    assert_string_equal(strstr(moved.out, "\"defaults\""), strstr(usual, "\"defaults\""));
    assert_contains(moved.out, "passes are not searched: cannot find ptxas");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_sound_project_is_counted_and_compiled),
        TEST(bands_are_counted_and_named_where_no_kernel_takes_them),
        TEST(a_reason_that_kernels_share_is_given_once),
        TEST(json_spells_out_shapes_and_builds),
        TEST(the_builtin_is_compiled_for_each_form_in_use),
        TEST(builtins_without_a_shape_share_one_list),
        TEST(the_kernel_option_replaces_the_objectives),
        TEST(each_fault_is_exit_2_with_its_place_and_cause),
        TEST(what_the_search_would_leave_out_is_a_warning),
        TEST(without_a_compiler_it_is_exit_4_and_how_to_get_one),
        TEST(a_toolkit_in_another_place_gives_the_same_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
