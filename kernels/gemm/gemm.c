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
    [EPILOGUE_SWIGLU] = {"swiglu", "silu_and_mul"},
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
    [GEMM_B] = {"B", "b", "[batch, n, k]; [batch, k, n] in layouts nn and tn; [2 n, k] with swiglu",
                false},
    [GEMM_D] = {"D", "d", "[batch, m, n], the result", true},
    [GEMM_BIAS] = {"bias", "bias", "[n], in the result's type; only with a bias epilogue", false},
    [GEMM_SCALE_A] = {"scale_a", "scale_a",
                      "f32, as many as dtype says; with plain e4m3 one, or NULL for 1",
                      .optional = true, .align = sizeof(float)},
    [GEMM_SCALE_B] = {"scale_b", "scale_b", "the same, for b", .optional = true,
                      .align = sizeof(float)},
};

static bool is_gated(const Shape *shape) {
    return shape->field[GEMM_EPILOGUE] == EPILOGUE_SWIGLU;
}

bool gemm_is_fused(const Shape *shape) {
    return is_gated(shape) || dtype_has_fine_scales(shape->field[GEMM_DTYPE]);
}

static int64_t rows_of_b(const Shape *shape) {
    return shape->field[GEMM_N] * (is_gated(shape) ? 2 : 1);
}

static bool validate(const Shape *shape, Error *error) {
    const int64_t *size = shape->field;
    double m = (double)size[GEMM_M];
    double n = (double)size[GEMM_N];
    double k = (double)size[GEMM_K];
    double elements = (double)size[GEMM_BATCH] * fmax(m * n, fmax(m * k, n * k));
    if (elements > 0x1p48)
        return FAIL(error, STATUS_BAD_INPUT,
                    "an operand would have %.3g elements; the limit is 2^48", elements);
    if (gemm_is_fused(shape) && (size[GEMM_LAYOUT] != LAYOUT_NT || size[GEMM_BATCH] > 1))
        return FAIL(error, STATUS_BAD_INPUT, "%s needs layout nt and a batch of 1",
                    is_gated(shape) ? "swiglu" : DTYPE_CHOICES[size[GEMM_DTYPE]].name);
    return !is_gated(shape) || dtype_result(size[GEMM_DTYPE]) != DTYPE_F32 ||
           FAIL(error, STATUS_BAD_INPUT, "swiglu needs a result of 16 bits, which %s has not",
                DTYPE_CHOICES[size[GEMM_DTYPE]].name);
}

static int64_t count_scales(const Shape *shape, size_t operand) {
    int64_t m = shape->field[GEMM_M];
    int64_t depth = dtype_scale_blocks(shape->field[GEMM_K]);
    int64_t of_weights = dtype_scale_blocks(rows_of_b(shape)) * depth;
    switch (shape->field[GEMM_DTYPE]) {
    case SCALED_BLOCK:
        return operand == GEMM_SCALE_A ? m * depth : of_weights;
    case SCALED_BLOCK_T:
        return operand == GEMM_SCALE_A ? (m + 3) / 4 * 4 * (depth - 1) + m : of_weights;
    case SCALED_CHANNEL:
        return operand == GEMM_SCALE_A ? m : rows_of_b(shape);
    default:
        return shape->field[GEMM_DTYPE] == DTYPE_E4M3;
    }
}

static Extent extent(const Shape *shape, size_t operand) {
    const int64_t *size = shape->field;
    Dtype input = dtype_input(size[GEMM_DTYPE]);
    Dtype result = dtype_result(size[GEMM_DTYPE]);
    bool fine = dtype_has_fine_scales(size[GEMM_DTYPE]);
    switch (operand) {
    case GEMM_A:
        return (Extent){input, size[GEMM_BATCH] * size[GEMM_M] * size[GEMM_K]};
    case GEMM_B:
        return (Extent){input, size[GEMM_BATCH] * rows_of_b(shape) * size[GEMM_K]};
    case GEMM_D:
        return (Extent){result, size[GEMM_BATCH] * size[GEMM_M] * size[GEMM_N]};
    case GEMM_BIAS:
        return (Extent){result, size[GEMM_EPILOGUE] && !is_gated(shape) ? size[GEMM_N] : 0};
    default:
        return (Extent){DTYPE_F32, count_scales(shape, operand), .pool = fine, .needed = fine};
    }
}

