#include "kernels/grouped_gemm/routing.h"

#include "base/random.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_SLOTS = 1 << 24,
    MOST_SIZE = 1 << 18,
    MOST_ROUTER_EXPERTS = 1 << 16,
};

static int64_t router_experts(const Shape *shape) {
    int64_t given = shape->field[ROUTED_ROUTER_EXPERTS];
    return given > 0 ? given : shape->field[ROUTED_EXPERTS];
}

bool routing_validate(const Operation *op, const Shape *shape, Error *error) {
    static const int64_t LIMITS[ROUTED_FIELD_COUNT] = {
        [ROUTED_TOKENS] = MOST_SLOTS,
        [ROUTED_PICKS] = MAX_EXPERTS,
        [ROUTED_EXPERTS] = MAX_EXPERTS,
        [ROUTED_N] = MOST_SIZE,
        [ROUTED_K] = MOST_SIZE,
        [ROUTED_DTYPE] = DTYPE_CHOICE_COUNT,
        [ROUTED_SKEW] = MOST_ROUTER_EXPERTS,
        [ROUTED_ROUTER_EXPERTS] = MOST_ROUTER_EXPERTS,
    };
    const int64_t *size = shape->field;
    for (size_t i = 0; i < ROUTED_FIELD_COUNT; i++) {
        if (size[i] > LIMITS[i])
            return FAIL(error, STATUS_BAD_INPUT, "%s is past the limit of %" PRId64,
                        op->fields[i].name, LIMITS[i]);
    }
    if (routing_slots(shape) > MOST_SLOTS)
        return FAIL(error, STATUS_BAD_INPUT, "tokens x picks is past the limit of %d", MOST_SLOTS);
    int64_t dtype = size[ROUTED_DTYPE];
    if (dtype != DTYPE_BF16 && dtype != DTYPE_F16 && dtype != SCALED_BLOCK)
        return FAIL(error, STATUS_BAD_INPUT, "%s takes the dtype bf16, f16 or e4m3_block, not %s",
                    op->name, DTYPE_CHOICES[dtype].name);
    if (router_experts(shape) < size[ROUTED_EXPERTS])
        return FAIL(error, STATUS_BAD_INPUT,
                    "router_experts counts those of all GPUs, so it is at least experts (%" PRId64
                    ")",
                    size[ROUTED_EXPERTS]);
    return size[ROUTED_PICKS] <= router_experts(shape) ||
           FAIL(error, STATUS_BAD_INPUT, "picks (%" PRId64 ") is more than there are experts",
                size[ROUTED_PICKS]);
}

int64_t routing_slots(const Shape *shape) {
    return shape->field[ROUTED_TOKENS] * shape->field[ROUTED_PICKS];
}

double routing_used_slots(const Shape *shape) {
    return (double)(routing_slots(shape) * shape->field[ROUTED_EXPERTS]) /
           (double)router_experts(shape);
}

// The share of the picks that go to the most popular `part` of the experts. Popularity falls
// exponentially with an expert's rank, so the first gets about `skew` times the mean.
static double share_of_first(double skew, double part) {
    return skew > 0 ? expm1(-skew * part) / expm1(-skew) : part;
}

static double part_with_share(double skew, double share) {
    return skew > 0 ? -log1p(share * expm1(-skew)) / skew : share;
}

double routing_busy_experts(const Shape *shape) {
    enum {
        GROUPS = 16 // of experts with about the same popularity
    };
    double skew = (double)shape->field[ROUTED_SKEW];
    double picks = (double)shape->field[ROUTED_PICKS];
    double all = (double)router_experts(shape);
    double busy = 0;
    for (int i = 0; i < GROUPS; i++) {
        double share =
            share_of_first(skew, (i + 1.0) / GROUPS) - share_of_first(skew, 1.0 * i / GROUPS);
        double chance = fmin(picks * share * GROUPS / all, 1);
        busy += (1 - pow(1 - chance, (double)shape->field[ROUTED_TOKENS])) / GROUPS;
    }
    return fmax(busy, picks / all) * (double)shape->field[ROUTED_EXPERTS];
}

const int32_t *routing_draw(Arena *arena, const Shape *shape, DataKind data, uint64_t seed) {
    size_t all = (size_t)router_experts(shape);
    size_t own = (size_t)shape->field[ROUTED_EXPERTS];
    Random random = {seed};
    size_t *by_rank = NEW_ARRAY(arena, size_t, all);
    int64_t *taken_by = NEW_ARRAY(arena, int64_t, all); // the last token to do so, from 1
    int32_t *ids = NEW_ARRAY(arena, int32_t, (size_t)routing_slots(shape));
    random_order(&random, by_rank, all);
    for (int64_t slot = 0; slot < routing_slots(shape); slot++) {
        int64_t token = slot / shape->field[ROUTED_PICKS] + 1;
        double share = (double)(random_next(&random) >> 11) * 0x1p-53;
        double part = part_with_share((double)shape->field[ROUTED_SKEW], share);
        size_t rank = (size_t)(part * (double)all) % all;
        while (taken_by[rank] == token)
            rank = (rank + 1) % all;
        taken_by[rank] = token;
        ids[slot] = by_rank[rank] < own ? (int32_t)by_rank[rank] : -1;
        if (data == DATA_SHARP && slot > 0 && random_below(&random, 8) == 0)
            ids[slot] = random_below(&random, 2) ? -1 : (int32_t)own;
    }
    return ids;
}

Arrangement routing_unused(Arena *arena, const Shape *shape, const int32_t *ids, Extent extent) {
    int64_t experts = shape->field[ROUTED_EXPERTS];
    bool *unused = NEW_ARRAY(arena, bool, (size_t)experts);
    memset(unused, true, (size_t)experts);
    for (int64_t slot = 0; slot < routing_slots(shape); slot++) {
        if (ids[slot] >= 0 && ids[slot] < experts)
            unused[ids[slot]] = false;
    }
    return (Arrangement){.unused = unused, .row_elements = extent.elements / experts};
}

size_t routing_ragged(const Shape *shape, Shape relatives[MAX_RAGGED]) {
    static const int64_t ROWS[][ROUTED_FIELD_COUNT] = {
        // tokens, picks, experts, n, k, and after the type, skew and the router's experts
        {1, 1, 1, 16, 16},
        {37, 3, 5, 67, 131},
        {3, 2, 300, 144, 400},
        {700, 1, 9, 128, 256, 0, MOST_ROUTER_EXPERTS}, // all on one expert
        {333, 4, 16, 272, 528, 0, 6},
        {130, 8, 4, 384, 128, 0, 0, 32},
        {2, 1, 1, 128, 128, 0, 0, MOST_ROUTER_EXPERTS}, // none on this GPU
        {1500, 2, 3, 40, 72},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        relatives[i] = *shape;
        memcpy(relatives[i].field, ROWS[i], sizeof ROWS[i]);
        relatives[i].field[ROUTED_DTYPE] = shape->field[ROUTED_DTYPE];
    }
    return COUNT_OF(ROWS);
}
