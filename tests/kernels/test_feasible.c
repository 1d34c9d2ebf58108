// Between them, the built-in kernels run every shape, and finding out which one does is quick.
#include "base/random.h"
#include "kernels/attention/attention.h"
#include "kernels/candidate/feasible.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "search/prepare/kernel_space.h"
#include "tests/support/support.h"

// A power of two, its neighbour, or a number below it as it is or times 8 or 16. Some are huge.
static int64_t awkward_size(Random *random) {
    size_t bits = random_below(random, 8) ? 13 : 41;
    int64_t round = INT64_C(1) << random_below(random, bits);
    int64_t any = 1 + (int64_t)random_below(random, (size_t)round);
    int64_t sizes[] = {round, round + 1, 2 * round - 1, any, 8 * any, 16 * any};
    return sizes[random_below(random, COUNT_OF(sizes))];
}

static Shape random_shape(Random *random, const Operation *op) {
    Shape shape = {0};
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        bool left_out = !field->required && random_below(random, 2);
        if (field->choices)
            shape.field[i] = (int64_t)random_below(random, field->choice_count);
        else
            shape.field[i] = left_out ? 1 : awkward_size(random);
    }
    return shape;
}

static bool is_valid(const Operation *op, const Shape *shape) {
    Error invalid = {0};
    bool valid = op->validate(shape, &invalid);
    error_clear(&invalid);
    return valid;
}

// With no more steps than there are kernels, and so without a walk through any space.
static void assert_has_builtin(const Kernels *kernels, const Device *device, const Shape *shape) {
    Candidate found;
    size_t steps = 0;
    if (!kernel_space_find(kernels, device, shape, &found, &steps) || steps > kernels->count ||
        !feasible_runs(&found, device, shape))
        fail_msg("%s on %s, after %zu steps", shape_describe(ARENA, kernels->items[0]->op, shape),
                 device->arch, steps);
    for (size_t i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        Candidate own = feasible_default(kernel, device, shape);
        if (kernel_takes(kernel, device, shape, NULL) && !candidate_allowed(&own, device) &&
            !feasible_ruled_out(kernel, device, shape))
            fail_msg("%s has no default for %s on %s", kernel->name,
                     shape_describe(ARENA, kernel->op, shape), device->arch);
    }
}

// Some are partitions of the GPU.
static Device random_device(Random *random) {
    static const char *const ARCHES[] = {"sm_80",   "sm_86",   "sm_87",   "sm_89",  "sm_90a",
                                         "sm_90a",  "sm_90a",  "sm_90a",  "sm_90a", "sm_100a",
                                         "sm_103a", "sm_110a", "sm_120a", "sm_121a"};
    Device device;
    assert_ok(device_typical(ARCHES[random_below(random, COUNT_OF(ARCHES))], &device, ERROR));
    if (random_below(random, 4) == 0)
        device.sms = device_usual_grant(&device, 1 + (int64_t)random_below(random, 64));
    return device;
}

// No built-in is for an f32 result from 16-bit inputs, or for fine scales or SwiGLU with operands
// of more than 128 GiB.
static void every_gemm_has_a_builtin_that_is_found_at_once(void **state) {
    (void)state;
    static const int64_t TYPES[] = {DTYPE_BF16,   DTYPE_F16,      DTYPE_F32,     DTYPE_E4M3,
                                    SCALED_BLOCK, SCALED_BLOCK_T, SCALED_CHANNEL};
    Kernels kernels = {0};
    assert_ok(kernel_resolve(ARENA, &GEMM, "builtin", ".", &kernels, ERROR));
    Random random = {2};
    for (size_t checked = 0; checked < 3000;) {
        Device device = random_device(&random);
        Shape shape = random_shape(&random, &GEMM);
        shape.field[GEMM_DTYPE] = TYPES[random_below(&random, COUNT_OF(TYPES))];
        if (!is_valid(&GEMM, &shape) ||
            (gemm_is_fused(&shape) && shape_memory(&GEMM, &shape) > 0x1p37))
            continue;
        assert_has_builtin(&kernels, &device, &shape);
        checked++;
    }
}

// Of the types and head sizes that the built-ins are for, and with fewer than 2^29 queries and
// keys.
static void every_attention_has_a_builtin_that_is_found_at_once(void **state) {
    (void)state;
    Kernels kernels = {0};
    assert_ok(kernel_resolve(ARENA, &ATTENTION, "builtin", ".", &kernels, ERROR));
    Random random = {3};
    for (size_t checked = 0; checked < 2000;) {
        Device device = random_device(&random);
        Shape shape = random_shape(&random, &ATTENTION);
        int64_t *size = shape.field;
        size[ATTENTION_DTYPE] = random_below(&random, 2) ? DTYPE_BF16 : DTYPE_F16;
        size[ATTENTION_HEAD_DIM] = 64 << random_below(&random, 3);
        size[ATTENTION_HEADS] = size[ATTENTION_KV_HEADS] * (1 + (int64_t)random_below(&random, 16));
        double queries = (double)size[ATTENTION_BATCH] * (double)size[ATTENTION_Q_LEN] *
                         (double)size[ATTENTION_HEADS];
        if (queries > 0x1p29 || size[ATTENTION_KV_LEN] > 1 << 29 || !is_valid(&ATTENTION, &shape))
            continue;
        assert_has_builtin(&kernels, &device, &shape);
        checked++;
    }
}

static void a_space_that_one_condition_empties_is_not_walked(void **state) {
    (void)state;
    static const char *const SHAPES[] = {"m=1 n=256 k=1463 dtype=f16", "m=256 n=5 k=64 dtype=f16",
                                         "m=256 n=256 k=256 dtype=e4m3 layout=nn"};
    Kernels kernels = {0};
    Device device;
    assert_ok(kernel_resolve(ARENA, &GEMM, "gemm_split_sm90", ".", &kernels, ERROR));
    assert_ok(device_typical("sm_90a", &device, ERROR));
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        Shape shape;
        Candidate found;
        size_t steps = 0;
        assert_ok(shape_parse(&GEMM, SHAPES[i], &shape, ERROR));
        assert_false(kernel_space_find(&kernels, &device, &shape, &found, &steps));
        assert_int_equal(steps, 1);
    }
}

static void lint_takes_shapes_that_a_builtins_written_default_does_not(void **state) {
    (void)state;
    write_text("objective.yaml", "op: gemm\ndtype: bf16\nshapes:\n"
                                 "  - {m: [8, 16, 32], n: 2048, k: 1024, layout: tn}\n"
                                 "  - {m: 64, n: 64, k: 64, dtype: e4m3, layout: tt}\n");
    Run run = assert_exit(TUNECTL("lint", "objective.yaml"), 0);
    assert_string_equal(run.err, "");
    assert_contains(run.out, "SWAP=1 BM=128 BN=64 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_gemm_has_a_builtin_that_is_found_at_once),
        TEST(every_attention_has_a_builtin_that_is_found_at_once),
        TEST(a_space_that_one_condition_empties_is_not_walked),
        TEST(lint_takes_shapes_that_a_builtins_written_default_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
