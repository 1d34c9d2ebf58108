// Builds that fail because of the machine, and what the commands make of them.
#include "base/file.h"
#include "compile/toolchain/log.h"
#include "compile/toolchain/nvcc.h"
#include "controls/cache/builds.h"
#include "tests/support/compiling.h"
#include "tests/support/project.h"
#include "tests/support/ptx_project.h"
#include "tests/support/support.h"

#include <string.h>

static void require_nvcc(void) {
    Compiler nvcc;
    if (!nvcc_identify(&nvcc, ERROR))
        skip();
}

// `setting` is a line of shell that comes before the command.
static void assert_blames_machine(const char *setting, const char *command, const char *cause) {
    const char *script = arena_printf(ARENA, "%s; exec \"$0\" %s", setting, command);
    Run run = assert_exit(RUN("/bin/sh", "-c", script, build_path("tunectl")), 1);
    assert_contains(run.err, cause);
    assert_null(strstr(run.err, "stale"));
    assert_null(strstr(run.err, "does not compile"));
}

static void assert_all_blame_machine(const char *setting, const char *cause) {
    assert_blames_machine(setting, "check controls.json", cause);
    assert_blames_machine(setting, "apply controls.json -o gen", cause);
    assert_blames_machine(setting, "search objective.yaml -o controls.json", cause);
    assert_blames_machine(setting, "lint objective.yaml", cause);
}

static void controls_are_not_stale_for_want_of_time_or_room(void **state) {
    (void)state;
    require_nvcc();
    project_write(".");
    edit_file("kernel/tiny.yaml", "op: gemm", "op: gemm\ncompiler: nvcc");
    edit_file("objective.yaml", "  - {m: 512, n: 64, k: 32, weight: 1}\n", "");
    project_tune("objective.yaml", "controls.json");
    edit_file("kernel/tiny.cu", "template", "// So that check rebuilds.\ntemplate");
    assert_all_blame_machine("export TMPDIR=/nowhere", "set TMPDIR to a writable folder");
    assert_all_blame_machine("ulimit -f 64", "no room for the compiler's files");
    assert_all_blame_machine("export TUNECTL_COMPILE_TIMEOUT=1ms", "did not finish within");
    assert_false(file_exists("gen"));
    assert_exit(TUNECTL("check", "controls.json"), 0);
}

static void a_kernel_is_not_blamed_when_nvcc_cannot_be_tried(void **state) {
    (void)state;
    require_nvcc();
    project_write(".");
    edit_file("kernel/tiny.cu", "template",
              "#include <numeric>\nstatic_assert(std::gcd(4, 6) == 2);\ntemplate");
    assert_blames_machine("export TMPDIR=/nowhere", "lint objective.yaml", "set TMPDIR");
}

static void a_hook_uses_tmpdir_and_says_when_it_has_no_room(void **state) {
    (void)state;
    write_text("objective.yaml",
               "{op: gemm, kernel: k.yaml, dtype: f32, shapes: [{m: 8, n: 8, k: 8}]}");
    write_text("k.yaml", "{op: gemm, source: k.cu, hook: hook.cpp, entry: k, dtype: f32,\n"
                         " launch: {args: [{hook: [D]}]}}\n");
    write_text("k.cu", "__global__ void k(float *d) { *d = 1; }\n");
    write_text("hook.cpp", "bool tunectl_hook(float *const &in, float *&d, tunectl_launch &) {\n"
                           "    return (d = in);\n}\n");
    assert_blames_machine("export TMPDIR=/nowhere", "lint objective.yaml", "set TMPDIR");
    assert_blames_machine("ulimit -f 8", "lint objective.yaml", "no room");
}

// ptxas itself reports success, having cut its cubin short.
static void an_assembler_without_room_is_noticed(void **state) {
    (void)state;
    ptx_project_write(".");
    assert_blames_machine("ulimit -f 2", "lint objective.yaml", "no room");
}

static void a_compiler_without_memory_is_noticed(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); // the sanitizer needs terabytes of addresses
#endif
    project_make(".");
    edit_file("kernel/tiny.cuh", "__device__", "__device__ char table[1 << 27] = {1};\n__device__");
    assert_blames_machine("ulimit -v 700000", "check controls.json", "allows only 717 MB");
    assert_blames_machine("ulimit -v 700000", "lint objective.yaml", "allows only 717 MB");
}

static void too_few_registers_are_no_lack_of_memory(void **state) {
    (void)state;
    MachineFault fault;
    assert_false(log_machine_fault(
        ARENA, "ptxas fatal   : (C7600) Register allocation failed with register count of '64'.",
        &fault));
    assert_true(log_machine_fault(ARENA, "ptxas fatal   : Memory allocation failure", &fault));
    assert_int_equal(fault.outcome, OUTCOME_OUT_OF_MEMORY);
}

static void faults_of_the_code_stay_the_codes(void **state) {
    (void)state;
    static const char *const SOURCES[] = {
        "#error out of memory\n",
        "static_assert(false, \"No space left on device\");\n",
        "#warning Cannot allocate memory\n__global__ void k() { undefined(\"out of memory\"); }\n",
        "__global__ void k(int *p) { __shared__ int s[100000]; s[*p] = 1; *p = s[p[1]]; }\n",
        "__device__ int k;\n",
    };
    require_nvcc();
    for (size_t i = 0; i < 2 * COUNT_OF(SOURCES); i++) {
        write_text("k.cu", SOURCES[i / 2]);
        CompileJob job = job_in(".", "k");
        job.nvcc = i % 2 == 1;
        Build build = build_of(job);
        if (build.outcome != OUTCOME_COMPILE_ERROR || build_blames_machine(&build))
            fail_msg("case %zu: %s: %s", i, outcome_label(build.outcome), build.summary);
    }
}

static void a_cached_error_that_was_the_machines_is_not_used(void **state) {
    (void)state;
    write_text("k.cu", "#error broken\n");
    CompileJob job = job_in(".", "k");
    Build build = build_of(job);
    Cache *cache = NULL;
    assert_ok(cache_open("cache.db", &cache, ERROR));
    Digest key = digest_of("", 0);
    bool found[2] = {false, true};
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        Build read;
        assert_ok(cache_put_build(cache, &key, &build, ERROR));
        assert_ok(cache_find_build(cache, ARENA, &key, &job, &(Map){.arena = ARENA}, &read,
                                   &found[i], ERROR));
        build.summary = "the compiler's output is not a cubin";
    }
    cache_close(cache);
    assert_true(found[0]);
    assert_false(found[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(controls_are_not_stale_for_want_of_time_or_room),
        TEST(a_kernel_is_not_blamed_when_nvcc_cannot_be_tried),
        TEST(a_hook_uses_tmpdir_and_says_when_it_has_no_room),
        TEST(an_assembler_without_room_is_noticed),
        TEST(a_compiler_without_memory_is_noticed),
        TEST(too_few_registers_are_no_lack_of_memory),
        TEST(faults_of_the_code_stay_the_codes),
        TEST(a_cached_error_that_was_the_machines_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
