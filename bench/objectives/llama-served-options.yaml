# What a window and an e4m3 cache save: each pair is one call without and with it.
name: llama_served_options
op: varlen_attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
causal: true
page_size: 16
shapes:
  - {q_len: 2048, kv_len: 16384, window: [none, 1024]}
  - {batch: 16, q_len: 1, kv_len: 16384, window: [none, 1024]}
  - {batch: 16, q_len: 1, kv_len: 16384, kv_dtype: e4m3}
