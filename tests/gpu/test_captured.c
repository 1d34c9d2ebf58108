// Captured launches on a real GPU. tests/worker/test_captured_on_host.c has more of them.
#include "tests/support/capture_checks.h"
#include "tests/support/rig.h"

static const char *arch(void) {
    return arena_strdup(ARENA, rig_require(NULL).arch);
}

static void configurations_are_judged_against_the_original(void **state) {
    (void)state;
    check_configurations_are_judged(arch());
}

static void work_in_place_is_restored(void **state) {
    (void)state;
    check_work_in_place_is_restored(arch());
}

static void variation_gives_a_tolerance(void **state) {
    (void)state;
    check_variation_gives_a_tolerance(arch());
}

static void what_cannot_be_checked_is_left_out(void **state) {
    (void)state;
    check_what_cannot_be_checked_is_left_out(arch());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(configurations_are_judged_against_the_original),
        GPU_TEST(work_in_place_is_restored),
        GPU_TEST(variation_gives_a_tolerance),
        GPU_TEST(what_cannot_be_checked_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
