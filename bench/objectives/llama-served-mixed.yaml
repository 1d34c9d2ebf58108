# Steps of Llama 3.1 8B that hold both prefill and decode. Each four were drawn at random, by their
# counts, from what `import --op varlen_attention` makes of the start of a public request trace.
name: llama_served_mixed
op: varlen_attention
dtype: bf16
heads: 32
kv_heads: 8
head_dim: 128
causal: true
page_size: 16
shapes:
  # Azure 2023, code (Patel et al., Splitwise, ISCA 2024; CC-BY-4.0)
  - {batch: 4, q_len: 4096, kv_len: 4096, tokens: 4100, mean_kv_len: 1536, prefill_kv_len: 3072}
  - {batch: 64, q_len: 4096, kv_len: 8192, tokens: 8256, mean_kv_len: 3072, prefill_kv_len: 3072}
  - {batch: 32, q_len: 4096, kv_len: 8192, tokens: 8224, mean_kv_len: 3072, prefill_kv_len: 3072}
  - {batch: 8, q_len: 1024, kv_len: 4096, tokens: 1032, mean_kv_len: 2048, prefill_kv_len: 1024}
  # Azure 2023, conversation (likewise)
  - {batch: 16, q_len: 512, kv_len: 4096, tokens: 528, mean_kv_len: 1536, prefill_kv_len: 512}
  - {batch: 32, q_len: 2048, kv_len: 4096, tokens: 1568, mean_kv_len: 1536, prefill_kv_len: 1536}
  - {batch: 32, q_len: 2048, kv_len: 2048, tokens: 1568, mean_kv_len: 1536, prefill_kv_len: 1536}
  - {batch: 16, q_len: 2048, kv_len: 2048, tokens: 1552, mean_kv_len: 1536, prefill_kv_len: 1536}
  # Mooncake, conversation (Apache-2.0), with --max-batch 32 --step-tokens 2048 to fit one GPU
  - {batch: 32, q_len: 2048, kv_len: 65536, tokens: 2080, mean_kv_len: 16384, prefill_kv_len: 24576}
  - {batch: 32, q_len: 2048, kv_len: 131072, tokens: 2080, mean_kv_len: 24576, prefill_kv_len: 24576}
  - {batch: 32, q_len: 2048, kv_len: 32768, tokens: 2080, mean_kv_len: 12288, prefill_kv_len: 12288}
  - {batch: 16, q_len: 2048, kv_len: 32768, tokens: 2064, mean_kv_len: 12288, prefill_kv_len: 12288}
