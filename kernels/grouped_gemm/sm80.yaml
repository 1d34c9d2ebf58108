# The built-in for sm_80 and later. Every candidate takes every size and alignment.
name: grouped_gemm_sm80
extends: sm80_base.yaml
op: grouped_gemm
source: sm80.cu
epilogue: [none, swiglu, weighted]
a_rows: [per_token, per_pick]
align: 1

derived:
  HALVES: 1 + (epilogue == swiglu)

launch:
  - entry: grouped_gemm_sort
    grid: ["SORTING + min(cdiv(SLOTS, 32), sms)"]
    block: [1024]
    args: [{struct: [topk_ids, slots, tiles, {i32: SLOTS}, {i32: CAPACITY}, {i32: experts}, {i32: SORTING}]}, D, {i32: n}]
  - entry: grouped_gemm_sm80
    grid: ["CAPACITY * cdiv(HALVES * n, BN)"]
    block: [THREADS]
    shared: SHARED
    args:
      - B
      - struct: [A, scale_a, scale_b, D, topk_weights, slots, tiles, {i32: CAPACITY},
                 {u32: "a_rows == per_token ? picks : 1"}, {i32: n}, {i32: k}, {i32: HALVES - 1}]
