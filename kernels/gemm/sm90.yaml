# The built-in 16-bit GEMM for Hopper: TMA loads into a ring of stages, wgmma, persistent blocks.
name: gemm_sm90
op: gemm
source: sm90.cu
entry: gemm_sm90
include: [".."]
arch: sm_90a
dtype: [bf16, f16]
layout: nt

params:
  BM: [16, 32, 64, 128, 256]            # one tile of D is BM x BN
  BN: [16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256]
  BK: [64, 128, 256]                    # depth of one stage
  CONSUMERS: [1, 2]                     # warpgroups that multiply
  PINGPONG: [0, 1]                      # 1: consumers take tiles in turn; 0: they share each tile
  CLUSTER_M: [1, 2]                     # blocks that share each load of B
  CLUSTER_N: [1, 2]                     # blocks that share each load of A
  SPARE_STAGES: [0, 1, 2, 4]            # stages fewer than the most that fit
  GROUP: [1, 2, 4, 8, 16]               # tile order: the width of a band, in clusters
  ALONG_N: [0, 1]                       # tile order: 1 for bands of columns, 0 for bands of rows
  STREAM_B: [0, 1]                      # 1: L2 evicts B first
  PROMOTE: [128, 256]                   # bytes that L2 fetches at a time
runtime: [SPARE_STAGES, GROUP, ALONG_N, STREAM_B, PROMOTE]
default:
  {BM: 128, BN: 128, BK: 64, CONSUMERS: 2, PINGPONG: 0, CLUSTER_M: 1, CLUSTER_N: 1,
   SPARE_STAGES: 0, GROUP: 8, ALONG_N: 0, STREAM_B: 0, PROMOTE: 128}

derived:
  SHARERS: "PINGPONG ? 1 : CONSUMERS"   # warpgroups on one tile
  ACCUMULATORS: cdiv(BM / SHARERS, 64) * BN / 2
  STORE_N: "BN % 64 == 0 ? 64 : BN % 32 == 0 ? 32 : 16"
  STAGE_BYTES: (BM + BN) * BK * 2
  # Barriers, two store buffers for each warp with rows, and room for wgmma to read 64 rows of A.
  FIXED_BYTES: 1024 + CONSUMERS * min(BM / 16, 4) * 64 * STORE_N + max(64 - BM, 0) * 128
  STAGES: min((shared_max - FIXED_BYTES) / STAGE_BYTES, 24) - SPARE_STAGES
  CLUSTERS_M: cdiv(m, BM * CLUSTER_M)
  CLUSTERS_N: cdiv(n, BN * CLUSTER_N)
  CLUSTER: CLUSTER_M * CLUSTER_N
  WORK: CLUSTERS_M * CLUSTERS_N * batch

constraints:
  - STAGES >= 2
  - CONSUMERS == 2 or not PINGPONG
  - SHARERS == 1 or BM >= 128
  - BM / SHARERS <= 128
  - ACCUMULATORS <= 192
  - CLUSTER <= 2

requires:
  - n % 8 == 0
  - k % 8 == 0
  - max(max(m, n), max(k, WORK)) <= 1073741824

suits:
  - BM * CLUSTER_M < 2 * m or BM * CLUSTER_M == 16
  - BM >= 64 or m <= 128
  - BN < 2 * n or BN == 16
  - BK < 2 * k or BK == 64
  - BM * BN >= 8192 or WORK * CLUSTER <= 16 * sms
  - not PINGPONG or WORK * CLUSTER > sms

launch:
  grid: ["min(WORK, sms / CLUSTER) * CLUSTER"]
  block: [128 * (CONSUMERS + 1)]
  cluster: [CLUSTER]
  shared: FIXED_BYTES + STAGES * STAGE_BYTES
  args:
    - {tma: A, dims: [k, m, batch], box: [64, BM / CLUSTER_N, 1], swizzle: 128, l2_promotion: PROMOTE}
    - {tma: B, dims: [k, n, batch], box: [64, BN / CLUSTER_M, 1], swizzle: 128, l2_promotion: PROMOTE}
    - {tma: D, dims: [n, m, batch], box: [STORE_N, 16, 1], swizzle: STORE_N * 2}
    - {i32: CLUSTERS_M}
    - {i32: CLUSTERS_N}
    - {i32: WORK}
    - {i32: "cdiv(k, BK)"}
    - {i32: STAGES}
    # With one row or column of tiles, every order is the same.
    - {i32: "min(CLUSTERS_M, CLUSTERS_N) == 1 ? 1 : min(GROUP, ALONG_N ? CLUSTERS_N : CLUSTERS_M)"}
    - {i32: "min(CLUSTERS_M, CLUSTERS_N) == 1 ? 0 : ALONG_N"}
    - {i32: STREAM_B}
