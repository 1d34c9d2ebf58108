# hopper.yaml with SwiGLU. A tile has BM / 2 rows of each half of B.
name: gemm_swiglu_sm90
extends: hopper.yaml
dtype: [bf16, f16, e4m3, e4m3_block, e4m3_block_t, e4m3_channel]
layout: [nt]
epilogue: [swiglu]
params: {SWAP: [1], BM: [128, 256], CONSUMERS: [1, 2], DEFER: [0]}
default: {SWAP: 1, BM: 256}
defines: {IN_TURN: 0}
derived:
  NARROW: SCALED or dtype == e4m3
  WIDE: not NARROW
  STAGE_BYTES: OPERAND_BYTES + SCALE_BYTES
  LAST_COLUMN: LAST_SCALED_COLUMN
  TILE_ROWS: BM / 2
  MATRICES_OF_B: 2
  X_BOX: BM
  B_BOX: 64
constraints: [BM == 128 * SHARERS, X_PARTS == 1]
requires: [STRIPS_ALIGNED]
launch:
  args: [..., {i32: k}]
