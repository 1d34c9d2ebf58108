# `make lint` checks the Python module that this gives.
op: experts
kernel: experts_sm80
shapes:
  - {tokens: 1, picks: 1, experts: 2, inner: 16, hidden: 16, dtype: f16}
