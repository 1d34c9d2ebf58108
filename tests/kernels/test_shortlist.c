// A manifest's `estimate`, and the settings that it ranks.
#include "base/random.h"
#include "kernels/candidate/estimate.h"
#include "kernels/manifest/rules.h"
#include "search/prepare/shortlist.h"
#include "tests/support/manifest.h"
#include "tests/support/support.h"

#include <string.h>

#define PARAMS "params: {P: [0, 1, 2, 5], FREE: [1, 2], Q: [-1, 0, 3], R: [1, 4, 62]}\n"

static bool all_hold(const Conditions *conditions, uint32_t varied, const tc_inputs *inputs) {
    for (size_t i = 0; i < conditions->count; i++) {
        const Expr *expr = &conditions->items[i].expr;
        tc_value value = expr_evaluate(expr, inputs);
        if (!(expr_uses(expr, TC_OP_PARAM) & ~varied) && (value.poisoned || value.number == 0))
            return false;
    }
    return true;
}

// The last parameter changes fastest. False once the number is past the last setting.
static bool setting_at(const Candidate *base, size_t number, EstimatedSetting *estimated) {
    const Kernel *kernel = base->kernel;
    memcpy(estimated->params, base->params, sizeof estimated->params);
    for (size_t i = kernel->param_count; i-- > 0;) {
        if (estimate_params(kernel) >> i & 1) {
            estimated->params[i] = kernel->params[i].values[number % kernel->params[i].count];
            number /= kernel->params[i].count;
        }
    }
    return number == 0;
}

static EstimatedSettings rank_by_brute_force(const Candidate *base, const Device *device,
                                             const Shape *shape) {
    const Rules *rules = base->kernel->rules;
    uint32_t varied = estimate_params(base->kernel);
    EstimatedSettings all = {0};
    EstimatedSetting estimated;
    for (size_t number = 0; setting_at(base, number, &estimated); number++) {
        tc_inputs inputs = {shape->field, estimated.params,
                            &(tc_facts){device->sms, device->shared_max}};
        tc_value value = expr_evaluate(&rules->estimate, &inputs);
        if (value.poisoned || value.number <= 0 || !all_hold(&rules->suits, varied, &inputs) ||
            !all_hold(&rules->constraints, varied, &inputs) ||
            !all_hold(&rules->requirements, varied, &inputs))
            continue;
        estimated.estimate = value.number;
        PUSH(ARENA, &all, estimated);
        for (size_t i = all.count - 1; i > 0 && all.items[i - 1].estimate > value.number; i--) {
            all.items[i] = all.items[i - 1];
            all.items[i - 1] = estimated;
        }
    }
    return all;
}

static void the_ranking_is_that_of_brute_force(void **state) {
    (void)state;
    Random random = {11};
    Device device = must_find_device("sm_90a");
    size_t compared = 0;
    for (int round = 0; round < 200; round++) {
        const char *parts[3];
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            parts[i] = random_expr(&random, i == 0 ? 3 : 2);
        const Kernel *kernel = must_read_manifest(arena_printf(
            ARENA,
            PARAMS "constraints: [P + R != 6, FREE != Q]\nestimate: \"%s + R\"\n"
                   "requires: [\"%s or P == 1\"]\nsuits: [\"%s != 1\"]\n" MANIFEST_LAUNCH,
            parts[0], parts[1], parts[2]));
        Shape shape = must_parse_gemm(arena_printf(ARENA, "m=%d n=8 k=8 dtype=f32", 1 + round % 9));
        Candidate base = candidate_default(kernel, &shape);
        size_t most = 1 + random_below(&random, 40);
        EstimatedSettings expected = rank_by_brute_force(&base, &device, &shape);
        EstimatedSettings ranked = estimate_rank(ARENA, &base, &device, &shape, most);
        assert_int_equal(ranked.count, expected.count < most ? expected.count : most);
        for (size_t i = 0; i < ranked.count; i++)
            assert_memory_equal(&ranked.items[i], &expected.items[i], sizeof(EstimatedSetting));
        compared += ranked.count;
    }
    assert_true(compared > 500);
}

