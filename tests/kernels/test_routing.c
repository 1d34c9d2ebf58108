// The fields of the operations with experts, and the routings that their kernels are given.
#include "base/random.h"
#include "kernels/experts/experts.h"
#include "kernels/gemm/gemm.h"
#include "kernels/grouped_gemm/grouped_gemm.h"
#include "kernels/shape.h"
#include "tests/support/support.h"

#include <math.h>

static Shape layer(const char *fields) {
    Shape shape;
    const char *text = arena_printf(ARENA, "hidden=256 inner=144 dtype=e4m3_block %s", fields);
    assert_ok(shape_parse(&EXPERTS, text, &shape, ERROR));
    return shape;
}

static void assert_refused(const Operation *op, const char *text, const char *part) {
    Shape shape;
    assert_fails(shape_parse(op, text, &shape, ERROR), STATUS_BAD_INPUT, part);
}

static void fields_that_do_not_fit_are_refused_with_the_cause(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"tokens=1 picks=9 experts=8 dtype=f16", "picks (9) is more than there are experts"},
        {"tokens=1 picks=1 experts=1025 dtype=f16", "experts is past the limit of 1024"},
        {"tokens=9000000 picks=2 experts=8 dtype=f16", "tokens x picks is past the limit"},
        {"tokens=1 picks=1 experts=8 dtype=f16 router_experts=4", "at least experts (8)"},
        {"tokens=1 picks=1 experts=8 dtype=e4m3", "bf16, f16 or e4m3_block, not e4m3"},
        {"tokens=1 picks=1 experts=8 dtype=e4m3_block_t", "e4m3_block, not e4m3_block_t"},
        {"tokens=1 picks=1 experts=8 dtype=f16 skew=-1", "must be 0 or more"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_refused(&GROUPED_GEMM, arena_printf(ARENA, "n=8 k=8 %s", CASES[i][0]), CASES[i][1]);
        assert_refused(&EXPERTS, arena_printf(ARENA, "inner=8 hidden=8 %s", CASES[i][0]),
                       CASES[i][1]);
    }
    assert_refused(&GEMM, "m=1 n=8 k=8 dtype=e4m3_block layout=nn", "e4m3_block needs layout nt");
    assert_refused(&GEMM, "m=1 n=8 k=8 dtype=f16 epilogue=swiglu batch=2", "a batch of 1");
    assert_refused(&GEMM, "m=1 n=8 k=8 dtype=f32 epilogue=swiglu", "a result of 16 bits");
}

static void scales_cover_the_last_partial_blocks(void **state) {
    (void)state;
    Shape shape = layer("tokens=5 picks=2 experts=7");
    assert_int_equal(EXPERTS.extent(&shape, EXPERTS_W1_SCALE).elements, 7 * 3 * 2);
    assert_int_equal(EXPERTS.extent(&shape, EXPERTS_W2_SCALE).elements, 7 * 2 * 2);
    static const struct {
        const char *dtype;
        int of_a, of_b;
    } CASES[] = {{"e4m3", 1, 1},
                 {"e4m3_block", 5 * 3, 2 * 3},
                 {"e4m3_block_t", 8 + 8 + 5, 2 * 3},
                 {"e4m3_channel", 5, 130}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *text = arena_printf(ARENA, "m=5 n=130 k=272 dtype=%s", CASES[i].dtype);
        assert_ok(shape_parse(&GEMM, text, &shape, ERROR));
        assert_int_equal(GEMM.extent(&shape, GEMM_SCALE_A).elements, CASES[i].of_a);
        assert_int_equal(GEMM.extent(&shape, GEMM_SCALE_B).elements, CASES[i].of_b);
    }
}

// The picks of each expert. No token may pick one twice.
static int64_t *count_picks(const Shape *shape, uint64_t seed) {
    int64_t experts = shape->field[ROUTED_EXPERTS];
    int64_t picks = shape->field[ROUTED_PICKS];
    const int32_t *ids = routing_draw(ARENA, shape, DATA_NORMAL, seed);
    int64_t *counts = NEW_ARRAY(ARENA, int64_t, (size_t)experts);
    for (int64_t slot = 0; slot < routing_slots(shape); slot++) {
        assert_in_range(ids[slot] + 1, 0, experts);
        if (ids[slot] < 0)
            continue;
        counts[ids[slot]]++;
        for (int64_t other = slot / picks * picks; other < slot; other++)
            assert_int_not_equal(ids[other], ids[slot]);
    }
    return counts;
}

static void any_routing_has_the_expected_picks_and_busy_experts(void **state) {
    (void)state;
    Random random = {1};
    for (uint64_t seed = 0; seed < 200; seed++) {
        size_t experts = 32 + random_below(&random, 200);
        size_t tokens = 1 + random_below(&random, 300);
        size_t picks = 1 + random_below(&random, 8);
        size_t skew = random_below(&random, 9);
        Shape shape = layer(
            arena_printf(ARENA, "tokens=%zu picks=%zu experts=%zu skew=%zu router_experts=%zu",
                         tokens, picks, experts, skew, experts * (1 + seed % 2)));
        const int64_t *counts = count_picks(&shape, seed);
        double used = 0;
        double busy = 0;
        for (size_t i = 0; i < experts; i++) {
            used += (double)counts[i];
            busy += counts[i] > 0;
        }
        double expected = routing_busy_experts(&shape);
        assert_true(fabs(busy - expected) <= 3 * sqrt(expected));
        if (seed % 2 == 0)
            assert_true(used == routing_used_slots(&shape));
    }
}

static void the_busiest_expert_gets_skew_times_the_mean(void **state) {
    (void)state;
    Shape shape = layer("tokens=128000 picks=1 experts=128 skew=8");
    const int64_t *counts = count_picks(&shape, 1);
    int64_t most = 0;
    for (size_t i = 0; i < 128; i++)
        most = counts[i] > most ? counts[i] : most;
    assert_in_range(most, 7400, 8100);
}

static void idle_experts_are_not_moved(void **state) {
    (void)state;
    Shape few = layer("tokens=1 picks=8 experts=128");
    Shape all = layer("tokens=1 picks=8 experts=8");
    double ratio = (double)shape_bytes(&EXPERTS, &few) / (double)shape_bytes(&EXPERTS, &all);
    assert_true(ratio >= 1 && ratio < 1.01);
}

static void checks_include_ids_that_name_no_expert(void **state) {
    (void)state;
    Shape shape = layer("tokens=100 picks=2 experts=4");
    const int32_t *ids = routing_draw(ARENA, &shape, DATA_SHARP, 1);
    int counts[6] = {0};
    for (size_t i = 0; i < 200; i++)
        counts[ids[i] + 1]++;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        assert_true(counts[i] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(fields_that_do_not_fit_are_refused_with_the_cause),
        TEST(scales_cover_the_last_partial_blocks),
        TEST(any_routing_has_the_expected_picks_and_busy_experts),
        TEST(the_busiest_expert_gets_skew_times_the_mean),
        TEST(idle_experts_are_not_moved),
        TEST(checks_include_ids_that_name_no_expert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
