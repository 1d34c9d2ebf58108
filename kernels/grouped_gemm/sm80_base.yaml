# The parameters of sm80.cu.
extends: ../gemm/sm80_fused_base.yaml
include: ["../gemm", ".", "../.."]
dtype: [bf16, f16, e4m3_block]

derived:
  SLOTS: tokens * picks
  BUSY: min(experts, SLOTS)
  CAPACITY: BUSY + (SLOTS - BUSY) / BM  # tiles of sorted rows
  SORTING: min(cdiv(SLOTS, 1024), 32)   # blocks

requires:
  - experts <= 1024 and CAPACITY * BM <= 1073741824

suits:
  - BM < tokens + 16

buffers:
  slots: {bytes: 4 * CAPACITY * BM}
  tiles: {bytes: 4 * CAPACITY}

passes: {launch: 2}