static KernelSpace *kernel_space_of(const char *body) {
    Device *device = NEW(ARENA, Device);
    Shape *shape = NEW(ARENA, Shape);
    *device = must_find_device("sm_90a");
    *shape = must_parse_gemm("m=100 n=8 k=8 dtype=f32");
    return kernel_space_create(ARENA, must_read_manifest(body), device, shape);
}

static void a_domain_is_narrowed_to_the_settinges_near_the_lowest(void **state) {
    (void)state;
    KernelSpace *kernel_space =
        kernel_space_of("params: {T: [50, 100, 125, 126], FREE: [1, 2]}\nestimate: T\n"
                        "constraints: [T * FREE > 100]\n" MANIFEST_LAUNCH);
    Shortlist *shortlist = shortlist_narrow(ARENA, kernel_space);
    const Space *space = &kernel_space->space;
    assert_false(space->allows(space->context, &(Point){{3, 0}}));
    assert_true(space->allows(space->context, &(Point){{2, 1}}));
    Point point;
    assert_true(shortlist_next(shortlist, &kernel_space->base, &point));
    assert_int_equal(kernel_space_candidate(kernel_space, &point).params[0], 100);
    assert_int_equal(kernel_space_candidate(kernel_space, &point).params[1], 2);
    assert_true(shortlist_next(shortlist, &kernel_space->base, &point));
    assert_int_equal(kernel_space_candidate(kernel_space, &point).params[0], 125);
    assert_false(shortlist_next(shortlist, &kernel_space->base, &point));
    assert_null(shortlist_narrow(ARENA, kernel_space_of(PARAMS MANIFEST_LAUNCH)));
}

static void a_setting_gets_the_preferred_values_that_it_may_have(void **state) {
    (void)state;
    // For T of 100 to 104 the preference is fine, not listed, constrained, unsuited, and poisoned.
    KernelSpace *kernel_space = kernel_space_of(
        "params: {T: [100, 101, 102, 103, 104], FREE: [1, 2, 3]}\nestimate: T\n"
        "prefer: {FREE: \"T == 101 ? 4 : T == 104 ? 1 / (m - 100) : 3\"}\n"
        "constraints: [T != 102 or FREE != 3]\nsuits: [T != m + 3 or FREE != 3]\n" MANIFEST_LAUNCH);
    Shortlist *shortlist = shortlist_narrow(ARENA, kernel_space);
    Candidate leader = kernel_space->base;
    leader.params[1] = 2;
    for (int64_t tile = 100; tile <= 104; tile++) {
        Point point;
        assert_true(shortlist_next(shortlist, &leader, &point));
        Candidate candidate = kernel_space_candidate(kernel_space, &point);
        assert_int_equal(candidate.params[0], tile);
        assert_int_equal(candidate.params[1], tile == 100 ? 3 : 2);
    }
}

static void preferences_may_hold_only_together_and_an_extension_may_drop_one(void **state) {
    (void)state;
    write_text(
        "base.yaml", MANIFEST_HEAD
        "params: {T: [1], X: [1, 2], Y: [1, 2], Z: [1, 2]}\nestimate: T\nconstraints: [X == Y]\n"
        "prefer: {X: 2, Y: 2, Z: 2}\n" MANIFEST_LAUNCH);
    KernelSpace *kernel_space = kernel_space_of("extends: base.yaml\nprefer:\n  Z:\n");
    Point point;
    assert_true(shortlist_next(shortlist_narrow(ARENA, kernel_space), &kernel_space->base, &point));
    Candidate candidate = kernel_space_candidate(kernel_space, &point);
    assert_string_equal(candidate_params_text(ARENA, &candidate), "T=1 X=2 Y=2 Z=1");
}

