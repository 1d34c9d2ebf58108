# `make lint` checks the Python module that this gives.
op: varlen_attention
kernel: varlen_attention_sm80
shapes:
  - {q_len: 1, kv_len: 16, heads: 1, head_dim: 64, dtype: f16}
