# hopper.yaml for so few tokens that they seldom share an expert, where the sort costs more than it saves.
# Each slot is a tile, so topk_ids is the list of the tiles' experts. An id beyond the weights loads zeros, which are not added.
name: experts_unsorted_sm90
extends: hopper_base.yaml

params: {BN: [8], PINGPONG: [0], STORE: [1]}
default: {BN: 8, CONSUMERS: 1, PINGPONG: 0, STORE: 1}
prefer: {STORE: 1}
defines: {UNSORTED: 1}

derived:
  BUSY: SLOTS
  CAPACITY: SLOTS
  TILES_EACH: 1
  LAUNCH_CYCLES: 9000

requires:
  - SLOTS <= 64

suits:
  - tokens == 1 or 4 * SLOTS <= experts

# A block stops at a negative id, so each has only one tile.
launch:
  - &product
    entry: grouped_gemm_sm90
    grid: ["SLOTS * cdiv(2 * inner, BM)"]
    block: [128 * (CONSUMERS + 1)]
    shared: SHARED
    args:
      - {tma: W1, dims: [hidden, inner, 2 * experts], box: [SLAB_K, 64, 1], swizzle: 128}
      - struct: [X, null, null, gated, null, null, topk_ids, {i32: SLOTS}, {u32: picks}, {i32: inner}, {i32: hidden}, {i32: 1}]
      - {i32: STAGES}
      - {i32: STREAM_B}
  - <<: *product
    grid: ["SLOTS * cdiv(hidden, BM)"]
    args:
      - {tma: W2, dims: [inner, hidden, experts], box: [SLAB_K, 64, 1], swizzle: 128}
      - struct: [gated, null, null, rows, null, null, topk_ids, {i32: SLOTS}, {u32: 1}, {i32: hidden}, {i32: inner}, {i32: 0}]
      - {i32: STAGES}
      - {i32: STREAM_B}
  - entry: experts_sum
    grid: [tokens, "cdiv(hidden, 1024)"]
    block: [128]
    args: [rows, topk_ids, topk_weights, Y, {u32: picks}, {u32: experts}, {u32: hidden / 8}]
passes: {launch: 1}