static void a_preference_that_cannot_apply_is_refused_with_its_line(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"estimate: P\nprefer: {P: 1}\n", "k.yaml:6: P: `estimate` reads this parameter"},
        {"estimate: P\nprefer: {FRE: 1}\n", "unknown parameter 'FRE'"},
        {"estimate: P\nprefer: {FREE: PP}\n", "PP"},
        {"estimate: P\nprefer: {FREE: 5}\n", "the preferred 5 is not among its values"},
        {"estimate: P\nprefer: {FREE: False}\n", "the preferred 0 is not among its values"},
        {"estimate: P\nprefer: {FREE: P + R}\n", "that `estimate` reads, and not R"},
        {"estimate: P\nprefer: [FREE]\n", "k.yaml:6: prefer"},
        {"prefer: {FREE: 2}\n", "k.yaml:5: FREE: `prefer` applies only to the settings of an"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Kernel *kernel = NULL;
        const char *body = arena_printf(ARENA, PARAMS "%s" MANIFEST_LAUNCH, CASES[i][0]);
        assert_fails(try_manifest(body, &kernel), STATUS_BAD_INPUT, CASES[i][1]);
    }
}

static void a_useless_estimate_is_refused_with_its_line(void **state) {
    (void)state;
    Kernel *kernel = NULL;
    assert_fails(try_manifest(PARAMS "estimate: m * n\n" MANIFEST_LAUNCH, &kernel),
                 STATUS_BAD_INPUT, "k.yaml:5: estimate: reads no parameter");
    assert_fails(try_manifest(PARAMS "estimate: P + FRE\n" MANIFEST_LAUNCH, &kernel),
                 STATUS_BAD_INPUT, "FREE");
    Text body = {.arena = ARENA};
    text_printf(&body, "estimate: P0 + P1 + P2 + P3 + P4 + P5 + P6\nparams:\n");
    for (int i = 0; i < 7; i++)
        text_printf(&body, "  P%d: [1, 2, 3, 4, 5, 6, 7, 8]\n", i);
    text_printf(&body, MANIFEST_LAUNCH);
    assert_fails(try_manifest(body.data, &kernel), STATUS_BAD_INPUT, "2097152 combinations");
}

static void the_spaces_fingerprint_follows_the_estimate(void **state) {
    (void)state;
    const Kernel *none = must_read_manifest(PARAMS MANIFEST_LAUNCH);
    const Kernel *one = must_read_manifest(PARAMS "estimate: P + m\n" MANIFEST_LAUNCH);
    const Kernel *respelt = must_read_manifest(PARAMS "estimate: (P)+m\n" MANIFEST_LAUNCH);
    const Kernel *other = must_read_manifest(PARAMS "estimate: P + n\n" MANIFEST_LAUNCH);
    assert_string_equal(one->space.hex, respelt->space.hex);
    assert_string_not_equal(one->space.hex, none->space.hex);
    assert_string_not_equal(one->space.hex, other->space.hex);
    assert_string_equal(one->recipe.hex, none->recipe.hex);
    const Kernel *preferring =
        must_read_manifest(PARAMS "estimate: P + m\nprefer: {FREE: P}\n" MANIFEST_LAUNCH);
    assert_string_not_equal(preferring->space.hex, one->space.hex);
    assert_string_equal(preferring->recipe.hex, one->recipe.hex);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_ranking_is_that_of_brute_force),
        TEST(a_domain_is_narrowed_to_the_settinges_near_the_lowest),
        TEST(a_setting_gets_the_preferred_values_that_it_may_have),
        TEST(preferences_may_hold_only_together_and_an_extension_may_drop_one),
        TEST(a_preference_that_cannot_apply_is_refused_with_its_line),
        TEST(a_useless_estimate_is_refused_with_its_line),
        TEST(the_spaces_fingerprint_follows_the_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
