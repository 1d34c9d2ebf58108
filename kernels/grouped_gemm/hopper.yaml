# The built-in for Hopper: wgmma, with weights that come by TMA and rows that are gathered.
name: grouped_gemm_sm90
extends: hopper_base.yaml
op: grouped_gemm
source: hopper.cu
dtype: [bf16, f16, e4m3_block]
epilogue: [none, swiglu, weighted]
a_rows: [per_token, per_pick]

derived:
  HALVES: 1 + (epilogue == swiglu)
  UNITS: HALVES * cdiv(n, 64) * cdiv(k, SLAB_K)

requires:
  - n % 8 == 0 and k % 8 == 0
  - dtype != e4m3_block or n % 16 == 0 and k % 16 == 0
  - experts <= 1024 and CAPACITY * max(BN, cdiv(HALVES * n, BM)) <= 1073741824

buffers:
  slots: {bytes: 4 * CAPACITY * BN}
  tiles: {bytes: 4 * CAPACITY}

launch:
  - entry: grouped_gemm_sort
    grid: ["SORTING + min(cdiv(SLOTS, 32), sms)"]
    block: [1024]
    args: [{struct: [topk_ids, slots, tiles, {i32: SLOTS}, {i32: CAPACITY}, {i32: experts}, {i32: SORTING}]}, D, {i32: n}]
  - entry: grouped_gemm_sm90
    grid: ["min(CAPACITY * cdiv(HALVES * n, BM), sms)"]
    block: [128 * (CONSUMERS + 1)]
    shared: SHARED
    args:
      - {tma: B, dims: [k, n, HALVES * experts], box: [SLAB_K, 64, 1], swizzle: 128}
      - struct: [A, scale_a, scale_b, D, topk_weights, slots, tiles, {i32: CAPACITY},
                 {u32: "a_rows == per_token ? picks : 1"}, {i32: n}, {i32: k}, {i32: HALVES - 1}]
      - {i32: STAGES}
      - {i32: STREAM_B}
passes: {launch: 2}
