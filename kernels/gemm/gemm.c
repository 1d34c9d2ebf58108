#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"

#include <math.h>

static const Choice LAYOUTS[] = {
    [LAYOUT_NT] = {"nt", NULL},
    [LAYOUT_NN] = {"nn", NULL},
    [LAYOUT_TN] = {"tn", NULL},
    [LAYOUT_TT] = {"tt", NULL},
};

static const Choice EPILOGUES[] = {
    [EPILOGUE_NONE] = {"none", NULL},
    [EPILOGUE_BIAS] = {"bias", NULL},
    [EPILOGUE_BIAS_RELU] = {"bias_relu", "bias+relu bias-relu"},
    [EPILOGUE_BIAS_GELU] = {"bias_gelu", "bias+gelu bias-gelu"},
};

static const Field FIELDS[] = {
    [GEMM_M] = {"m", .required = true, .varies = true},
    [GEMM_N] = {"n", .required = true},
    [GEMM_K] = {"k", .required = true},
    [GEMM_BATCH] = {"batch", .fallback = 1},
    [GEMM_DTYPE] = {"dtype", DTYPE_CHOICES, DTYPE_CHOICE_COUNT, .required = true},
    [GEMM_LAYOUT] = {"layout", LAYOUTS, COUNT_OF(LAYOUTS), .fallback = LAYOUT_NT},
    [GEMM_EPILOGUE] = {"epilogue", EPILOGUES, COUNT_OF(EPILOGUES), .fallback = EPILOGUE_NONE},
};

static const Operand OPERANDS[] = {
    [GEMM_A] = {"A", "a", "[batch, m, k]; [batch, k, m] in layouts tn and tt", false},
    [GEMM_B] = {"B", "b", "[batch, n, k]; [batch, k, n] in layouts nn and tn", false},
    [GEMM_D] = {"D", "d", "[batch, m, n], the result", true},
    [GEMM_BIAS] = {"bias", "bias", "[n], in the result's type; only with an epilogue", false},
    [GEMM_SCALE_A] = {"scale_a", "scale_a", "one f32, or NULL for 1; only with e4m3",
                      .optional = true, .align = sizeof(float)},
    [GEMM_SCALE_B] = {"scale_b", "scale_b", "the same, for b", .optional = true,
                      .align = sizeof(float)},
};

static bool validate(const Shape *shape, Error *error) {
    double m = (double)shape->field[GEMM_M];
    double n = (double)shape->field[GEMM_N];
    double k = (double)shape->field[GEMM_K];
    double elements = (double)shape->field[GEMM_BATCH] * fmax(m * n, fmax(m * k, n * k));
    if (elements > 0x1p48)
        return FAIL(error, STATUS_BAD_INPUT,
                    "an operand would have %.3g elements; the limit is 2^48", elements);
    return true;
}

static Extent extent(const Shape *shape, size_t operand) {
    const int64_t *size = shape->field;
    Dtype input = dtype_input(size[GEMM_DTYPE]);
    Dtype result = dtype_result(size[GEMM_DTYPE]);
    switch (operand) {
    case GEMM_A:
        return (Extent){input, size[GEMM_BATCH] * size[GEMM_M] * size[GEMM_K]};
    case GEMM_B:
        return (Extent){input, size[GEMM_BATCH] * size[GEMM_N] * size[GEMM_K]};
    case GEMM_D:
        return (Extent){result, size[GEMM_BATCH] * size[GEMM_M] * size[GEMM_N]};
    case GEMM_BIAS:
        return (Extent){result, size[GEMM_EPILOGUE] ? size[GEMM_N] : 0};
    default:
        return (Extent){DTYPE_F32, input == DTYPE_E4M3};
    }
}

static double flops(const Shape *shape) {
    return 2 * (double)extent(shape, GEMM_D).elements * (double)shape->field[GEMM_K];
}

// Without scales. Those of checked data make sums smaller, so the bounds hold with them too.
static double magnitude(const Shape *shape) {
    return sqrt((double)shape->field[GEMM_K]);
}

