# The tiles of sm80_fused.cuh, which grouped_gemm and experts use too.
include: [".."]
arch: sm_80
stand_in: true                          # only for the shapes that no other built-in runs

params:
  WM: [16, 32]                          # a warp's part of the sums is WM x WN
  WN: [16, 32]
  WARPS_M: [1, 2, 4]                    # and a block has WARPS_M x WARPS_N warps
  WARPS_N: [2, 4]
  STAGES: [2, 3, 4]
default: {WM: 32, WN: 32, WARPS_M: 2, WARPS_N: 4, STAGES: 3}

derived:
  BM: WM * WARPS_M
  BN: WN * WARPS_N
  THREADS: 32 * WARPS_M * WARPS_N
  SHARED: STAGES * (BM + BN) * 128

constraints:
  - THREADS <= 256
  - SHARED <= shared_max

dependent_launch: [early, late, exit]
