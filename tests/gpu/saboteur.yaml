op: gemm
source: saboteur.cu
entry: saboteur
dtype: f32
params:
  FLAW: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 16, 17]
  DELAY: [10, 20, 40]
default: {FLAW: 0, DELAY: 40}
constraints: [FLAW == 0 or DELAY == 10]
flags: {}
passes: []
launch:
  grid: ["cdiv(m * n, 128)"]
  block: ["FLAW == 3 ? 2048 : 128"]
  args: [A, B, D, {i32: m}, {i32: n}, {i32: k}]
