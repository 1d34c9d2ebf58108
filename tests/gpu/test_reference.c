// The reference GEMM against a loop on the CPU.
#include "kernels/gemm/gemm.h"
#include "tests/support/local_gpu.h"
#include "tests/support/rig.h"

#include <math.h>

static const char *const SHAPES[] = {
    "m=67 n=130 k=45 dtype=bf16",
    "m=65 n=3 k=300 batch=3 dtype=f16 layout=nn epilogue=bias",
    "m=1 n=70 k=17 batch=2 dtype=f32 layout=tn epilogue=bias_relu",
    "m=129 n=66 k=33 dtype=e4m3 layout=tt epilogue=bias_gelu",
    "m=33 n=70 k=45 dtype=bf16_f32 epilogue=bias",
    "m=5 n=65 k=40 batch=2 dtype=f16_f32 layout=nn epilogue=bias_relu",
    "m=9 n=66 k=33 dtype=e4m3 layout=nn",
    "m=9 n=130 k=260 dtype=e4m3_block epilogue=bias",
    "m=70 n=70 k=130 dtype=e4m3_block_t epilogue=swiglu",
    "m=9 n=66 k=33 dtype=e4m3_channel epilogue=swiglu",
    "m=9 n=66 k=33 dtype=e4m3 epilogue=swiglu",
    "m=66 n=9 k=33 dtype=f16 epilogue=swiglu",
};

static double scale_of(const Shape *shape, double *const *operands, int64_t row, int64_t column,
                       int64_t step) {
    const double *a = operands[GEMM_SCALE_A];
    const double *b = operands[GEMM_SCALE_B];
    int64_t steps = (shape->field[GEMM_K] + 127) / 128;
    switch (shape->field[GEMM_DTYPE]) {
    case DTYPE_E4M3:
        return a[0] * b[0];
    case SCALED_BLOCK:
        return a[row * steps + step] * b[column / 128 * steps + step];
    case SCALED_BLOCK_T:
        return a[step * ((shape->field[GEMM_M] + 3) & ~3) + row] * b[column / 128 * steps + step];
    case SCALED_CHANNEL:
        return a[row] * b[column];
    default:
        return 1;
    }
}

// `column` may be that of the element's second half of B.
static double expected_sum(const Shape *shape, double *const *operands, int64_t index,
                           int64_t column) {
    int64_t m = shape->field[GEMM_M];
    int64_t n = shape->field[GEMM_N];
    int64_t k = shape->field[GEMM_K];
    const char *layout = GEMM.fields[GEMM_LAYOUT].choices[shape->field[GEMM_LAYOUT]].name;
    int64_t row = index / n % m;
    const double *a = operands[GEMM_A] + index / (m * n) * m * k;
    const double *b = operands[GEMM_B] + index / (m * n) * n * k;
    double sum = 0;
    for (int64_t i = 0; i < k; i++)
        sum += a[layout[0] == 'n' ? row * k + i : i * m + row] *
               b[layout[1] == 'n' ? i * n + column : column * k + i] *
               scale_of(shape, operands, row, column, i / 128);
    return sum;
}

static double expected_element(const Shape *shape, double *const *operands, int64_t index) {
    int64_t n = shape->field[GEMM_N];
    int64_t column = index % n;
    int64_t epilogue = shape->field[GEMM_EPILOGUE];
    double sum = expected_sum(shape, operands, index, column);
    if (epilogue == EPILOGUE_SWIGLU)
        return sum / (1 + exp(-sum)) * expected_sum(shape, operands, index, n + column);
    if (epilogue != EPILOGUE_NONE)
        sum += operands[GEMM_BIAS][column];
    if (epilogue == EPILOGUE_BIAS_GELU)
        return sum / 2 * (1 + tanh(sqrt(2 / M_PI) * (sum + 0.044715 * pow(sum, 3))));
    return epilogue == EPILOGUE_BIAS_RELU ? fmax(sum, 0) : sum;
}

static void check_dataset(const Fixture *fixture, DataKind kind) {
    const Shape *shape = &fixture->problem.shape;
    double *operands[MAX_OPERANDS] = {0};
    local_gpu_download(fixture, kind, operands);
    for (int64_t i = 0; i < GEMM.extent(shape, GEMM_D).elements; i++) {
        double expected = expected_element(shape, operands, i);
        assert_true(fabs(operands[GEMM_D][i] - expected) <= 0x1p-23 * fabs(expected) + 1e-12);
    }

    // The data is what the tolerances assume.
    if (shape->field[GEMM_DTYPE] == DTYPE_E4M3)
        assert_true(operands[GEMM_SCALE_A][0] * operands[GEMM_SCALE_B][0] == 0.5);
    int64_t count = GEMM.extent(shape, GEMM_B).elements;
    double unit = GEMM.filling(shape, GEMM_B, kind).scale;
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = operands[GEMM_B][i] / unit;
        assert_true(kind == DATA_NORMAL || value == 0 || fabs(value) == 1);
        squares += value * value;
    }
    assert_true(fabs(squares / (double)count - (kind == DATA_NORMAL ? 1 : 2.0 / 3)) < 0.15);
}

static void the_reference_agrees_with_the_cpu(void **state) {
    (void)state;
    Workload workload = {&GEMM};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        PUSH(ARENA, &workload.shapes, (WeightedShape){rig_shape(SHAPES[i]), 1});
    WorkerCode worker_code = local_gpu_open(&workload);
    // With fewer rows, the reference may be copied from the one before.
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        Shape shape = workload.shapes.items[i].shape;
        for (; shape.field[GEMM_M] > 0; shape.field[GEMM_M] /= 8) {
            const Fixture *fixture = local_gpu_fixture(&worker_code, &shape, i);
            for (DataKind kind = 0; kind < DATA_COUNT; kind++)
                check_dataset(fixture, kind);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(the_reference_agrees_with_the_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
