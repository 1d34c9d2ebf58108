# Llama 3.1 8B's attention as a server calls it: prefill from pages, decode, and both in one batch.
name: llama_served
op: varlen_attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
causal: true
page_size: 16
shapes:
  - {q_len: 2048, kv_len: [2048, 16384], weight: 1}
  - {batch: 4, q_len: 512, kv_len: 4096, weight: 2}
  - {q_len: 2048, kv_len: 16384, window: 1024, weight: 4}
  - {batch: [1, 4, 16], q_len: 1, kv_len: 4096, weight: 20}
  - {batch: 64, q_len: 1, kv_len: 4096, kv_dtype: [auto, e4m3], weight: 2}
  - {batch: [8, 128], q_len: 1, kv_len: 8192, mean_kv_len: 1500, weight: 4}
  - {batch: 32, q_len: 512, kv_len: 6000, tokens: 543, mean_kv_len: 1500, prefill_kv_len: 2048, weight: 4}
  - {batch: 96, q_len: 1500, kv_len: 8192, tokens: 2048, mean_kv_len: 2000, prefill_kv_len: 1500, weight: 2}
