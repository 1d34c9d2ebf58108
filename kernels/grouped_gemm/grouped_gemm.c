#include "kernels/grouped_gemm/grouped_gemm.h"

#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"

static const Choice EPILOGUES[] = {
    [GROUPED_PLAIN] = {"none"},
    [GROUPED_SWIGLU] = {"swiglu", "silu_and_mul"},
    [GROUPED_WEIGHTED] = {"weighted"},
};

static const Choice A_ROWS[] = {[ROW_FOR_TOKEN] = {"per_token"}, [ROW_FOR_PICK] = {"per_pick"}};

static const Field FIELDS[] = {
    ROUTED_FIELDS("n", "k"),
    [GROUPED_EPILOGUE] = {"epilogue", EPILOGUES, COUNT_OF(EPILOGUES)},
    [GROUPED_A_ROWS] = {"a_rows", A_ROWS, COUNT_OF(A_ROWS)},
};

static const Operand OPERANDS[] = {
    [GROUPED_A] = {"A", "a", "[tokens, k], or with per_pick [tokens, picks, k]"},
    [GROUPED_B] = {"B", "b", "[experts, n, k]; [experts, 2 n, k] with swiglu"},
    [GROUPED_D] = {"D", "d", "[tokens, picks, n], the result; zeros where skipped", true},
    [GROUPED_TOPK_IDS] = TOPK_IDS_OPERAND,
    [GROUPED_TOPK_WEIGHTS] = {"topk_weights", "topk_weights",
                              "f32 [tokens, picks]; only if weighted", .align = 4},
    [GROUPED_SCALE_A] = {"scale_a", "scale_a", "f32, for 1 x 128 of a; only with e4m3_block",
                         .align = 4},
    [GROUPED_SCALE_B] = {"scale_b", "scale_b", "f32, for 128 x 128 of b; likewise", .align = 4},
};

// The product of all of A with one expert, whose data and tolerance hold here too.
static Shape dense(const Shape *shape) {
    const int64_t *size = shape->field;
    return (Shape){{
        [GEMM_M] =
            size[GROUPED_A_ROWS] == ROW_FOR_PICK ? routing_slots(shape) : size[ROUTED_TOKENS],
        [GEMM_N] = size[ROUTED_N],
        [GEMM_K] = size[ROUTED_K],
        [GEMM_BATCH] = 1,
        [GEMM_DTYPE] = size[ROUTED_DTYPE],
        [GEMM_EPILOGUE] =
            size[GROUPED_EPILOGUE] == GROUPED_SWIGLU ? EPILOGUE_SWIGLU : EPILOGUE_NONE,
    }};
}

static size_t dense_operand(size_t operand) {
    static const size_t OF[] = {[GROUPED_A] = GEMM_A,
                                [GROUPED_B] = GEMM_B,
                                [GROUPED_D] = GEMM_D,
                                [GROUPED_SCALE_A] = GEMM_SCALE_A,
                                [GROUPED_SCALE_B] = GEMM_SCALE_B};
    return OF[operand];
}

static bool is_weights(size_t operand) {
    return operand == GROUPED_B || operand == GROUPED_SCALE_B;
}

static bool validate(const Shape *shape, Error *error) {
    return routing_validate(&GROUPED_GEMM, shape, error);
}

static Extent extent(const Shape *shape, size_t operand) {
    const int64_t *size = shape->field;
    int64_t slots = routing_slots(shape);
    if (operand == GROUPED_TOPK_IDS)
        return (Extent){DTYPE_I32, slots};
    if (operand == GROUPED_TOPK_WEIGHTS)
        return (Extent){DTYPE_F32, size[GROUPED_EPILOGUE] == GROUPED_WEIGHTED ? slots : 0};
    Shape one = dense(shape);
    Extent own = GEMM.extent(&one, dense_operand(operand));
    if (operand == GROUPED_D)
        own.elements = slots * size[ROUTED_N];
    own.elements *= is_weights(operand) ? size[ROUTED_EXPERTS] : 1;
    return own;
}

static double flops(const Shape *shape) {
    Shape one = dense(shape);
    return GEMM.flops(&one) / (double)one.field[GEMM_M] * routing_used_slots(shape);
}

static double bytes(const Shape *shape) {
    double idle = 1 - routing_busy_experts(shape) / (double)shape->field[ROUTED_EXPERTS];
    return shape_memory(&GROUPED_GEMM, shape) -
           idle * (double)shape_operand_bytes(&GROUPED_GEMM, shape, GROUPED_B);
}

static Tolerance tolerance(const Shape *shape, DataKind data) {
    Shape one = dense(shape);
    return GEMM.tolerance(&one, data);
}

static double magnitude(const Shape *shape) {
    Shape one = dense(shape);
    return GEMM.magnitude(&one);
}

static Filling filling(const Shape *shape, size_t operand, DataKind data) {
    Shape one = dense(shape);
    if (operand == GROUPED_TOPK_WEIGHTS)
        return (Filling){.scale = 0.5, .ternary = data == DATA_SHARP, .spread = 1};
    return GEMM.filling(&one, dense_operand(operand), data);
}

static void arrange(Arena *arena, const Shape *shape, DataKind data, uint64_t seed,
                    Arrangement operands[MAX_OPERANDS]) {
    const int32_t *ids = routing_draw(arena, shape, data, seed);
    operands[GROUPED_TOPK_IDS].indices = ids;
    operands[GROUPED_B] = routing_unused(arena, shape, ids, extent(shape, GROUPED_B));
}

const Operation GROUPED_GEMM = {
    .name = "grouped_gemm",
    .fields = FIELDS,
    .field_count = COUNT_OF(FIELDS),
    .operands = OPERANDS,
    .operand_count = COUNT_OF(OPERANDS),
    .reference = "kernels/grouped_gemm/reference.yaml",
    .sharp_data = "exact",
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
