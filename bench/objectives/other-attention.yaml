# Attention of other models, at lengths that fit no tile: 10 shapes.
name: other_attention
op: attention
dtype: bf16
shapes:
  # Qwen2.5 7B
  - {batch: 2, q_len: 3000, kv_len: 3000, heads: 28, kv_heads: 4, head_dim: 128, causal: true}
  - {batch: 1, q_len: 512, kv_len: 6000, heads: 28, kv_heads: 4, head_dim: 128, causal: true}
  - {batch: 24, q_len: 1, kv_len: 3000, heads: 28, kv_heads: 4, head_dim: 128}
  # Llama 3.2 1B
  - {batch: 4, q_len: 2048, kv_len: 2048, heads: 32, kv_heads: 8, head_dim: 64, causal: true}
  - {batch: 8, q_len: 1, kv_len: 4096, heads: 32, kv_heads: 8, head_dim: 64}
  # Gemma 2 9B
  - {batch: 2, q_len: 2048, kv_len: 2048, heads: 16, kv_heads: 8, head_dim: 256, causal: true}
  - {batch: 4, q_len: 1, kv_len: 4096, heads: 16, kv_heads: 8, head_dim: 256}
  # Whisper's encoder, a diffusion transformer, and one KV head with a long context
  - {batch: 4, q_len: 1500, kv_len: 1500, heads: 20, head_dim: 64}
  - {batch: 1, q_len: 4608, kv_len: 4608, heads: 24, head_dim: 128}
  - {batch: 1, q_len: 1, kv_len: 32768, heads: 8, kv_heads: 1, head_dim: 128}
