# The built-in for sm_80 and later with fine scales. Every candidate takes every size and alignment.
name: gemm_scaled_sm80
extends: sm80_fused_base.yaml
op: gemm
source: sm80_fused.cu
entry: gemm_fused_sm80
dtype: [e4m3_block, e4m3_block_t, e4m3_channel]
epilogue: [none, bias, bias_relu, bias_gelu]
align: 1
suits:
  - BM < 2 * m or BM == 16
launch:
  grid: ["cdiv(m, BM) * cdiv(n, epilogue == swiglu ? BN / 2 : BN)"]
  block: [THREADS]
  shared: SHARED
  args: [A, B, D, bias, scale_a, scale_b, {i64: m}, {i64: n}, {i64: k}]
