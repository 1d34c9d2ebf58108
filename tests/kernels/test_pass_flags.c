// What passes do to a plan, and the manifest's `passes`.
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/pass_flags.h"
#include "kernels/gemm/gemm.h"
#include "tests/support/manifest.h"
#include "tests/support/support.h"

#include <string.h>

#define TWO_LAUNCHES                                                                               \
    "entry: k\n"                                                                                   \
    "launch:\n"                                                                                    \
    "  - grid: [m, batch]\n"                                                                       \
    "    block: 32\n"                                                                              \
    "    shared: 16 * n\n"                                                                         \
    "    args: [D, {i32: m - 5}, {struct: [{bool: 1}, {u32: 4294967296 - n}, {i64: 3 * k}]},\n"    \
    "           {tma: A, dims: [k, m, batch], box: [8, 8, 1], l2_promotion: 128}]\n"               \
    "  - {entry: other, grid: 1, block: n, args: [{i32: k}, D]}\n"

static Candidate with_flags(const char *manifest, const char *flags) {
    Shape shape = must_parse_gemm("m=4 n=8 k=16 dtype=f32");
    Candidate candidate = {0};
    assert_ok(
        candidate_parse(ARENA, must_read_manifest(manifest), &shape, "", flags, &candidate, ERROR));
    return candidate;
}

static tc_call call_of(const Candidate *candidate, const char *sizes) {
    Shape shape = must_parse_gemm(arena_printf(ARENA, "%s dtype=f32", sizes));
    Device device = must_find_device("sm_90a");
    Plan plan;
    tc_call call;
    assert_ok(plan_make(ARENA, candidate, &plan, ERROR));
    assert_null(plan_resolve(&plan, &shape, &device, &call));
    return call;
}

static void a_name_tells_the_kind_and_a_parent_has_no_passes(void **state) {
    (void)state;
    assert_int_equal(setting_kind("ptxas"), SETTING_COMPILER);
    assert_int_equal(setting_kind("ptxas.opt-level"), SETTING_OPTION);
    assert_int_equal(setting_kind("constants"), SETTING_FIXED_SIZES);
    assert_int_equal(setting_kind("passive"), SETTING_OPTION);
    Candidate candidate = with_flags(TWO_LAUNCHES, "pass.name=a maxrregcount=64 pass.maxnreg=32");
    Candidate parent = candidate_parent(ARENA, &candidate);
    assert_int_equal(candidate_count(&candidate, SETTING_PASS), 2);
    assert_string_equal(candidate_flags_text(ARENA, &parent), "maxrregcount=64");
}

// A setting has an argument's bits, so 4294967295 is the i32 -1, and -8 the u32 2^32 - 8.
static void a_plan_admits_exactly_the_shapes_that_meet_the_guards(void **state) {
    (void)state;
    Device device = must_find_device("sm_90a");
    Candidate candidate =
        with_flags(TWO_LAUNCHES, "pass.constant=1:4294967295,2+4:-8 pass.multiple=2+8:16");
    assert_true(candidate_needs_twin(&candidate));
    Plan plan;
    assert_ok(plan_make(ARENA, &candidate, &plan, ERROR));
    Random random = {3};
    size_t admitted = 0;
    for (int i = 0; i < 500; i++) {
        Shape shape = must_parse_gemm("m=4 n=8 k=16 dtype=f32");
        int64_t m = shape.field[GEMM_M] = 3 + (int64_t)random_below(&random, 3);
        int64_t n = shape.field[GEMM_N] = 7 + (int64_t)random_below(&random, 3);
        int64_t k = shape.field[GEMM_K] = 8 + 8 * (int64_t)random_below(&random, 6);
        bool meets = m == 4 && n == 8 && k % 16 == 0;
        admitted += meets;
        assert_int_equal(plan_admits(&plan, &GEMM, &shape, &device, NULL, NULL), meets);
        assert_int_equal(candidate_suits(&candidate, &device, &shape), meets);
        assert_int_equal(!candidate_unmet_requirement(&candidate, &device, &shape), meets);
    }
    assert_true(admitted > 10);
}

static void a_guard_that_every_shape_meets_needs_no_twin(void **state) {
    (void)state;
    Candidate candidate = with_flags(TWO_LAUNCHES, "pass.constant=2:1 pass.order=reverse:x");
    Candidate parent = candidate_parent(ARENA, &candidate);
    Plan own;
    Plan parents;
    assert_false(candidate_needs_twin(&candidate));
    assert_ok(plan_make(ARENA, &candidate, &own, ERROR) &&
              plan_make(ARENA, &parent, &parents, ERROR));
    assert_string_equal(plan_digest(&own).hex, plan_digest(&parents).hex);
}

static void ragged_relatives_keep_the_sizes_that_guards_read(void **state) {
    (void)state;
    Candidate candidate = with_flags(TWO_LAUNCHES, "pass.constant=2+8:48");
    Shape tuned = must_parse_gemm("m=4 n=8 k=16 dtype=f32");
    Shape relatives[MAX_RAGGED];
    size_t count = fixed_sizes_ragged(&candidate, &tuned, relatives);
    assert_true(count >= 3);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(relatives[i].field[GEMM_K], 16);
}

