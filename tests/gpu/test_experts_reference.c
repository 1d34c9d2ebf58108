// The references of grouped_gemm and experts against loops on the CPU.
#include "kernels/experts/experts.h"
#include "kernels/grouped_gemm/grouped_gemm.h"
#include "tests/support/local_gpu.h"
#include "tests/support/rig.h"

#include <math.h>

// The matrices of all experts. `scales` is not read unless they are `scaled`.
typedef struct {
    const double *data;
    const double *scales;
    bool scaled;
    int64_t rows, k;
} Weights;

// One expert's matrix times a vector, and with `gated` SwiGLU of that.
static double *multiply(Weights weights, int64_t expert, const double *vector, bool gated) {
    double *sums = NEW_ARRAY(ARENA, double, (size_t)weights.rows);
    int64_t steps = dtype_scale_blocks(weights.k);
    for (int64_t i = 0; i < weights.rows * weights.k; i++) {
        int64_t row = i / weights.k;
        int64_t block = (expert * dtype_scale_blocks(weights.rows) + row / 128) * steps;
        double scale = weights.scaled ? weights.scales[block + i % weights.k / 128] : 1;
        sums[row] +=
            scale * weights.data[expert * weights.rows * weights.k + i] * vector[i % weights.k];
    }
    for (int64_t i = 0; gated && i < weights.rows / 2; i++)
        sums[i] *= sums[weights.rows / 2 + i] / (1 + exp(-sums[i]));
    return sums;
}

static double *expect_grouped(const Shape *shape, double *const *operands) {
    const int64_t *size = shape->field;
    int64_t n = size[ROUTED_N];
    int64_t k = size[ROUTED_K];
    bool gated = size[GROUPED_EPILOGUE] == GROUPED_SWIGLU;
    Weights weights = {operands[GROUPED_B], operands[GROUPED_SCALE_B],
                       size[ROUTED_DTYPE] == SCALED_BLOCK, gated ? 2 * n : n, k};
    double *d = NEW_ARRAY(ARENA, double, (size_t)(routing_slots(shape) * n));
    double *input = NEW_ARRAY(ARENA, double, (size_t)k);
    for (int64_t slot = 0; slot < routing_slots(shape); slot++) {
        int64_t expert = (int64_t)operands[GROUPED_TOPK_IDS][slot];
        int64_t row = size[GROUPED_A_ROWS] == ROW_FOR_PICK ? slot : slot / size[ROUTED_PICKS];
        if (expert < 0 || expert >= size[ROUTED_EXPERTS])
            continue;
        const double *scales = operands[GROUPED_SCALE_A];
        for (int64_t i = 0; i < k; i++)
            input[i] = operands[GROUPED_A][row * k + i] *
                       (weights.scaled ? scales[row * dtype_scale_blocks(k) + i / 128] : 1);
        const double *sums = multiply(weights, expert, input, gated);
        bool weighted = size[GROUPED_EPILOGUE] == GROUPED_WEIGHTED;
        for (int64_t i = 0; i < n; i++)
            d[slot * n + i] = sums[i] * (weighted ? operands[GROUPED_TOPK_WEIGHTS][slot] : 1);
    }
    return d;
}

// Each 128 values are rounded to four bits, or to e4m3's least step.
static void round_as_e4m3(double *values, int64_t count) {
    for (int64_t first = 0; first < count; first += 128) {
        double largest = 1e-10;
        for (int64_t i = first; i < first + 128 && i < count; i++)
            largest = fmax(largest, fabs(values[i]));
        for (int64_t i = first; i < first + 128 && i < count; i++) {
            double scaled = values[i] * 448 / largest;
            double step = exp2(fmax(floor(log2(fabs(scaled))), -6) - 3);
            values[i] = rint(scaled / step) * step * largest / 448;
        }
    }
}

static double *expect_layer(const Shape *shape, double *const *operands) {
    const int64_t *size = shape->field;
    int64_t hidden = size[ROUTED_K];
    bool scaled = size[ROUTED_DTYPE] == SCALED_BLOCK;
    Weights first = {operands[EXPERTS_W1], operands[EXPERTS_W1_SCALE], scaled, 2 * size[ROUTED_N],
                     hidden};
    Weights second = {operands[EXPERTS_W2], operands[EXPERTS_W2_SCALE], scaled, hidden,
                      size[ROUTED_N]};
    double *y = NEW_ARRAY(ARENA, double, (size_t)(size[ROUTED_TOKENS] * hidden));
    for (int64_t token = 0; scaled && token < size[ROUTED_TOKENS]; token++)
        round_as_e4m3(operands[EXPERTS_X] + token * hidden, hidden);
    for (int64_t slot = 0; slot < routing_slots(shape); slot++) {
        int64_t expert = (int64_t)operands[EXPERTS_TOPK_IDS][slot];
        int64_t start = slot / size[ROUTED_PICKS] * hidden;
        if (expert < 0 || expert >= size[ROUTED_EXPERTS])
            continue;
        const double *gated = multiply(first, expert, operands[EXPERTS_X] + start, true);
        const double *row = multiply(second, expert, gated, false);
        for (int64_t i = 0; i < hidden; i++)
            y[start + i] += operands[EXPERTS_TOPK_WEIGHTS][slot] * row[i];
    }
    return y;
}

static void check(const Device *device, const Operation *op,
                  double *(*expect)(const Shape *, double *const *), const char *const *shapes) {
    Workload workload = {op};
    for (; *shapes; shapes++)
        PUSH(ARENA, &workload.shapes, (WeightedShape){rig_shape(*shapes), 1});
    WorkerCode worker_code;
    assert_ok(worker_code_build(ARENA, &workload, device, &worker_code, ERROR));
    for (size_t i = 0; i < workload.shapes.count * DATA_COUNT; i++) {
        const Shape *shape = &workload.shapes.items[i / DATA_COUNT].shape;
        double *operands[MAX_OPERANDS] = {0};
        local_gpu_download(local_gpu_fixture(&worker_code, shape, 1), i % DATA_COUNT, operands);
        const double *expected = expect(shape, operands);
        const double *result = operands[operation_output(op)];
        double largest = 0;
        for (int64_t j = 0; j < op->extent(shape, operation_output(op)).elements; j++) {
            assert_true(fabs(result[j] - expected[j]) <= 0x1p-17 * op->magnitude(shape));
            largest = fmax(largest, fabs(expected[j]));
        }
        assert_true(largest > op->magnitude(shape) / 16 && largest < op->magnitude(shape) * 32);
    }
}

static void the_references_agree_with_the_cpu(void **state) {
    (void)state;
    Device device = rig_require(NULL);
    local_gpu_open(&(Workload){&EXPERTS});
    check(&device, &GROUPED_GEMM, expect_grouped,
          WORDS("tokens=9 picks=3 experts=40 n=300 k=45 dtype=bf16",
                "tokens=9 picks=2 experts=3 n=70 k=130 dtype=e4m3_block epilogue=swiglu",
                "tokens=9 picks=2 experts=3 n=7 k=13 dtype=f16 epilogue=weighted a_rows=per_pick"));
    check(&device, &EXPERTS, expect_layer,
          WORDS("tokens=5 picks=3 experts=9 inner=2100 hidden=45 dtype=f16",
                "tokens=9 picks=2 experts=3 inner=140 hidden=260 dtype=e4m3_block"));
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(the_references_agree_with_the_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
