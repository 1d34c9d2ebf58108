// Attention as servers call it: the queries of all sequences are packed, and their lengths are only
// on the GPU. Keys and values are in pages or packed too, and every operand has strides.
//
// A query's own key is found by aligning its sequence's last query with its last key. It sees the
// keys that are less than `window` away from that one, and under a causal mask none after it.
//
// varlen_attention.c is the operation. mix.c gives the lengths that a shape is timed with, and
// checking.c its test data and ragged shapes. The kernels share call.cuh and cache.cuh:
//
//   hopper.cu    wgmma, for any mix. The kernel in hopper_plan.cuh first lists the work.
//   portable.cu  mma.sync, for sm_80 and later, and on Hopper for few queries.
#pragma once

#include "kernels/attention/attention.h"

extern const Operation VARLEN_ATTENTION;

// These orders are stored in plans and generated headers: append only. The fields up to
// ATTENTION_DTYPE are those of attention, with `q_len` and `kv_len` as the longest sequence's.
enum {
    VARLEN_KV_DTYPE = ATTENTION_DTYPE + 1,
    VARLEN_PAGE_SIZE,
    VARLEN_WINDOW,
    VARLEN_TOKENS,
    VARLEN_SCALE,
    VARLEN_SOFTCAP,
    VARLEN_Q_STRIDE,
    VARLEN_Q_HEAD_STRIDE,
    VARLEN_O_STRIDE,
    VARLEN_O_HEAD_STRIDE,
    VARLEN_K_STRIDE,
    VARLEN_K_HEAD_STRIDE,
    VARLEN_K_PAGE_STRIDE,
    VARLEN_V_STRIDE,
    VARLEN_V_HEAD_STRIDE,
    VARLEN_V_PAGE_STRIDE,
    VARLEN_TABLE_WIDTH,
    VARLEN_TABLE_STRIDE,
    VARLEN_DESCALE_STRIDE,
    VARLEN_MEAN_KV_LEN,
    VARLEN_PREFILL_KV_LEN,
};

enum {
    VARLEN_Q,
    VARLEN_K,
    VARLEN_V,
    VARLEN_O,
    VARLEN_CU_SEQLENS_Q,
    VARLEN_SEQUSED_K,
    VARLEN_PAGE_TABLE,
    VARLEN_CU_SEQLENS_K,
    VARLEN_SINKS,
    VARLEN_K_DESCALE,
    VARLEN_V_DESCALE,
    VARLEN_LSE,
};

enum {
    VARLEN_NO_WINDOW = INT32_MAX
};

// Whether it is either kind of attention, whose first fields are alike.
bool is_attention(const Operation *op);

// The keys in a page; 0 if K and V are packed.
int64_t varlen_page_size(const Shape *shape);

// The rows of Q, and the entries in a row of the page table.
int64_t varlen_tokens(const Shape *shape);
int64_t varlen_table_width(const Shape *shape);
int64_t varlen_table_stride(const Shape *shape);

// In elements, with the dense ones in place of those that are not given.
typedef struct {
    int64_t row, head, page;
} Strides;

// Of Q, K, V or O.
Strides varlen_strides(const Shape *shape, size_t operand);

// The pages in the pool that is tuned on, or without pages its keys.
int64_t varlen_pool_size(const Shape *shape);
