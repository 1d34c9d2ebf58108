# How to compile and launch the kernel of attention.cu.
name: simple_attention
op: attention
source: attention.cu
entry: "attention<{HEAD_DIM}, {causal}>"
dtype: f16
layout: bshd
causal: [false, true]
params: {HEAD_DIM: [64], BLOCK_Q: [32, 64, 128, 256], BLOCK_KV: [16, 32, 64]}
default: {BLOCK_Q: 64, BLOCK_KV: 32}
requires: [head_dim == HEAD_DIM]
launch:
  grid: ["cdiv(q_len, BLOCK_Q)", heads, batch]
  block: [BLOCK_Q]
  args: [Q, K, V, O, {i32: q_len}, {i32: kv_len}, {i32: heads}, {i32: kv_heads}]
