# The built-in for sm_80 and later, in 16 bits, with the launches of hopper.yaml.
name: experts_sm80
extends: ../grouped_gemm/sm80_base.yaml
op: experts
source: sm80.cu
dtype: [bf16, f16]

requires:
  - inner % 8 == 0 and hidden % 8 == 0

buffers:
  gated: {bytes: 2 * SLOTS * inner}
  rows: {bytes: 2 * SLOTS * hidden}

launch:
  - entry: experts_sort
    grid: [SORTING]
    block: [1024]
    args:
      - struct: [topk_ids, slots, tiles, {i32: SLOTS}, {i32: CAPACITY}, {i32: experts}, {i32: SORTING}]
      - struct: [null, null, null, {i32: 0}, {i32: 0}]
  - &product
    entry: grouped_gemm_sm80
    grid: ["CAPACITY * cdiv(2 * inner, BN)"]
    block: [THREADS]
    shared: SHARED
    args:
      - W1
      - struct: [X, null, null, gated, null, slots, tiles, {i32: CAPACITY}, {u32: picks}, {i32: inner}, {i32: hidden}, {i32: 1}]
  - <<: *product
    grid: ["CAPACITY * cdiv(hidden, BN)"]
    args:
      - W2
      - struct: [gated, null, null, rows, null, slots, tiles, {i32: CAPACITY}, {u32: 1}, {i32: hidden}, {i32: inner}, {i32: 0}]
  - entry: experts_sum
    grid: [tokens, "cdiv(hidden, 1024)"]
    block: [128]
    args: [rows, topk_ids, topk_weights, Y, {u32: picks}, {u32: experts}, {u32: hidden / 8}]
