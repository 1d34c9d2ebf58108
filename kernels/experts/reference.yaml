# The plain kernel that every candidate is checked against. It multiplies in f64 and writes f32.
name: experts_reference
op: experts
source: reference.cu
entry: experts_reference
include: ["..", "../.."]
dtype: [bf16, f16, e4m3_block]
align: 1
launch:
  grid: [tokens]
  block: [1024]
  args: [X, W1, W2, Y, topk_weights, topk_ids, w1_scale, w2_scale, {i64: picks}, {i64: experts}, {i64: inner}, {i64: hidden}]
