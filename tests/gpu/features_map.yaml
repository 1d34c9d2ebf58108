op: gemm
source: features.cu
entry: features::through_map
arch: sm_90
dtype: f32
requires: [m % 4 == 0, k % 32 == 0]
launch:
  grid: ["cdiv(n, 32)", "cdiv(m, 8)", batch]
  block: [32, 8]
  args:
    - {tma: A, dims: [32, k / 32, 4, m / 4, batch], box: [32, 1, 4, 2, 1], by: pointer}
    - B
    - D
    - {i32: m}
    - {i32: n}
    - {i32: k}
