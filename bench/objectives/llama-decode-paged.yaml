# The shapes of llama-decode.yaml, each also on a cache of 16-token pages: 10 shapes.
name: llama_decode
op: attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
q_len: 1
page_size: [none, 16]
shapes:
  - {batch: [1, 16], kv_len: [1024, 8192]}
  - {batch: 64, kv_len: 2048}
