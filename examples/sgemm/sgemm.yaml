# How to compile and launch the kernel of sgemm.cu.
op: gemm
source: sgemm.cu
entry: "sgemm<{BM}, {BN}, {BK}, {TM}, {TN}>"
dtype: f32
layout: nn
params: {BM: [32, 64, 128], BN: [64, 128], BK: [8, 16], TM: [4, 8], TN: [4, 8]}
default: {BM: 64, BN: 64, BK: 16, TM: 4, TN: 4}
derived: {THREADS: (BM / TM) * (BN / TN)}
constraints: [THREADS >= 64, THREADS <= 512]
launch:
  grid: ["cdiv(n, BN)", "cdiv(m, BM)"]
  block: [THREADS]
  args: [{i32: m}, {i32: n}, {i32: k}, {f32: 1.0}, A, B, {f32: 0.0}, D]
