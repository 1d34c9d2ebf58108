// The built-in kernels compile cleanly for every architecture that they claim.
#include "tests/support/support.h"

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
    static const char *const ARCHES[] = {"sm_80", "sm_86", "sm_89", "sm_100a", "sm_120a"};
    for (size_t i = 0; i < COUNT_OF(ARCHES); i++) {
        const char *report = lint("attention", ARCHES[i]);
        assert_contains(report, "attention_prefill_sm90: takes none");
        assert_null(strstr(report, "sm80: takes none"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(hopper_kernels_neither_spill_nor_serialise),
        TEST(attention_has_a_builtin_from_sm_80_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
