op: gemm
source: features.cu
dtype: f32
params: {SPLIT: [3]}
runtime: [SPLIT]
buffers:
  sums: {bytes: 4 * m * n, fill: 0}
  peaks: {bytes: 4 * m * n, fill: -inf}
launch:
  - entry: features::add_parts
    grid: ["cdiv(m * n, 128)", SPLIT]
    block: [128]
    args: [A, B, sums, {i32: m}, {i32: n}, {i32: k}]
  - entry: features::raise_peaks
    grid: ["cdiv(m * n, 64)"]
    block: [64]
    args: [sums, peaks, {i32: m * n}]
  - entry: features::copy_out
    grid: ["cdiv(m * n, 256)"]
    block: [256]
    args: [peaks, D, {i64: m * n}]
