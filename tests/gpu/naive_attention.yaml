op: attention
source: naive_attention.cu
entry: naive_attention
include: [../../kernels]
dtype: bf16
causal: true
page_size: 16
params:
  FLAW: [0, 1, 2, 3, 4, 5]
requires: [head_dim == 32]
flags: {}
launch:
  grid: [heads, q_len, batch]
  block: [32]
  args: [Q, K, V, O, lengths, pages, {i32: "cdiv(kv_len, page_size)"}]
