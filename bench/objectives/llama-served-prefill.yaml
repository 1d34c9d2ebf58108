# Llama 3.1 8B's prefill from pages, as a server calls it.
name: llama_served_prefill
op: varlen_attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
causal: true
page_size: 16
shapes:
  - {q_len: 2048, kv_len: [2048, 16384]}
  - {batch: 4, q_len: 512, kv_len: 4096}
