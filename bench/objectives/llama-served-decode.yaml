# Llama 3.1 8B's decode steps from pages, with equal and with unequal lengths.
name: llama_served_decode
op: varlen_attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
causal: true
page_size: 16
shapes:
  - {batch: [1, 4, 16, 64, 128], q_len: 1, kv_len: 4096}
  - {batch: [2, 8, 32, 64, 128], q_len: 1, kv_len: 8192, mean_kv_len: 1500}
