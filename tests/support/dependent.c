#include "tests/support/dependent.h"

#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "tests/support/manifest.h"
#include "tests/support/support.h"

#define SQUARE " n=2048 k=2048 dtype=bf16 epilogue=bias"
#define MIXED "batch=4 q_len=100 kv_len=2048 tokens=110 page_size=16"
#define HEADS " heads=8 kv_heads=2 head_dim=64 dtype=bf16"

const DependentCase DEPENDENT_CASES[DEPENDENT_CASE_COUNT] = {
    {&GEMM, "gemm_sm90", "STREAM_K=1 CLUSTER_M=2", "m=640" SQUARE},
    {&GEMM, "gemm_split_sm90", "STREAM_K=1 SPLIT=2 INBOX=0", "m=16" SQUARE},
    {&GEMM, "gemm_skinny", "", "m=16" SQUARE},
    {&GEMM, "gemm_sm80", "WM=16 WN=16", "m=100" SQUARE},
    {&ATTENTION, "attention_decode_sm90", "", "batch=4 q_len=1 kv_len=2048 page_size=16" HEADS},
    {&ATTENTION, "attention_prefill_sm90", "CLUSTER=2 BN=64",
     "batch=4 q_len=1024 kv_len=1024 causal=true" HEADS},
    {&ATTENTION, "attention_sm80", "BN=16", "batch=4 q_len=100 kv_len=512 varlen=true" HEADS},
    {&ATTENTION, "attention_decode_sm80", "", "batch=4 q_len=1 kv_len=2048 page_size=16" HEADS},
    {&VARLEN_ATTENTION, "varlen_attention_sm90", "BN=64", MIXED HEADS},
    {&VARLEN_ATTENTION, "varlen_attention_sm80", "BN=16", MIXED HEADS},
    {&VARLEN_ATTENTION, "varlen_attention_decode_sm90", "",
     "batch=4 q_len=1 kv_len=2048 mean_kv_len=900 page_size=16" HEADS},
};

Candidate dependent_case_base(const DependentCase *row, Shape *shape) {
    Kernels kernels = {0};
    Candidate candidate;
    Plan plan;
    Device device = must_find_device("sm_90a");
    assert_ok(kernel_resolve(ARENA, row->op, row->kernel, ".", &kernels, ERROR));
    assert_ok(shape_parse(row->op, row->shape, shape, ERROR));
    assert_true(candidate_recall(ARENA, kernels.items[0], shape, row->params, "", &candidate));
    assert_ok(candidate_explain(&candidate, &device, NULL, ERROR));
    assert_ok(plan_make(ARENA, &candidate, &plan, ERROR));
    assert_ok(plan_admits(&plan, row->op, shape, &device, NULL, ERROR));
    return candidate;
}
