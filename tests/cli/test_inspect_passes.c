// tunectl inspect --passes and --pass, on controls and on PTX files.
#include "base/file.h"
#include "tests/support/mangle.h"
#include "tests/support/project.h"
#include "tests/support/ptx_project.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

// The value at a path of keys and indexes, as JSON.
static const char *json_at(const char *text, const char *const *path) {
    cJSON *root = cJSON_Parse(text);
    const cJSON *at = root;
    for (; *path; path++)
        at = cJSON_IsArray(at) ? cJSON_GetArrayItem(at, **path - '0')
                               : cJSON_GetObjectItem(at, *path);
    assert_non_null(at);
    char *printed = cJSON_PrintUnformatted(at);
    const char *copy = arena_strdup(ARENA, printed);
    free(printed);
    cJSON_Delete(root);
    return copy;
}

static void take_sample(const char *name) {
    sample_ptxas();
    write_text("k.ptx", sample_read(name));
}

static void a_variant_is_listed_and_rewritten_by_its_launches(void **state) {
    (void)state;
    Compiler ptxas = sample_ptxas();
    Controls controls = project_make(".");
    const char *recorded = read_text("controls.json");
    Run run = assert_exit(TUNECTL("inspect", "controls.json", "--passes"), 0);
    assert_contains(run.out, "v1 tiny_gemm, entry 0 (_Z9tiny_gemmILi16E");
    assert_contains(run.out, "  constant      4:64  5:32  4:64,5:32\n");
    assert_contains(run.out, "none: ptxas ignores it without launch bounds");

    run = assert_exit(TUNECTL("inspect", "controls.json", "--variant", "0", "--pass",
                              "constant=3:16", "--pass", "name=cutlass", "--json"),
                      0);
    if (strcmp(ptxas.version, controls.compiler.version) == 0)
        assert_contains(json_at(run.out, WORDS("before", "code_hash")),
                        controls.variants.items[0].code.hex);
    assert_string_not_equal(json_at(run.out, WORDS("after", "code_hash")),
                            json_at(run.out, WORDS("before", "code_hash")));
    assert_contains(json_at(run.out, WORDS("after", "symbol")), "cutlass__Z9tiny_gemm");
    assert_contains(json_at(run.out, WORDS("passes", "0", "changes", "0", "before")), "ld.param");
    assert_contains(json_at(run.out, WORDS("guards", "0", "broken_by")), "[\"m=1 n=64");
    assert_null(strstr(json_at(run.out, WORDS("guards", "0", "broken_by")), "m=16"));

    // The variant's own flags go to ptxas too.
    run = assert_exit(TUNECTL("inspect", "controls.json", "--variant", "1", "--pass", "name=x"), 0);
    assert_contains(run.out, "so the code has not changed");
    if (strcmp(ptxas.version, controls.compiler.version) == 0)
        assert_contains(run.out, controls.variants.items[1].code.hex);

    run = TUNECTL("inspect", "controls.json", "--variant", "0", "--pass", "pass.carveout=50");
    assert_contains(assert_exit(run, 0).out,
                    "\ncarveout=50 (version 1)\nIt changes only the launch");

    assert_contains(assert_exit(TUNECTL("inspect", "controls.json", "--pass", "name=x"), 2).err,
                    "choose one with --variant");
    assert_string_equal(read_text("controls.json"), recorded);
}

static void a_file_is_rewritten_into_one_that_gives_the_same_code(void **state) {
    (void)state;
    take_sample("ptx/structure.ptx");
    Run run = assert_exit(TUNECTL("inspect", "k.ptx", "--pass", "order=reverse:x", "--pass",
                                  "multiple=1+12:8", "-o", "new.ptx", "--ptx"),
                          0);
    assert_contains(run.out, "@@ line 25\n-    mov.u32 i, %ctaid.x;\n+    mov.u32 i, %tc0_x;\n");
    assert_contains(run.out, "guard         argument 1+12, of 32 bits, is a multiple of 8\n");
    assert_contains(run.out, read_text("k.ptx"));
    assert_contains(read_text("new.ptx"), "// Right only if argument 1+12");
    assert_contains(strstr(run.out, "  after "), sample_assemble(read_text("new.ptx")).code.hex);
}

