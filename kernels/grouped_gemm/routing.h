// What the operations with experts share: their first fields, and the picks of their tokens.
#pragma once

#include "kernels/operation.h"

// These orders are stored in plans and generated headers: append only.
enum {
    ROUTED_TOKENS,
    ROUTED_PICKS,
    ROUTED_EXPERTS,
    ROUTED_N, // or the inner size of a layer
    ROUTED_K, // or its hidden size
    ROUTED_DTYPE,
    ROUTED_SKEW,
    ROUTED_ROUTER_EXPERTS,
    ROUTED_FIELD_COUNT
};

// The rows of a table of fields, with the operation's own names for the two sizes.
#define ROUTED_FIELDS(n, k)                                                                        \
    [ROUTED_TOKENS] = {"tokens", .required = true, .varies = true, .may_be_zero = true,            \
                       .summary = "with 0, a call does nothing"},                                  \
    [ROUTED_PICKS] = {"picks", .required = true, .summary = "the experts that a token goes to"},   \
    [ROUTED_EXPERTS] = {"experts", .required = true}, [ROUTED_N] = {n, .required = true},          \
    [ROUTED_K] = {k, .required = true},                                                            \
    [ROUTED_DTYPE] = {"dtype", DTYPE_CHOICES, DTYPE_CHOICE_COUNT, .required = true},               \
    [ROUTED_SKEW] = {"skew", .kind = FIELD_TRAFFIC},                                               \
    [ROUTED_ROUTER_EXPERTS] = {"router_experts", .kind = FIELD_TRAFFIC}

#define TOPK_IDS_OPERAND                                                                           \
    {                                                                                              \
        "topk_ids", "topk_ids", "int32 [tokens, picks]; one that names no expert is skipped",      \
            .align = 4                                                                             \
    }

enum {
    MAX_EXPERTS = 1024
};

bool routing_validate(const Operation *op, const Shape *shape, Error *error);

// tokens x picks. A slot is a place in topk_ids.
int64_t routing_slots(const Shape *shape);

// How many slots are expected to name one of this GPU's experts, and how many experts get any.
double routing_used_slots(const Shape *shape);
double routing_busy_experts(const Shape *shape);

// The ids of every slot. On DATA_SHARP some are -1 or the number of experts.
const int32_t *routing_draw(Arena *arena, const Shape *shape, DataKind data, uint64_t seed);

// For an operand with one part for each expert: the parts of those that nobody picked.
Arrangement routing_unused(Arena *arena, const Shape *shape, const int32_t *ids, Extent extent);

size_t routing_ragged(const Shape *shape, Shape relatives[MAX_RAGGED]);
