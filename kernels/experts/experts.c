#include "kernels/experts/experts.h"

#include "kernels/shape.h"

#include <math.h>

static const Field FIELDS[] = {ROUTED_FIELDS("inner", "hidden")};

static const Operand OPERANDS[] = {
    [EXPERTS_X] = {"X", "x", "[tokens, hidden]; in bf16 with e4m3_block"},
    [EXPERTS_W1] = {"W1", "w1", "[experts, 2 inner, hidden]: the gate's rows, and then the others"},
    [EXPERTS_W2] = {"W2", "w2", "[experts, hidden, inner]"},
    [EXPERTS_Y] = {"Y", "y", "like x, the result", true},
    [EXPERTS_TOPK_WEIGHTS] = {"topk_weights", "topk_weights", "f32 [tokens, picks]", .align = 4},
    [EXPERTS_TOPK_IDS] = TOPK_IDS_OPERAND,
    [EXPERTS_W1_SCALE] = {"w1_scale", "w1_scale", "f32, for 128 x 128 of w1; only with e4m3_block",
                          .align = 4},
    [EXPERTS_W2_SCALE] = {"w2_scale", "w2_scale", "the same, for w2", .align = 4},
};

// Scales and the router's weights lie within this power of two of 1, either way.
static const double SPREAD = 0.5;

static bool is_scaled(const Shape *shape) {
    return shape->field[ROUTED_DTYPE] == SCALED_BLOCK;
}

static bool validate(const Shape *shape, Error *error) {
    return routing_validate(&EXPERTS, shape, error);
}

static Extent extent(const Shape *shape, size_t operand) {
    const int64_t *size = shape->field;
    int64_t hidden = size[ROUTED_K];
    int64_t rows = size[ROUTED_N] * (operand == EXPERTS_W1 || operand == EXPERTS_W1_SCALE ? 2 : 1);
    int64_t scales = size[ROUTED_EXPERTS] * dtype_scale_blocks(rows) * dtype_scale_blocks(hidden);
    switch (operand) {
    case EXPERTS_W1:
    case EXPERTS_W2:
        return (Extent){dtype_input(size[ROUTED_DTYPE]), size[ROUTED_EXPERTS] * rows * hidden};
    case EXPERTS_W1_SCALE:
    case EXPERTS_W2_SCALE:
        return (Extent){DTYPE_F32, is_scaled(shape) ? scales : 0, .pool = true};
    case EXPERTS_TOPK_WEIGHTS:
        return (Extent){DTYPE_F32, routing_slots(shape)};
    case EXPERTS_TOPK_IDS:
        return (Extent){DTYPE_I32, routing_slots(shape)};
    default:
        return (Extent){dtype_result(size[ROUTED_DTYPE]), size[ROUTED_TOKENS] * hidden};
    }
}

// Of one expert.
static double weights(const Shape *shape) {
    return 3 * (double)shape->field[ROUTED_N] * (double)shape->field[ROUTED_K];
}

static double flops(const Shape *shape) {
    return 2 * routing_used_slots(shape) * weights(shape);
}

static double bytes(const Shape *shape) {
    double idle = (double)shape->field[ROUTED_EXPERTS] - routing_busy_experts(shape);
    return shape_memory(&EXPERTS, shape) -
           idle * weights(shape) * (double)dtype_size(extent(shape, EXPERTS_W1).dtype);
}

// The size of the elements of X, which makes that of the first sums a little under 1.
static double unit(const Shape *shape) {
    return exp2(-ceil(log2((double)shape->field[ROUTED_K]) / 2));
}

// SwiGLU of two standard normal values has a root mean square of 0.6, and a long tail.
static double magnitude(const Shape *shape) {
    const int64_t *size = shape->field;
    double variance = (double)size[ROUTED_K] * unit(shape) * unit(shape);
    return variance * (0.6 * sqrt((double)size[ROUTED_N]) + 3) * sqrt((double)size[ROUTED_PICKS]);
}

// Each rounding on the way adds an error in proportion to the size of the row, so no data is exact.
// The four roundings to 16 bits that a kernel may make add up to a deviation of about one's bound.
// That to e4m3 has one of 0.43 of its bound.
static Tolerance tolerance(const Shape *shape, DataKind data) {
    static const double DEVIATIONS = 7;
    static const double OF_TERNARY = 0.4; // the size of its results, against that of normal data's
    double hidden = (double)shape->field[ROUTED_K];
    double rounding = dtype_rounding(dtype_result(shape->field[ROUTED_DTYPE]));
    double error = rounding;
    double largest_row = exp2(SPREAD) * (1 + 32 / hidden);
    if (is_scaled(shape)) {
        error = 0.43 * dtype_rounding(DTYPE_E4M3);
        largest_row *= exp2(SPREAD) * (1 + 1 / ceil(hidden / SCALE_BLOCK));
    }
    return (Tolerance){2 * rounding, DEVIATIONS * error * largest_row * magnitude(shape) *
                                         (data == DATA_SHARP ? OF_TERNARY : 1)};
}

static Filling filling(const Shape *shape, size_t operand, DataKind data) {
    bool factors = extent(shape, operand).dtype == DTYPE_F32;
    return (Filling){.scale = operand == EXPERTS_X ? unit(shape) : 1,
                     .ternary = data == DATA_SHARP,
                     .spread = factors ? SPREAD : 0};
}

static void arrange(Arena *arena, const Shape *shape, DataKind data, uint64_t seed,
                    Arrangement operands[MAX_OPERANDS]) {
    const int32_t *ids = routing_draw(arena, shape, data, seed);
    operands[EXPERTS_TOPK_IDS].indices = ids;
    for (size_t operand = EXPERTS_W1; operand <= EXPERTS_W2; operand++)
        operands[operand] = routing_unused(arena, shape, ids, extent(shape, operand));
}

const Operation EXPERTS = {
    .name = "experts",
    .fields = FIELDS,
    .field_count = COUNT_OF(FIELDS),
    .operands = OPERANDS,
    .operand_count = COUNT_OF(OPERANDS),
    .reference = "kernels/experts/reference.yaml",
    .sharp_data = "ternary",
    .validate = validate,
    .extent = extent,
    .flops = flops,
    .bytes = bytes,
    .tolerance = tolerance,
    .filling = filling,
    .arrange = arrange,
    .magnitude = magnitude,
    .ragged = routing_ragged,
};