static void a_file_is_listed_however_it_was_saved(void **state) {
    (void)state;
    take_sample("triton/locked.ptx");
    const char *clean = assert_exit(TUNECTL("inspect", "k.ptx", "--json"), 0).out;
    assert_contains(json_at(clean, WORDS("entries", "0", "passes", "0", "refusals", "0")),
                    "{\"setting\":null,\"reason\":\"blocks may wait for each other");
    assert_string_equal(json_at(clean, WORDS("entries", "0", "operands", "1")),
                        "{\"argument\":\"1\",\"reads\":1,\"writes\":1}");
    assert_ok(file_write("k.ptx", mangle_encode(read_text("k.ptx"), MANGLE_ENCODINGS - 5), ERROR));
    assert_string_equal(assert_exit(TUNECTL("inspect", "k.ptx", "--json"), 0).out, clean);
}

static void the_entry_and_the_ptxas_can_be_chosen(void **state) {
    (void)state;
    ptx_project_write(".");
    ptxas_double_install("13.9.1");
    write_text("k.ptx", sample_wrap(".extern .shared .b8 room[]; .entry first { ret; }", "",
                                    "ld.param.u64 %rd1, [a]; mov.u32 %r1, room;"
                                    "cp.async.cg.shared.global [%r1], [%rd1], 16;"));
    Run run = assert_exit(TUNECTL("inspect", "k.ptx"), 0);
    assert_contains(run.out, "entry 0 (first)");
    assert_contains(run.out, "entry 1 (k)");
    const char *hint = "hint=0:L2::evict_first";
    assert_contains(assert_exit(TUNECTL("inspect", "k.ptx", "--pass", hint), 2).err,
                    "k.ptx: hint=0:L2::evict_first is refused: the entry has 0 arguments");
    run = assert_exit(
        TUNECTL("inspect", "k.ptx", "--pass", hint, "--entry", "1", "--ptxas", "13.9"), 0);
    assert_contains(run.out, "with ptxas 13.9.1");
    assert_contains(assert_exit(TUNECTL("inspect", "k.ptx", "--ptxas", "13.77"), 4).err,
                    "pip install");
    assert_exit(TUNECTL("inspect", "k.ptx", "--entry", "2"), 2);
}

static void bad_input_is_explained_and_nothing_is_written(void **state) {
    (void)state;
    take_sample("ptx/structure.ptx");
    write_text("cut.ptx", ".version 8.0\n.target sm_80\n.entry k {\nret\n}\n");
    write_text("empty.ptx", ".version 8.0\n.target sm_80\n");
    write_text("wrong.ptx", sample_wrap("", "", "jump %r1;"));
    static const char *const CASES[][7] = {
        {"cut.ptx:4: expected ';'", "cut.ptx"},
        {"there is no .entry", "empty.ptx"},
        {"before the passes: ptxas wrong.ptx, line 2", "wrong.ptx", "--pass", "name=x", "-o",
         "new.ptx"},
        {"is refused: it has no matrix", "k.ptx", "--pass", "pragma=mma_throughput", "-o",
         "new.ptx"},
        {"did you mean 'maxnreg'?", "absent.json", "--pass", "maxreg=64"},
        {"would overwrite the input", "k.ptx", "--pass", "name=x", "-o", "./k.ptx"},
        {"must end with .ptx", "k.ptx", "--pass", "name=x", "-o", "controls.json"},
        {"--output needs --pass", "absent.json", "-o", "new.ptx"},
        {"exclude each other", "k.ptx", "--pass", "name=x", "--passes"},
        {"--variant is only for controls", "k.ptx", "--variant", "0"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *const *words = CASES[i];
        Run run = TUNECTL("inspect", words[1], words[2], words[3], words[4], words[5]);
        assert_contains(assert_exit(run, 2).err, words[0]);
    }
    assert_false(file_exists("new.ptx"));
    assert_string_equal(read_text("k.ptx"), sample_read("ptx/structure.ptx"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_variant_is_listed_and_rewritten_by_its_launches),
        TEST(a_file_is_rewritten_into_one_that_gives_the_same_code),
        TEST(a_file_is_listed_however_it_was_saved),
        TEST(the_entry_and_the_ptxas_can_be_chosen),
        TEST(bad_input_is_explained_and_nothing_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
