op: gemm
source: features.cu
entry: "features::plain::multiply<{dtype}, {THREADS}, {SHARED_BYTES}>"
dtype: f32
layout: [nn, nt, tn, tt]
params: {THREADS: [128], KILOBYTES: [1, 49, 96]}
derived: {SHARED_BYTES: 1024 * KILOBYTES}
launch:
  grid: ["cdiv(m * n, THREADS)"]
  block: [THREADS]
  shared: SHARED_BYTES
  args: [A, B, D, {i32: m}, {i32: n}, {i32: k}]
