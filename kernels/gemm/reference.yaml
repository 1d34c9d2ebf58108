# The plain kernel that every candidate is checked against. It sums in f64 and writes f32.
name: gemm_reference
op: gemm
source: reference.cu
entry: gemm_reference
include: [".."]
dtype: [bf16, f16, f32, e4m3, bf16_f32, f16_f32, e4m3_block, e4m3_block_t, e4m3_channel]
layout: [nt, nn, tn, tt]
epilogue: [none, bias, bias_relu, bias_gelu, swiglu]
align: 1
launch:
  grid: ["cdiv(m, 64) * cdiv(n, 64) * batch"]
  block: [256]
  args: [A, B, D, bias, scale_a, scale_b, {i64: m}, {i64: n}, {i64: k}]
