# The plain kernel that every candidate is checked against. It sums in f64 and writes f32.
name: attention_reference
op: attention
source: reference.cu
entry: attention_reference
include: [".."]
dtype: [bf16, f16, f32, e4m3]
causal: [false, true]
layout: [bshd, bhsd]
varlen: [false, true]
page_size: [none, 16, 32, 64, 128, 256]
defines:
  CAUSAL: causal == true
  HEADS_FIRST: layout == bhsd
  HAS_LENGTHS: varlen or page_size > 0
  PAGE_SIZE: page_size
align: 1
launch:
  grid: ["cdiv(q_len * (heads / kv_heads), 64) * kv_heads * batch", "cdiv(head_dim, 128)"]
  block: [256]
  args: [Q, K, V, O, lengths, pages,
         {i64: q_len}, {i64: kv_len}, {i64: heads}, {i64: kv_heads}, {i64: head_dim}]
