# hopper.yaml for e4m3 with a scale for each block, or for each token and channel.
name: gemm_scaled_sm90
extends: hopper.yaml
dtype: [e4m3_block, e4m3_block_t, e4m3_channel]
layout: [nt]
params:
  IN_TURN: [0, 1]                       # 1: consumers that share a tile multiply in strict turns
default: {BM: 256, STORE: 'n % 8 != 0 ? 2 : 0'}
derived:
  NARROW: 1
  WIDE: 0
  STAGE_BYTES: OPERAND_BYTES + SCALE_BYTES
  LAST_ROW: LAST_SCALED_ROW
  LAST_COLUMN: LAST_SCALED_COLUMN
  BUFFERS: "(STORE == 0 or STORE == 3) and not DEFER and BM * BN < 32768 ? 2 : 1"   # or it would cost a stage
constraints: [SCALES_FIT, SHARERS > 1 or not IN_TURN]
prefer: {IN_TURN: 0}
requires: [STRIPS_ALIGNED or not SWAP]
launch:
  args: [..., {i32: k}]
