# Qwen3 32B's linear layers with block-scaled FP8: 12 shapes.
name: qwen_block_fp8
op: gemm
dtype: e4m3_block_t
shapes:
  - {m: [16, 256, 4096], n: 10240, k: 5120}
  - {m: [16, 256, 4096], n: 5120, k: 8192}
  - {m: [16, 256, 4096], n: 51200, k: 5120}
  - {m: [16, 256, 4096], n: 5120, k: 25600}
