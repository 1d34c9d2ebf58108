# Other models as servers call them: Qwen2.5 7B, Qwen3 32B at tp 2, gpt-oss and Gemma 2 9B.
name: other_served
op: varlen_attention
dtype: bf16
causal: true
page_size: 16
shapes:
  - {heads: 28, kv_heads: 4, head_dim: 128, batch: 2, q_len: 1000, kv_len: 6000}
  - {heads: 28, kv_heads: 4, head_dim: 128, batch: 24, q_len: 1, kv_len: 9000, mean_kv_len: 2500}
  - {heads: 32, kv_heads: 4, head_dim: 128, page_size: 1, batch: 40, q_len: 700, kv_len: 6000, tokens: 739, mean_kv_len: 2000}
  - {heads: 64, kv_heads: 8, head_dim: 64, batch: 3, q_len: 900, kv_len: 3000}
  - {heads: 64, kv_heads: 8, head_dim: 64, batch: 48, q_len: 4, kv_len: 9000, mean_kv_len: 2500}
  - {heads: 16, kv_heads: 8, head_dim: 256, softcap: 50, window: 4096, q_len: 1500, kv_len: 7000}