// GELU is x (1 + tanh) / 2, and admits the fast tanh, whose error is 2^-11. That is a share of x,
// not of the result, which is near 0 for the most negative x: eight standard deviations out.
static Tolerance activation_error(const Shape *shape, DataKind data) {
    if (shape->field[GEMM_EPILOGUE] != EPILOGUE_BIAS_GELU)
        return (Tolerance){0, 0};
    double deviation = (data == DATA_SHARP ? 2.0 / 3 : 1) * magnitude(shape);
    return (Tolerance){0x1p-9, 0x1p-12 * 8 * (deviation + 3)};
}

static Tolerance tolerance(const Shape *shape, DataKind data) {
    double rounding = dtype_rounding(dtype_result(shape->field[GEMM_DTYPE]));
    Tolerance activation = activation_error(shape, data);
    // Sums of -1, 0 and 1 are exact in f32, which leaves only the rounding of the result.
    if (data == DATA_SHARP)
        return (Tolerance){rounding + activation.relative, activation.absolute};
    // Tensor cores truncate, so each step can lose an ulp of the running sum and the losses add
    // up. For e4m3 they also keep only 14 bits of each short partial sum.
    double lost = 0x1p-23 * (32 + (double)shape->field[GEMM_K] / 2);
    if (shape->field[GEMM_DTYPE] == DTYPE_E4M3)
        lost += 0x1p-8;
    return (Tolerance){2 * rounding + activation.relative,
                       lost * magnitude(shape) + activation.absolute};
}

static Filling filling(size_t operand, DataKind data) {
    // Powers of two keep exact data exact. Neither alone, nor either's square, is their product.
    if (OPERANDS[operand].optional)
        return (Filling){.scale = operand == GEMM_SCALE_A ? 4 : 0.125, .fixed = true};
    return (Filling){.scale = 1, .ternary = data == DATA_SHARP};
}

static size_t ragged(const Shape *shape, Shape relatives[MAX_RAGGED]) {
    // Ever coarser raggedness, so that a kernel which needs multiples of 8, 64 or 256 still gets
    // some, and each size is also ragged alone.
    static const int64_t SIZES[][3] = {
        {1, 1, 1},       {131, 257, 67},  {17, 8, 8},      {333, 1000, 520},
        {333, 512, 768}, {512, 264, 512}, {256, 256, 200}, {768, 256, 256},
    };
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        relatives[i] = *shape;
        relatives[i].field[GEMM_M] = SIZES[i][0];
        relatives[i].field[GEMM_N] = SIZES[i][1];
        relatives[i].field[GEMM_K] = SIZES[i][2];
        relatives[i].field[GEMM_BATCH] = i == 2 || i == 7 ? 3 : 1;
    }
    return COUNT_OF(SIZES);
}

// Fewer rows of one product, where the rows of A lie one after another.
static bool is_prefix(const Shape *shape, const Shape *whole) {
    const int64_t *size = shape->field;
    Shape grown = *shape;
    grown.field[GEMM_M] = whole->field[GEMM_M];
    return size[GEMM_M] <= whole->field[GEMM_M] && shape_compare(&grown, whole) == 0 &&
           size[GEMM_BATCH] == 1 &&
           (size[GEMM_LAYOUT] == LAYOUT_NT || size[GEMM_LAYOUT] == LAYOUT_NN);
}

const Operation GEMM = {
    .name = "gemm",
    .fields = FIELDS,
    .field_count = COUNT_OF(FIELDS),
    .operands = OPERANDS,
    .operand_count = COUNT_OF(OPERANDS),
    .reference = "kernels/gemm/reference.yaml",
    .sharp_data = "exact",
    .vendor = "cuBLASLt",
    .validate = validate,
    .extent = extent,
    .flops = flops,
    .tolerance = tolerance,
    .filling = filling,
    .magnitude = magnitude,
    .ragged = ragged,
    .is_prefix = is_prefix,
};
