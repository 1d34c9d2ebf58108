op: gemm
source: roamer.cu
entry: roamer
dtype: f32
params: {FEW: [0, 1], CLUSTER: [1, 16]}
runtime: [FEW, CLUSTER]
default: {FEW: 0, CLUSTER: 1}
requires: [m == 1, k % 4 == 0, batch == 1]
flags: {}
passes: []
launch:
  grid: ["FEW ? 4 : cdiv(sms, CLUSTER) * CLUSTER"]
  block: [1024]
  cluster: ["FEW ? 1 : CLUSTER"]
  args: [A, B, D, {i32: n}, {i32: k}]
