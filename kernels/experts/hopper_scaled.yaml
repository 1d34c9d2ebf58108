# hopper.yaml with block-scaled weights. Each product's rows are first rounded to e4m3.
name: experts_scaled_sm90
extends: hopper.yaml
dtype: [e4m3_block]

requires:
  - inner % 16 == 0 and hidden % 16 == 0
  - SLOTS * cdiv(max(hidden, inner), 128) <= 1073741824

# X is no longer needed when the second product's rows are rounded, so the two share these.
buffers:
  narrow: {bytes: "max(tokens * hidden, SLOTS * inner)"}
  scales: {bytes: "4 * max(tokens * cdiv(hidden, 128), SLOTS * cdiv(inner, 128))"}

launch:
  - entry: experts_sort
    grid: ["SORTING + min(cdiv(tokens * hidden, 8192), 2 * sms)"]
    block: [1024]
    args:
      - struct: [topk_ids, slots, tiles, {i32: SLOTS}, {i32: CAPACITY}, {i32: experts}, {i32: SORTING}]
      - struct: [X, narrow, scales, {i32: tokens}, {i32: hidden}]
  - &product
    entry: grouped_gemm_sm90
    grid: [FIRST_GRID]
    block: [128 * (CONSUMERS + 1)]
    shared: SHARED
    args:
      - {tma: W1, dims: [hidden, inner, 2 * experts], box: [SLAB_K, 64, 1], swizzle: 128}
      - struct: [narrow, scales, w1_scale, gated, null, slots, tiles, {i32: CAPACITY}, {u32: picks}, {i32: inner}, {i32: hidden}, {i32: 1}]
      - {i32: STAGES}
      - {i32: STREAM_B}
  - entry: experts_quantize
    grid: ["min(cdiv(SLOTS * inner, 2048), 32 * sms)"]
    block: [256]
    args: [{struct: [gated, narrow, scales, {i32: SLOTS}, {i32: inner}]}]
  - <<: *product
    grid: [SECOND_GRID]
    args:
      - {tma: W2, dims: [inner, hidden, experts], box: [SLAB_K, 64, 1], swizzle: 128}
      - struct: [narrow, scales, w2_scale, rows, null, slots, tiles, {i32: CAPACITY}, {u32: 1}, {i32: hidden}, {i32: inner}, {i32: 0}]
      - {i32: STAGES}
      - {i32: STREAM_B}
  - entry: experts_sum
    grid: [tokens, "cdiv(hidden, 1024)"]
    block: [128]
    args: [rows, topk_ids, topk_weights, Y, {u32: picks}, {u32: experts}, {u32: hidden / 8}]
