# What the layers for Hopper share.
extends: ../grouped_gemm/hopper_base.yaml
op: experts
source: hopper.cu
dtype: [bf16, f16]

derived:
  UNITS: 3 * cdiv(inner, 64) * cdiv(hidden, SLAB_K)

requires:
  - inner % 8 == 0 and hidden % 8 == 0
  - experts <= 1024 and CAPACITY * max(BN, cdiv(max(2 * inner, hidden), BM)) <= 1073741824

buffers:
  gated: {bytes: 2 * SLOTS * inner}
  rows: {bytes: 2 * SLOTS * hidden}
