// The forward pass of attention: O = softmax(Q x K^T / sqrt(head_dim)) x V. A causal mask aligns
// bottom-right. Only its shapes are described; without a reference it cannot be tuned.
#pragma once

#include "kernels/operation.h"

extern const Operation ATTENTION;

// These orders are stored in plans and generated headers: append only.
enum {
    ATTENTION_BATCH,
    ATTENTION_Q_LEN,
    ATTENTION_KV_LEN,
    ATTENTION_HEADS,
    ATTENTION_KV_HEADS,
    ATTENTION_HEAD_DIM,
    ATTENTION_CAUSAL,
    ATTENTION_DTYPE,
    ATTENTION_LAYOUT,
};

enum {
    ATTENTION_Q,
    ATTENTION_K,
    ATTENTION_V,
    ATTENTION_O,
};

// The order of batch, sequence, head and head dimension in memory.
typedef enum {
    LAYOUT_BSHD,
    LAYOUT_BHSD,
} AttentionLayout;
