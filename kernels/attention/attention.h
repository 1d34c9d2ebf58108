// The forward pass of attention: O = softmax(Q x K^T / sqrt(head_dim)) x V. A causal mask aligns
// bottom-right, against each sequence's own length. A row with no keys gives zeros.
//
// attention.c is the operation, and checking.c has its test data, tolerance and ragged shapes.
// reference.cu is the plain kernel that all others are checked against, and launcher.py.in is
// attention's part of the generated Python module. There are two sources of built-in kernels:
//
//   hopper_prefill.cu  TMA and wgmma, for many queries; see hopper_prefill.yaml.
//   portable.cu        cp.async and mma.sync. portable.yaml launches it whole. For few queries,
//                      portable_split.yaml splits the keys among blocks and merges in a second
//                      kernel, and hopper_decode.yaml splits them within a cluster.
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
    ATTENTION_VARLEN,
    ATTENTION_PAGE_SIZE, // an index into its choices: see attention_page_size
};

enum {
    ATTENTION_Q,
    ATTENTION_K,
    ATTENTION_V,
    ATTENTION_O,
    ATTENTION_LENGTHS,
    ATTENTION_PAGES,
};

// The order of batch, sequence, head and head dimension in memory.
typedef enum {
    LAYOUT_BSHD,
    LAYOUT_BHSD,
} AttentionLayout;

// The keys in a page; 0 if K and V are not paged. Paged, they are pools of [pages, page_size,
// kv_heads, head_dim], or [pages, kv_heads, page_size, head_dim] in bhsd. A caller's pool may have
// any number of pages; the one that is tuned on has batch x cdiv(kv_len, page_size).
int64_t attention_page_size(const Shape *shape);

// STATUS_BAD_INPUT unless every KV head has a whole group of heads.
bool attention_validate_heads(const Shape *shape, Error *error);
