// The built-in GEMM, on candidates drawn from its whole space.
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "search/domain.h"
#include "search/strategy.h"
#include "tests/support/rig.h"

enum {
    CANDIDATES = 64
};

// One tile and many, rings that wrap and that do not, odd tile counts, and batches.
static const char *const SIZES[] = {
    "m=1 n=8 k=8",         "m=17 n=4096 k=4104",        "m=333 n=1000 k=72",
    "m=4097 n=2056 k=328", "m=130 n=136 k=520 batch=5",
};

static Candidate *draw_candidates(const Device *device, const Shape *form, uint64_t seed) {
    Kernels kernels = {0};
    const StrategyKind *kind = NULL;
    assert_ok(kernel_resolve(ARENA, &GEMM, "gemm_sm90", ".", &kernels, ERROR));
    assert_ok(strategy_find("random", &kind, ERROR));
    const Domain *domain = domain_create(ARENA, kernels.items[0], device, NULL);
    Strategy *strategy = strategy_create(ARENA, kind, &domain->space, seed);
    Candidate *candidates = NEW_ARRAY(ARENA, Candidate, CANDIDATES);
    for (size_t i = 0; i < CANDIDATES; i++) {
        Point point;
        assert_true(strategy_propose(strategy, &point));
        candidates[i] = domain_candidate(domain, &point);
        candidates[i].form = shape_form(&GEMM, form);
    }
    return candidates;
}

static void check_dtype(const char *dtype, uint64_t seed) {
    const char *first = arena_printf(ARENA, "%s dtype=%s", SIZES[0], dtype);
    Source *source = rig_source("sm_90a", L2_COLD, WORDS(first));
    Shape form = rig_shape(first);
    const Entrant *entrants =
        rig_compile(&source->device, draw_candidates(&source->device, &form, seed), CANDIDATES);
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        Shape shape = rig_shape(arena_printf(ARENA, "%s dtype=%s", SIZES[i], dtype));
        for (size_t j = 0; j < CANDIDATES; j++) {
            Verdict verdict;
            assert_ok(plan_admits(&entrants[j].program.plan, &GEMM, &shape, &source->device, NULL,
                                  ERROR));
            assert_ok(source->audit(source, STAGE_AUDIT, &shape, &entrants[j], &verdict, ERROR));
            if (verdict.outcome != OUTCOME_OK)
                fail_msg("%s on %s: %s: %s", candidate_params_text(ARENA, entrants[j].candidate),
                         SIZES[i], outcome_label(verdict.outcome), verdict.detail);
        }
    }
}

static void bf16_candidates_are_right_on_ragged_shapes(void **state) {
    (void)state;
    check_dtype("bf16", 1);
}

static void f16_candidates_are_right_on_ragged_shapes(void **state) {
    (void)state;
    check_dtype("f16", 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(bf16_candidates_are_right_on_ragged_shapes),
        GPU_TEST(f16_candidates_are_right_on_ragged_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
