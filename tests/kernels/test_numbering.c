// A plan in numbered form resolves exactly as the plan does.
#include "kernels/attention/attention.h"
#include "kernels/candidate/numbering.h"
#include "kernels/experts/experts.h"
#include "kernels/gemm/gemm.h"
#include "kernels/runtime/resolve.h"
#include "kernels/shape.h"
#include "tests/support/manifest.h"
#include "tests/support/support.h"

#include <string.h>

// `call` was resolved over other bytes.
static void assert_nothing_is_left_over(const Plan *plan, const Shape *shape, const tc_facts *facts,
                                        const tc_call *call) {
    tc_call clean = {0};
    assert_null(tc_plan_resolve(plan->words, plan->count, shape->field, facts, &clean));
    assert_int_equal(call->workspace_bytes, clean.workspace_bytes);
    assert_int_equal(call->dependent, clean.dependent);
    assert_memory_equal(call->align, clean.align, sizeof clean.align);
    assert_int_equal(call->buffer_count, clean.buffer_count);
    assert_int_equal(call->fill_count, clean.fill_count);
    assert_int_equal(call->map_count, clean.map_count);
    assert_int_equal(call->launch_count, clean.launch_count);
    for (size_t i = 0; i < clean.map_count; i++)
        assert_memory_equal(&call->maps[i], &clean.maps[i], offsetof(tc_map, encoded));
    for (size_t i = 0; i < clean.launch_count; i++) {
        const tc_launch *launch = &clean.launches[i];
        assert_memory_equal(&call->launches[i], launch, offsetof(tc_launch, carveout));
        assert_int_equal(call->launches[i].carveout, launch->carveout);
        assert_int_equal(call->launches[i].argument_count, launch->argument_count);
        assert_memory_equal(call->launches[i].arguments, launch->arguments,
                            launch->argument_count * sizeof *launch->arguments);
    }
}

// Returns whether the shape is admitted.
static bool assert_alike(const Plan *plan, const Plan *numbered, const Shape *shape, int64_t sms) {
    tc_facts facts = {sms, 227 << 10};
    tc_call calls[2];
    memset(calls, 0xa5, sizeof calls);
    const char *first = tc_plan_resolve(plan->words, plan->count, shape->field, &facts, &calls[0]);
    const char *second =
        tc_plan_resolve(numbered->words, numbered->count, shape->field, &facts, &calls[1]);
    assert_true(text_same(first, second));
    assert_memory_equal(&calls[0], &calls[1], sizeof calls[0]);
    if (!first)
        assert_nothing_is_left_over(plan, shape, &facts, &calls[0]);
    return first == NULL;
}

static Shape with_random_sizes(Random *random, const Operation *op, Shape shape) {
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].varies)
            shape.field[i] =
                1 + (int64_t)random_below(random, (size_t)1 << random_below(random, 34));
    }
    return shape;
}

static void check_builtins(const Operation *op, const char *example) {
    Random random = {1};
    Shape shape;
    Device device;
    Kernels kernels = {0};
    assert_ok(device_typical("sm_90a", &device, ERROR));
    assert_ok(shape_parse(op, example, &shape, ERROR));
    assert_ok(kernel_resolve(ARENA, op, "builtin", ".", &kernels, ERROR));
    for (size_t i = 0; i < kernels.count; i++) {
        const Kernel *kernel = kernels.items[i];
        size_t admitted = 0;
        if (!kernel_takes(kernel, &device, &shape, NULL))
            continue;
        for (int round = 0; round < 100; round++) {
            Candidate candidate = candidate_default(kernel, &shape);
            for (int changes = 0; changes < 3; changes++) {
                size_t index = random_below(&random, kernel->param_count);
                const Param *param = &kernel->params[index];
                candidate.params[index] = param->values[random_below(&random, param->count)];
            }
            Plan plan;
            if (!plan_make(ARENA, &candidate, &plan, ERROR))
                continue;
            Plan numbered = plan_number(ARENA, &plan);
            assert_int_equal(numbered.words[0], TC_STEP_NUMBERED);
            for (int call = 0; call < 20; call++) {
                Shape other = with_random_sizes(&random, op, shape);
                admitted += assert_alike(&plan, &numbered, &other, 132);
            }
        }
        assert_in_range(admitted, 20, 1990);
    }
}

static void every_builtin_resolves_alike(void **state) {
    (void)state;
    check_builtins(&GEMM, "m=16 n=4096 k=4096 dtype=bf16");
    check_builtins(&GEMM, "m=16 n=4096 k=4096 dtype=e4m3_block_t");
    check_builtins(&GEMM, "m=16 n=4096 k=4096 dtype=f16 epilogue=swiglu");
    check_builtins(&EXPERTS, "tokens=9 picks=2 experts=8 inner=512 hidden=512 dtype=e4m3_block");
    check_builtins(&ATTENTION, "q_len=1 kv_len=4096 heads=32 kv_heads=8 head_dim=128 dtype=bf16");
}

static void random_expressions_resolve_alike_and_too_many_stay_as_they_are(void **state) {
    (void)state;
    Random random = {2};
    Shape shape = must_parse_gemm("m=1 n=1 k=1 dtype=f32");
    size_t kept = 0;
    size_t admitted = 0;
    for (int round = 0; round < 200; round++) {
        Text args = {.arena = ARENA};
        for (int i = round % 10 == 0 ? 24 : 2; i > 0; i--)
            text_printf(&args, ", {i64: \"m > %d ? %s : m\"}", 10 + i, random_expr(&random, 4));
        const Kernel *kernel =
            must_read_manifest(arena_printf(ARENA,
                                            "params: {P: [2], Q: [-1], R: [62]}\nentry: k\n"
                                            "launch: {grid: 1, block: 1, args: [D%s]}\n",
                                            args.data));
        Plan plan = must_plan_default(kernel, &shape);
        Plan numbered = plan_number(ARENA, &plan);
        kept += numbered.words == plan.words;
        for (int call = 0; call < 20; call++) {
            Shape other = with_random_sizes(&random, &GEMM, shape);
            admitted += assert_alike(&plan, &numbered, &other, (int64_t)random_below(&random, 4));
        }
    }
    assert_in_range(kept, 1, 20);
    assert_in_range(admitted, 1000, 3900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_builtin_resolves_alike),
        TEST(random_expressions_resolve_alike_and_too_many_stay_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
