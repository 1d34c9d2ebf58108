# A few of the shapes in llama-linear.yaml, for a short run of passes.sh.
name: llama_linear
op: gemm
dtype: bf16
shapes:
  - {m: 16, n: 6144, k: 4096, weight: 100}
  - {m: 256, n: 6144, k: 4096, weight: 50}
  - {m: 4096, n: 6144, k: 4096, weight: 6}
