// The built-in kernels compile cleanly for every architecture that they claim, agree with their
// manifests, and keep released controls fresh.
#include "base/random.h"
#include "controls/controls.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "search/prepare/shortlist.h"
#include "tests/support/compiling.h"
#include "tests/support/manifest.h"
#include "tests/support/support.h"

#include <inttypes.h>
#include <string.h>

static const char *lint(const char *example, const char *arch) {
    const char *objective = source_path(arena_printf(ARENA, "examples/%s/objective.yaml", example));
    Run run = assert_exit(TUNECTL("lint", objective, "--arch", arch), 0);
    assert_string_equal(run.err, "");
    assert_null(strstr(run.out, "Potential Performance Loss"));
    return run.out;
}

static void hopper_kernels_neither_spill_nor_serialise(void **state) {
    (void)state;
    const char *reports[] = {lint("quickstart", "sm_90a"), lint("attention", "sm_90a")};
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        assert_contains(reports[i], "bytes spilled");
        for (const char *at = reports[i]; (at = strstr(at + 1, " bytes spilled"));)
            assert_memory_equal(at - 2, " 0", 2);
    }
}

static void attention_has_a_builtin_from_sm_80_on(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__ // the others differ only within NVRTC, which no sanitizer watches
    static const char *const ARCHES[] = {"sm_80"};
#else
    static const char *const ARCHES[] = {"sm_80", "sm_86", "sm_89", "sm_100a", "sm_120a"};
#endif
    for (size_t i = 0; i < COUNT_OF(ARCHES); i++) {
        const char *report = lint("attention", ARCHES[i]);
        assert_contains(report, "Built-ins that take none of the shapes");
        const char *idle = strstr(report, "Built-ins that take none of the shapes");
        assert_contains(idle, "attention_prefill_sm90");
        assert_null(strstr(idle, "sm80"));
    }
}

static int64_t random_size(Random *random, int64_t step, uint64_t bits) {
    return step * (1 + (int64_t)random_below(random, UINT64_C(1) << random_below(random, bits)));
}

// Otherwise a search would try nothing but the default.
static void every_gemm_for_hopper_has_a_shortlist(void **state) {
    (void)state;
    static const char *const LAYOUTS[] = {"nt", "nn", "tn", "tt"};
    static const char *const NAMES[] = {"gemm_sm90", "gemm_split_sm90"};
    Kernels kernels = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        assert_ok(kernel_resolve(ARENA, &GEMM, NAMES[i], ".", &kernels, ERROR));
    Random random = {1};
    for (size_t i = 0; i < 80; i++) {
        Device device = {"H100", "sm_90a", .sms = i % 3 ? 132 : 64, .shared_max = 232448};
        int64_t m = random_size(&random, i % 4 < 2 ? 1 : 8, 12);
        int64_t n = random_size(&random, 8, 15);
        int64_t k = random_size(&random, 16, 12);
        int64_t batch = i % 5 ? 1 : random_size(&random, 1, 11);
        const char *text = arena_printf(
            ARENA, "m=%" PRId64 " n=%" PRId64 " k=%" PRId64 " batch=%" PRId64 " layout=%s dtype=%s",
            m, n, k, batch, LAYOUTS[i % 4], i % 8 ? "bf16" : "e4m3");
        Shape shape;
        assert_ok(shape_parse(&GEMM, text, &shape, ERROR));
        bool found = false;
        for (size_t j = 0; j < kernels.count && !found; j++) {
            KernelSpace *kernel_space =
                kernel_space_create(ARENA, kernels.items[j], &device, &shape);
            Point point;
            found =
                shortlist_next(shortlist_narrow(ARENA, kernel_space), &kernel_space->base, &point);
        }
        if (!found)
            fail_msg("%s on %" PRId64 " SMs", text, device.sms);
    }
}

static void the_hopper_gemm_refuses_a_manifest_with_another_layout(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"derived: {STORES_AT: 2048}", "the manifest has the stages elsewhere"},
        {"derived: {STAGE_BYTES: (BM + BN) * 64}", "the manifest has stages of another size"},
        {"derived: {STRIP_COLUMN_BYTES: 32}", "the manifest has strips of another size"},
        {"derived: {STAGE_LIMIT: 64}", "the barriers fit"},
    };
    Shape shape = must_parse_gemm("m=256 n=256 k=256 dtype=bf16");
    Device device = must_find_device("sm_90a");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        write_text("k.yaml", arena_printf(ARENA, "extends: %s\n%s\n",
                                          source_path("kernels/gemm/hopper.yaml"), CASES[i][0]));
        Kernel *kernel = NULL;
        CompileJob job;
        assert_ok(kernel_read(ARENA, "k.yaml", &kernel, ERROR));
        Candidate candidate = candidate_default(kernel, &shape);
        assert_ok(job_for_candidate(ARENA, &candidate, &device, &job, ERROR));
        assert_contains(build_of(job).summary, CASES[i][1]);
    }
}

// The first release wrote these files. They hold the search space of every built-in, and the code
// and launches of the winners. Another compiler may well give other code.
static void released_controls_stay_fresh(void **state) {
    (void)state;
    static const char *const NAMES[] = {"gemm", "attention"};
    Compiler present = {0};
    assert_ok(compiler_identify(ARENA, &present, ERROR));
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *path =
            source_path(arena_printf(ARENA, "tests/data/builtins-1/%s.json", NAMES[i]));
        Controls controls = {0};
        assert_ok(controls_read(ARENA, path, &controls, ERROR));
        if (strcmp(controls.compiler.version, present.version) != 0)
            skip();
        assert_exit(TUNECTL("check", path), 0);
        assert_exit(TUNECTL("apply", path, "-o", "gen", "--allow-replay"), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(hopper_kernels_neither_spill_nor_serialise),
        TEST(every_gemm_for_hopper_has_a_shortlist),
        TEST(attention_has_a_builtin_from_sm_80_on),
        TEST(the_hopper_gemm_refuses_a_manifest_with_another_layout),
        TEST(released_controls_stay_fresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