static void passes_on_the_launch_change_only_the_chosen_one(void **state) {
    (void)state;
    Candidate candidate = with_flags(
        TWO_LAUNCHES, "pass.promotion=3:256 pass.shared=1000 pass.carveout=0 pass.cluster=x:4");
    assert_false(candidate_needs_twin(&candidate));
    tc_call call = call_of(&candidate, "m=12 n=8 k=16");
    assert_int_equal(call.maps[0].promotion, 256);
    assert_int_equal(call.launches[0].shared, 1000);
    assert_int_equal(call.launches[0].carveout, 1);
    assert_int_equal(call.launches[0].argument_count, 7);
    assert_int_equal(call.launches[1].shared + call.launches[1].carveout, 0);
    assert_int_equal(call_of(&candidate, "m=1 n=100 k=16").launches[0].shared, 1600);
    for (int m = 1; m <= 20; m++) {
        call = call_of(&candidate, arena_printf(ARENA, "m=%d n=8 k=16", m));
        assert_int_equal(call.launches[0].cluster[0], m % 4 == 0 ? 4 : m % 2 == 0 ? 2 : 1);
    }
    Candidate second = with_flags("passes: {launch: 2}\n" TWO_LAUNCHES, "pass.shared=1000");
    call = call_of(&second, "m=1 n=8 k=16");
    assert_int_equal(call.launches[0].shared, 128);
    assert_int_equal(call.launches[1].shared, 1000);
}

static void traits_hold_for_every_shape(void **state) {
    (void)state;
    Candidate candidate = with_flags(TWO_LAUNCHES, "");
    LaunchTraits first = launch_traits(ARENA, &candidate, 0);
    assert_true(first.threads == 32 && !first.may_cluster && !first.fixed_shared);
    assert_int_equal(launch_traits(ARENA, &candidate, 1).threads, 0);
    candidate = with_flags("entry: k\nbuffers: {t: {bytes: 4}}\nlaunch: {grid: 2, block: 1, "
                           "cluster: [\"min(m, 2)\"], args: [A, D, t]}\n",
                           "");
    LaunchTraits traits = launch_traits(ARENA, &candidate, 0);
    assert_true(traits.may_cluster);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(launch_traits_argument(&traits, (ArgumentPlace){i})->is_input, i == 0);
}

static void a_setting_that_does_not_fit_the_launch_has_no_plan(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"pass.constant=0:1", "passes no integer as argument 0"},
        {"pass.constant=2+2:1", "passes no integer as argument 2+2"},
        {"pass.constant=9:1", "passes no integer as argument 9"},
        {"pass.constant=1:x", "pass.constant=1:x: "},
        {"pass.multiple=1:0", "0 is not a power of two"},
        {"pass.promotion=1:64", "passes no tensor map as argument 1"},
        {"pass.promotion=3:32", "'32' is not 0, 64, 128 or 256"},
        {"pass.carveout=101", "101 is not from 0 to 100"},
        {"pass.shared=-1", "-1 is not from"},
        {"pass.cluster=x", "expected an axis"},
        {"pass.cluster=x:3", "expected an axis"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Candidate candidate = with_flags(TWO_LAUNCHES, CASES[i][0]);
        assert_fails(plan_make(ARENA, &candidate, &(Plan){0}, ERROR), STATUS_BAD_INPUT,
                     CASES[i][1]);
    }
}

static const Kernel *with_key(const char *value) {
    return must_read_manifest(arena_printf(ARENA, "passes: %s\n" TWO_LAUNCHES, value));
}

static void only_a_limit_changes_the_space_and_only_a_launch_the_recipe(void **state) {
    (void)state;
    const Kernel *usual = must_read_manifest(TWO_LAUNCHES);
    assert_string_equal(with_key("true")->space.hex, usual->space.hex);
    assert_string_equal(with_key("{launch: 1}")->recipe.hex, usual->recipe.hex);
    assert_string_equal(with_key("false")->space.hex, with_key("[]")->space.hex);
    assert_string_not_equal(with_key("false")->space.hex, usual->space.hex);
    assert_string_equal(with_key("[order, hint]")->space.hex,
                        with_key("{only: [hint, order, hint]}")->space.hex);
    assert_string_not_equal(with_key("order")->space.hex, with_key("false")->space.hex);
    assert_string_equal(with_key("order")->recipe.hex, usual->recipe.hex);
    assert_string_not_equal(with_key("{launch: 2}")->recipe.hex, usual->recipe.hex);
    Kernel *kernel = NULL;
    assert_fails(try_manifest("passes: {launch: 3}\n" TWO_LAUNCHES, &kernel), STATUS_BAD_INPUT,
                 "k.yaml:4: launch: must be from 1 to 2");
    assert_fails(try_manifest("passes: {order: true}\n" TWO_LAUNCHES, &kernel), STATUS_BAD_INPUT,
                 "k.yaml:4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_name_tells_the_kind_and_a_parent_has_no_passes),
        TEST(a_plan_admits_exactly_the_shapes_that_meet_the_guards),
        TEST(a_guard_that_every_shape_meets_needs_no_twin),
        TEST(ragged_relatives_keep_the_sizes_that_guards_read),
        TEST(passes_on_the_launch_change_only_the_chosen_one),
        TEST(traits_hold_for_every_shape),
        TEST(a_setting_that_does_not_fit_the_launch_has_no_plan),
        TEST(only_a_limit_changes_the_space_and_only_a_launch_the_recipe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
