# hopper_split.yaml for e4m3 with a scale for each block, or for each token and channel.
name: gemm_split_scaled_sm90
extends: hopper_split.yaml
dtype: [e4m3_block, e4m3_block_t, e4m3_channel]
layout: [nt]
derived:
  NARROW: 1
  WIDE: 0
  STAGE_BYTES: OPERAND_BYTES + SCALE_BYTES
  LAST_COLUMN: "OVERLAP and (SWAP or not BLOCK_SCALED) ? max(Y_ROWS - BN, 0) : 2147483647"
constraints: [SCALES_FIT]
requires: [STRIPS_ALIGNED or not SWAP]
launch:
  args: [..., {i32: k}]
