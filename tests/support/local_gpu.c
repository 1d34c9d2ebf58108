#include "tests/support/local_gpu.h"

#include "gpu/device/harness.h"
#include "tests/support/rig.h"

#include <math.h>
#include <string.h>

WorkerCode local_gpu_open(const Workload *workload) {
    Device device = rig_require(NULL);
    WorkerCode worker_code;
    assert_ok(worker_code_build(ARENA, workload, &device, &worker_code, ERROR));
    assert_ok(driver_open(0, ERROR) && driver_make_context(ERROR) &&
              harness_open(worker_code.harness.cubin, ERROR));
    return worker_code;
}

const Fixture *local_gpu_fixture(const WorkerCode *worker_code, const Shape *shape, uint64_t seed) {
    Problem problem = {worker_code->op, *shape, seed};
    Runnable reference = {.program = *worker_code_reference(worker_code, shape)};
    const Fixture *fixture = NULL;
    assert_ok(fixture_get(&problem, &reference, &fixture, ERROR));
    return fixture;
}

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
        if (extent.dtype == DTYPE_I32)
            values[i] = (int32_t)bits;
        else if (bits == UINT32_MAX >> (32 - 8 * size))
            values[i] = NAN;
        else
            values[i] = small_float(bits, BITS[extent.dtype][0], BITS[extent.dtype][1]);
    }
    return values;
}

void local_gpu_download(const Fixture *fixture, DataKind kind, double *operands[MAX_OPERANDS]) {
    const Operation *op = fixture->problem.op;
    const Dataset *data = &fixture->data[kind];
    OutputLayout outputs = fixture_outputs(&fixture->problem, true);
    for (size_t i = 0; i < op->operand_count; i++) {
        Extent extent = op->extent(&fixture->problem.shape, i);
        operands[i] = op->operands[i].output
                          ? download(data->reference.address + outputs.offsets[i],
                                     (Extent){DTYPE_F32, extent.elements})
                          : download(data->operands[i], extent);
    }
}
