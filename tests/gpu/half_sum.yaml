op: gemm
source: half_sum.cu
entry: half_sum
dtype: f16
params: {THREADS: [64, 128], SKIPPED: [0]}
flags: {}
passes: []
launch:
  grid: ["cdiv(m * n, THREADS)"]
  block: [THREADS]
  args: [A, B, D, {i32: m}, {i32: n}, {i32: k}]
