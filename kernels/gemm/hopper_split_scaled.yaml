# hopper_split.yaml for e4m3 with a scale for each block, or for each token and channel.
name: gemm_split_scaled_sm90
extends: hopper_split.yaml
dtype: [e4m3_block, e4m3_block_t, e4m3_channel]
layout: [nt]
params:
  IN_TURN: [0, 1]                       # 1: consumers that share a tile multiply in strict turns
derived:
  NARROW: 1
  WIDE: 0
  STAGE_BYTES: OPERAND_BYTES + SCALE_BYTES
  LAST_ROW: LAST_SCALED_ROW
  LAST_COLUMN: LAST_SCALED_COLUMN
constraints: [SCALES_FIT, SHARERS > 1 or not IN_TURN]
prefer: {IN_TURN: 0}
requires: [STRIPS_ALIGNED or not SWAP]
launch:
  args: [..., {i32: k}]
