# hopper.yaml for e4m3 with a scale for each block, or for each token and channel.
name: gemm_scaled_sm90
extends: hopper.yaml
dtype: [e4m3_block, e4m3_block_t, e4m3_channel]
layout: [nt]
default: {BM: 256, STORE: 'n % 8 != 0 ? 2 : 0'}
derived:
  NARROW: 1
  WIDE: 0
  STAGE_BYTES: OPERAND_BYTES + SCALE_BYTES
  LAST_COLUMN: "OVERLAP and (SWAP or not BLOCK_SCALED) ? max(Y_ROWS - BN, 0) : 2147483647"
  BUFFERS: "(STORE == 0 or STORE == 3) and not DEFER and BM * BN < 32768 ? 2 : 1"   # or it would cost a stage
constraints: [SCALES_FIT]
requires: [STRIPS_ALIGNED or not SWAP]
launch:
  args: [..., {i32: k}]
