op: gemm
source: hoarder.cu
entry: hoarder
dtype: f32
params: {KEEP: [0, 1]}
requires: [m == 1, n % 4 == 0, k % 4 == 0]
launch:
  grid: [n / 4]
  block: [128]
  args: [A, B, D, {i32: k}]
