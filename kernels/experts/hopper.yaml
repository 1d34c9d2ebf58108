# The built-in for Hopper, in 16 bits: it sorts, makes the two grouped products, and adds up.
name: experts_sm90
extends: hopper_base.yaml

derived:
  FIRST_GRID: min(CAPACITY * cdiv(2 * inner, BM), sms)
  SECOND_GRID: min(CAPACITY * cdiv(hidden, BM), sms)

buffers:
  slots: {bytes: 4 * CAPACITY * BN}
  tiles: {bytes: 4 * CAPACITY}

launch:
  - entry: experts_sort
    grid: [SORTING]
    block: [1024]
    args:
      - struct: [topk_ids, slots, tiles, {i32: SLOTS}, {i32: CAPACITY}, {i32: experts}, {i32: SORTING}]
      - struct: [null, null, null, {i32: 0}, {i32: 0}]
  - &product
    entry: grouped_gemm_sm90
    grid: [FIRST_GRID]
    block: [128 * (CONSUMERS + 1)]
    shared: SHARED
    args:
      - {tma: W1, dims: [hidden, inner, 2 * experts], box: [SLAB_K, 64, 1], swizzle: 128}
      - struct: [X, null, null, gated, null, slots, tiles, {i32: CAPACITY}, {u32: picks}, {i32: inner}, {i32: hidden}, {i32: 1}]
      - {i32: STAGES}
      - {i32: STREAM_B}
  - <<: *product
    grid: [SECOND_GRID]
    args:
      - {tma: W2, dims: [inner, hidden, experts], box: [SLAB_K, 64, 1], swizzle: 128}
      - struct: [gated, null, null, rows, null, slots, tiles, {i32: CAPACITY}, {u32: 1}, {i32: hidden}, {i32: inner}, {i32: 0}]
      - {i32: STAGES}
      - {i32: STREAM_B}
  - entry: experts_sum
    grid: [tokens, "cdiv(hidden, 1024)"]
    block: [128]
    args: [rows, topk_ids, topk_weights, Y, {u32: picks}, {u32: experts}, {u32: hidden / 8}]
passes: {launch: 2}
