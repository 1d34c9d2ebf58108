# The linear layers of Qwen3 14B, for any number of tokens up to 8192.
name: qwen_linear
op: gemm
dtype: bf16
m: 1..8192
shapes:
  - {n: 7168, k: 5120}  # qkv
  - {n: 5120, k: 5120}  # attention output
  - {n: 34816, k: 5120}  # gate and up
  - {n: 5120, k: 17408}  # down
