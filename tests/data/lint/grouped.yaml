# `make lint` checks the Python module that this gives.
op: grouped_gemm
kernel: grouped_gemm_sm80
shapes:
  - {tokens: 1, picks: 1, experts: 2, n: 16, k: 16, dtype: f16}
