# One of the shapes in llama-prefill.yaml, for a short run of passes.sh.
name: llama_prefill
op: attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
shapes: [{batch: 4, q_len: 2048, kv_len: 2048, causal: true}]
