// The arguments of a call, and what they mean for a sequence and for a row. A row is one query of
// one head. Those of the heads that share a KV head are packed: row r of a sequence is its query r
// / group, in the group's head r % group.
#pragma once

#include "dependent_launch.cuh"
#include "softmax.cuh"

#if TUNECTL_KV_DTYPE_E4M3
constexpr bool NARROW_CACHE = true;
#else
constexpr bool NARROW_CACHE = false;
#endif

constexpr float LOG2_E = 1.4426950408889634f;

// Strides are in bytes, apart from the table's and the descales'.
struct Call {
    const char *q, *k, *v;
    char *o;
    const int *cu_seqlens_q, *seqused_k, *page_table, *cu_seqlens_k;
    const u16 *sinks;
    const float *k_descale, *v_descale;
    float *lse;
    u64 q_head_stride, o_head_stride, k_head_stride, v_head_stride;
    u32 q_stride, o_stride, k_stride, v_stride, k_page_stride, v_page_stride;
    int table_width, table_stride, descale_stride;
    int batch, tokens, kv_heads, group, window;
    float softmax_scale, softcap;
};

struct KeyRange {
    int first, end;
};

struct Sequence {
    int token, queries, keys;
    int place; // its row of the page table, or without pages its first key

    __device__ Sequence(const Call &call, int index) : place(index) {
        token = max(LOAD_INPUT(call.cu_seqlens_q + index), 0);
        queries = max(min(LOAD_INPUT(call.cu_seqlens_q + index + 1), call.tokens) - token, 0);
        if constexpr (PAGE > 0) {
            keys = min(max(LOAD_INPUT(call.seqused_k + index), 0), call.table_width * PAGE);
        } else {
            place = LOAD_INPUT(call.cu_seqlens_k + index);
            keys = max(LOAD_INPUT(call.cu_seqlens_k + index + 1) - place, 0);
        }
    }
};

// The part of `keys` that some rows see. `diagonal` is the first query's own key.
__device__ __forceinline__ KeyRange visible_keys(const Call &call, int diagonal, u32 first_row,
                                                 u32 last_row, KeyRange keys) {
    const int first = max(diagonal + (int)(first_row / call.group) - call.window + 1, keys.first);
    const int end = diagonal + (int)(last_row / call.group) + (CAUSAL ? 1 : call.window);
    return {first, max(min(end, keys.end), first)};
}

// Of one KV head.
struct Scales {
    float before_cap; // 0 without a cap
    float to_log2;    // of a score, or of the tanh of a capped one
    float of_values;

    __device__ static Scales of(const Call &call, int kv_head) {
        auto descale = [&](const float *all) {
            return NARROW_CACHE && all ? LOAD_INPUT(all + kv_head * call.descale_stride) : 1;
        };
        const float usual = 1 / sqrtf(HEAD_DIM);
        const float scale =
            (call.softmax_scale > 0 ? call.softmax_scale : usual) * descale(call.k_descale);
        const bool capped = call.softcap > 0;
        return {capped ? __fdividef(2 * LOG2_E * scale, call.softcap) : 0,
                LOG2_E * (capped ? call.softcap : scale), descale(call.v_descale)};
    }
};

// Caps and masks the scores of the keys from `key` on, and turns them into weights. `seen` is for
// this thread's two rows, of which the second is the later one.
template <int COUNT>
__device__ __forceinline__ void weigh_visible(float (&scores)[COUNT], Softmax &softmax,
                                              const Scales &scales, const KeyRange (&seen)[2],
                                              int key) {
    // tanh.approx is good to 11 bits, which a large cap would turn into percents of a weight.
    if (scales.before_cap > 0) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            scores[i] = 1 - 2 * reciprocal_fast(exp2_fast(scores[i] * scales.before_cap) + 1);
    }
    if (__any_sync(0xffffffff, seen[1].first > key || seen[0].end < key + 2 * COUNT)) {
        const int own = key + 2 * (threadIdx.x % 4);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const KeyRange &range = seen[i / 2 % 2];
            const u32 place = own - range.first + (8 * (i / 4) + i % 2);
            if (place >= (u32)(range.end - range.first))
                scores[i] = MINUS_INFINITY;
        }
    }
    softmax.update(scores, scales.to_log2);
}

// Where a row is in Q, O and the log-sum-exp.
struct RowPlace {
    u32 token, head;

    __device__ RowPlace(const Call &call, int first_token, int kv_head, u32 row) {
        const u32 query = row / call.group;
        token = first_token + query;
        head = (kv_head - query) * call.group + row;
    }

    __device__ const char *in_q(const Call &call) const {
        return call.q + (u64)token * call.q_stride + head * call.q_head_stride;
    }

    __device__ char *in_o(const Call &call) const {
        return call.o + (u64)token * call.o_stride + head * call.o_head_stride;
    }

    // Adds the sink to the row's softmax, and writes its log-sum-exp if `writes`. Returns what to
    // multiply its output by.
    __device__ float finish(const Call &call, float top, float total, bool writes) const {
        float own = 1;
        if (call.sinks) {
            const float sink = LOG2_E * unpack(LOAD_INPUT(call.sinks + head));
            const float raised = fmaxf(top, sink);
            own = exp2_fast(top - finite_top(raised));
            total = total * own + exp2_fast(sink - finite_top(raised));
            top = raised;
        }
        if (call.lse && writes)
            call.lse[(u64)head * call.tokens + token] = (top + __log2f(total)) * (1 / LOG2_E);
        return own * normaliser(total);
    }

  private:
    __device__ static float unpack(u16 bits) {
#if TUNECTL_DTYPE_BF16
        return __uint_as_float((u32)bits << 16);
#else
        return unpack_f16(bits);
#endif
    }
};
