// The reference kernel against a loop on the CPU. This process plays the worker's part itself.
#include "gpu/fixture.h"
#include "gpu/harness.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "search/equipment.h"
#include "tests/support/rig.h"

#include <math.h>
#include <string.h>

static const char *const SHAPES[] = {
    "m=67 n=130 k=45 dtype=bf16",
    "m=65 n=3 k=300 batch=3 dtype=f16 layout=nn epilogue=bias",
    "m=1 n=70 k=17 batch=2 dtype=f32 layout=tn epilogue=bias_relu",
    "m=129 n=66 k=33 dtype=e4m3 layout=tt epilogue=bias_gelu",
};

static double small_float(unsigned bits, int exponent_bits, int fraction_bits) {
    unsigned fraction = bits & ((1U << fraction_bits) - 1);
    int exponent = (int)((bits >> fraction_bits) & ((1U << exponent_bits) - 1));
    int bias = (1 << (exponent_bits - 1)) - 1;
    double size = exponent == 0
                      ? ldexp(fraction, 1 - bias - fraction_bits)
                      : ldexp(fraction + (1U << fraction_bits), exponent - bias - fraction_bits);
    return bits >> (exponent_bits + fraction_bits) ? -size : size;
}

static double *download(CUdeviceptr address, Extent extent) {
    static const int BITS[DTYPE_COUNT][2] = {
        [DTYPE_BF16] = {8, 7}, [DTYPE_F16] = {5, 10}, [DTYPE_F32] = {8, 23}, [DTYPE_E4M3] = {4, 3}};
    size_t count = (size_t)extent.elements;
    size_t size = dtype_size(extent.dtype);
    unsigned char *raw = arena_alloc(ARENA, count, size);
    double *values = NEW_ARRAY(ARENA, double, count);
    if (count > 0)
        assert_int_equal(driver.cuMemcpyDtoHAsync(raw, address, count * size, gpu.stream), 0);
    assert_ok(driver_finish(ERROR));
    for (size_t i = 0; i < count; i++) {
        unsigned bits = 0;
        memcpy(&bits, raw + i * size, size);
        values[i] = small_float(bits, BITS[extent.dtype][0], BITS[extent.dtype][1]);
    }
    return values;
}

static double expected_element(const Shape *shape, double *const *operands, int64_t index) {
    int64_t m = shape->field[GEMM_M];
    int64_t n = shape->field[GEMM_N];
    int64_t k = shape->field[GEMM_K];
    const char *layout = GEMM.fields[GEMM_LAYOUT].choices[shape->field[GEMM_LAYOUT]].name;
    int64_t row = index / n % m;
    int64_t column = index % n;
    const double *a = operands[GEMM_A] + index / (m * n) * m * k;
    const double *b = operands[GEMM_B] + index / (m * n) * n * k;
    double sum = 0;
    for (int64_t i = 0; i < k; i++)
        sum += a[layout[0] == 'n' ? row * k + i : i * m + row] *
               b[layout[1] == 'n' ? i * n + column : column * k + i];
    int64_t epilogue = shape->field[GEMM_EPILOGUE];
    if (epilogue != EPILOGUE_NONE)
        sum += operands[GEMM_BIAS][column];
    if (epilogue == EPILOGUE_BIAS_GELU)
        return sum / 2 * (1 + tanh(sqrt(2 / M_PI) * (sum + 0.044715 * pow(sum, 3))));
    return epilogue == EPILOGUE_BIAS_RELU ? fmax(sum, 0) : sum;
}

static void check_dataset(const Shape *shape, const Dataset *data, DataKind kind) {
    double *operands[MAX_OPERANDS] = {0};
    for (size_t i = 0; i < GEMM.operand_count; i++) {
        Extent extent = GEMM.extent(shape, i);
        operands[i] = i == GEMM_D
                          ? download(data->reference.address, (Extent){DTYPE_F32, extent.elements})
                          : download(data->operands[i], extent);
    }
    for (int64_t i = 0; i < GEMM.extent(shape, GEMM_D).elements; i++) {
        double expected = expected_element(shape, operands, i);
        assert_true(fabs(operands[GEMM_D][i] - expected) <= 0x1p-23 * fabs(expected) + 1e-12);
    }

    // The data is what the tolerances assume.
    int64_t count = GEMM.extent(shape, GEMM_B).elements;
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = operands[GEMM_B][i];
        assert_true(kind == DATA_NORMAL || value == 0 || fabs(value) == 1);
        squares += value * value;
    }
    assert_true(fabs(squares / (double)count - (kind == DATA_NORMAL ? 1 : 2.0 / 3)) < 0.15);
}

static void the_reference_agrees_with_the_cpu(void **state) {
    (void)state;
    Device device = rig_require(NULL);
    Workload workload = {&GEMM};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        PUSH(ARENA, &workload.shapes, (WeightedShape){rig_shape(SHAPES[i]), 1});
    Equipment equipment;
    assert_ok(equipment_build(ARENA, &workload, &device, &equipment, ERROR));
    assert_ok(driver_open(0, ERROR) && driver_make_context(ERROR) &&
              harness_open(equipment.harness.cubin, ERROR));
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        Subject subject = {&GEMM, workload.shapes.items[i].shape, i};
        Lane reference = {.program = *equipment_reference(&equipment, &subject.shape)};
        const Fixture *fixture = NULL;
        assert_ok(fixture_get(&subject, &reference, &fixture, ERROR));
        for (DataKind kind = 0; kind < DATA_COUNT; kind++)
            check_dataset(&subject.shape, &fixture->data[kind], kind);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {GPU_TEST(the_reference_agrees_with_the_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
