# One of the shapes in llama-decode.yaml, for a short run of passes.sh.
name: llama_decode
op: attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
shapes: [{batch: 16, q_len: 1, kv_len: 8192}]
