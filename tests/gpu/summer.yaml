op: gemm
source: summer.cu
entry: summer
dtype: f32
params: {WAY: [0, 1, 2, 3]}
requires: [batch == 1, WAY != 3 or m * n <= 8192] # blocks that wait must all run at once
flags: {}
buffers:
  finished: {bytes: 4, fill: 0}
launch:
  grid: ["cdiv(m * n, 128)"]
  block: [128]
  args: [A, B, D, {i32: m}, {i32: n}, {i32: k}, finished]