static double flops(const Shape *shape) {
    return 2 * (double)shape->field[GEMM_M] * (double)extent(shape, GEMM_B).elements;
}

// The size of the elements of A and B. SwiGLU gets sums near 1, where it is not yet a straight
// line, and where its product fits f16.
static double unit(const Shape *shape) {
    return is_gated(shape) ? exp2(-ceil(log2((double)shape->field[GEMM_K]) / 4)) : 1;
}

// Of a sum, without scales. Those of checked data are at most 1, so the bounds hold with them too.
static double deviation(const Shape *shape) {
    return sqrt((double)shape->field[GEMM_K]) * unit(shape) * unit(shape);
}

static double magnitude(const Shape *shape) {
    return is_gated(shape) ? deviation(shape) * deviation(shape) : deviation(shape);
}

// GELU is x (1 + tanh) / 2, and admits the fast tanh, whose error is 2^-11. That is a share of x,
// not of the result, which is near 0 for the most negative x: eight standard deviations out. SwiGLU
// is much the same, times a second sum. Both are then about four out.
static Tolerance activation_error(const Shape *shape, DataKind data) {
    double own = (data == DATA_SHARP ? 2.0 / 3 : 1) * deviation(shape);
    if (is_gated(shape))
        return (Tolerance){0x1p-9, 0x1p-12 * 4 * 4 * own * own};
    if (shape->field[GEMM_EPILOGUE] == EPILOGUE_BIAS_GELU)
        return (Tolerance){0x1p-9, 0x1p-12 * 8 * (own + 3)};
    return (Tolerance){0, 0};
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
    if (dtype_input(shape->field[GEMM_DTYPE]) == DTYPE_E4M3)
        lost += 0x1p-8;
    if (is_gated(shape)) // each sum's error is multiplied by the other sum
        lost *= 8;
    return (Tolerance){2 * rounding + activation.relative,
                       lost * magnitude(shape) + activation.absolute};
}

// Powers of two keep exact data exact.
static Filling filling(const Shape *shape, size_t operand, DataKind data) {
    bool ternary = data == DATA_SHARP;
    if (!OPERANDS[operand].optional)
        return (Filling){.scale = unit(shape), .ternary = ternary};
    if (dtype_has_fine_scales(shape->field[GEMM_DTYPE]))
        return (Filling){.scale = 0.5, .ternary = ternary, .spread = 1};
    // Neither alone, nor either's square, is their product.
    return (Filling){.scale = operand == GEMM_SCALE_A ? 4 : 0.125, .fixed = true};
}

static size_t ragged(const Shape *shape, Shape relatives[MAX_RAGGED]) {
    // Ever coarser raggedness, so that a kernel which needs multiples of 8, 64 or 256 still gets
    // some, and each size is also ragged alone.
    static const int64_t SIZES[][3] = {
        {1, 1, 1},       {131, 257, 67},  {17, 8, 8},      {333, 1000, 520}, {333, 512, 768},
        {512, 264, 512}, {256, 256, 200}, {768, 256, 256}, {203, 1040, 400},
    };
    bool batches = !gemm_is_fused(shape);
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        relatives[i] = *shape;
        relatives[i].field[GEMM_M] = SIZES[i][0];
        relatives[i].field[GEMM_N] = SIZES[i][1];
        relatives[i].field[GEMM_K] = SIZES[i][2];
        relatives[i].field[GEMM_BATCH] = batches && (i == 2 || i == 7) ? 3 : 1;
    }
    return COUNT_OF(SIZES) - batches; // the last is for blocks of scales
}

// Fewer rows of one product, where the rows of A lie one after another.
static bool is_prefix(const Shape *shape, const Shape *whole) {
    const int64_t *size = shape->field;
    Shape grown = *shape;
    grown.field[GEMM_M] = whole->field[GEMM_M];
    return size[GEMM_M] <= whole->field[GEMM_M] && shape_compare(&grown, whole) == 0 &&
           size[GEMM_BATCH] == 1 && size[GEMM_DTYPE] != SCALED_BLOCK_T &&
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
