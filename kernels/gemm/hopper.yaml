# The GEMM for Hopper with persistent blocks, for shapes with enough tiles to fill the GPU.
name: gemm_sm90
op: gemm
source: hopper.cu
entry: gemm_sm90
include: [".."]
arch: sm_90a
dtype: [bf16, f16, e4m3]
layout: [nt, nn, tn, tt]
epilogue: [none, bias, bias_relu, bias_gelu]

params:
  SWAP: [0, 1]                          # 1: BM runs along n, and BN along m
  BM: [64, 128, 192, 256]               # one tile is BM x BN
  BN: [8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 136, 144, 152, 160, 168, 176,
       184, 192, 200, 208, 216, 224, 232, 240, 248, 256]
  SLABS: [1, 2]                         # depth of a stage, in steps of 128 bytes
  CONSUMERS: [1, 2, 3]                  # warpgroups that multiply
  PINGPONG: [0, 1]                      # 1: consumers take tiles in turn; 0: they share each tile
  CLUSTER_M: [1, 2]                     # blocks that share each load of the BN rows
  CLUSTER_N: [1, 2]                     # blocks that share each load of the BM rows
  TURNS: [0, 1]                         # 1: they take turns at whole slabs; 0: each loads a part
  STORE: [0, 1, 2]                      # D leaves by TMA, in vectors, or element by element
  DEFER: [0, 1]                         # 1: a tile is stored under the next one's products
  STREAM_K: [0, 1]                      # 1: the tiles of a part-filled wave are cut along k
  EXTRA_WAVE: [0, 1]                    # 1: and so are those of one full wave
  LEAD: [0, 2, 3, 4]                    # stages by which one consumer finishes before the next
  HEAD_START: [0, 1, 2, 4]              # slabs that are fetched before the barriers exist
  GROUP: [1, 2, 4, 8, 16]               # tile order: the width of a band, in clusters
  ALONG_N: [0, 1]                       # tile order: which way the bands run
  BY_GPC: [0, 1]                        # tile order: 1 if the clusters of a GPC follow each other
  STREAM_B: [0, 1]                      # 1: L2 evicts B first
  PROMOTE: [0, 128]                     # bytes that L2 fetches at a time
runtime: [EXTRA_WAVE, LEAD, HEAD_START, GROUP, ALONG_N, BY_GPC, STREAM_B, PROMOTE]
default:
  {SWAP: 0, BM: 128, BN: 128, SLABS: 1, CONSUMERS: 2, STORE: "n % 8 != 0 ? 2 : dtype == e4m3 ? 1 : 0",
   GROUP: 8, LEAD: 3, HEAD_START: 1, STREAM_B: 1}

derived:
  SHARERS: "PINGPONG ? 1 : CONSUMERS"   # warpgroups on one tile
  BLOCKS: cdiv(BM, 64 * SHARERS)
  HELD: (BLOCKS + (dtype == e4m3)) * BN / 2 + DEFER * BLOCKS * cdiv(BN, STORE_COLUMNS) * STORE_COLUMNS / 4
  BUFFERS: "STORE == 0 and not DEFER ? 2 : 1"
  X_ROWS: "SWAP ? n : m"
  Y_ROWS: "SWAP ? m : n"
  A_K_INNERMOST: layout == nt or layout == nn
  B_K_INNERMOST: layout == nt or layout == tt
  X_K_INNERMOST: "SWAP ? B_K_INNERMOST : A_K_INNERMOST"
  Y_K_INNERMOST: "SWAP ? A_K_INNERMOST : B_K_INNERMOST"
  SLAB_K: "dtype == e4m3 ? 128 : 64"
  DEPTH: cdiv(k, SLABS * SLAB_K)        # stages of a whole tile
  SLABS_IN_K: cdiv(k, SLAB_K)
  ALIGNED: k % SLAB_K == 0              # else each row of a slab lies in two lines of L2
  NEIGHBOURS: CLUSTER_M * CLUSTER_N
  CLUSTERS_M: cdiv(X_ROWS, BM * CLUSTER_M)
  CLUSTERS_N: cdiv(Y_ROWS, BN * CLUSTER_N)
  TILES: CLUSTERS_M * CLUSTERS_N * batch
  X_PARTS: "TURNS ? 1 : CLUSTER_N"
  Y_PARTS: "TURNS ? 1 : CLUSTER_M"
  # The rows of a slab that one block loads. An operand with fewer has a smaller box.
  X_BOX: "cdiv(X_K_INNERMOST ? min(BM, X_ROWS) : BM, X_PARTS)"
  Y_BOX: "cdiv(Y_K_INNERMOST ? min(BN, Y_ROWS) : BN, Y_PARTS)"
  A_BOX: "SWAP ? Y_BOX : X_BOX"
  B_BOX: "SWAP ? X_BOX : Y_BOX"
  STORE_COLUMNS: "BN % 64 == 0 or BN > 64 and BN % 64 > 32 ? 64 : BN >= 32 ? 32 : 16"
  STAGE_BYTES: (BM + BN) * SLABS * 128
  STAGES_AT: 1024 + CONSUMERS * BUFFERS * 128 * STORE_COLUMNS
  STAGES: min((shared_max - STAGES_AT) / STAGE_BYTES, 16)
  SLOTS: sms / NEIGHBOURS
  RAGGED_TILES: "TILES % SLOTS == 0 ? 0 : TILES % SLOTS + (EXTRA_WAVE and TILES > SLOTS) * SLOTS"
  # The limit on DEPTH keeps the schedule's products within 32 bits.
  STREAMED: "STREAM_K and RAGGED_TILES * DEPTH >= 2 * SLOTS and DEPTH <= 16384 ? RAGGED_TILES : 0"
  GRID: "(STREAMED ? SLOTS : min(TILES, SLOTS)) * NEIGHBOURS"
  LOADED_ROWS: BM / CLUSTER_N + BN / CLUSTER_M
  # Rows that enter the two SMs of a TPC, one in each cycle. What both get by multicast counts once.
  PAIR_ROWS: "(CLUSTER_M == 1 and CLUSTER_N > 1 ? 1 : 2) * BM + (CLUSTER_M > 1 ? 1 : 2) * BN"
  # With e4m3, a warpgroup that has the tensor cores to itself leaves them idle while it adds.
  ADDING_CYCLES: (dtype == e4m3 and SHARERS == 1) * BLOCKS * BN * 11 / 4
  SLAB_CYCLES: >
    max(BM * BN / 32, ADDING_CYCLES, 15 * PAIR_ROWS / 16, (not ALIGNED) * 4 * LOADED_ROWS) +
    (BM + BN) / 4 + min(BM * 8 / BN, 24) + (SHARERS == 1) * 16
  # With one row or column of tiles, every order is the same.
  ORDERED: min(CLUSTERS_M, CLUSTERS_N) > 1
  ACROSS: "ORDERED and ALONG_N ? CLUSTERS_N : CLUSTERS_M"
  LENGTH: "ORDERED and ALONG_N ? CLUSTERS_M : CLUSTERS_N"
  BAND_WIDTH: "ORDERED ? min(GROUP, ACROSS) : 1"
  # Tiles may overlap only if their sums cannot differ in order.
  OVERLAP: not STREAMED
defines: {SPLITTING: 0, STORE_N: STORE_COLUMNS, STORE_BUFFERS: BUFFERS, HELD_REGISTERS: HELD}

constraints:
  - NEIGHBOURS == 2 or not BY_GPC
  - NEIGHBOURS > 1 or not TURNS
  - NEIGHBOURS <= 2
  - CONSUMERS == 2 or not PINGPONG
  - not (DEFER and PINGPONG)
  - SWAP or BN >= 16
  - BM == 64 * BLOCKS * SHARERS
  - (BLOCKS + (dtype == e4m3)) * BN / 2 <= 208
  - Y_K_INNERMOST or BN % 64 == 0
  - dtype != e4m3 or layout == nt
  - "HELD <= (CONSUMERS == 3 ? 128 : dtype == e4m3 ? 208 : 192)"
  - CONSUMERS < 3 or BN <= 200          # one wgmma must fit in the registers that a thread starts with
  - STAGES >= 3

requires:
  - "(A_K_INNERMOST ? k : m) % (SLAB_K / 8) == 0 and (B_K_INNERMOST ? k : n) % (SLAB_K / 8) == 0"
  - n % 8 == 0 or STORE == 2 and n > 8
  - max(m, n, k, TILES) <= 1073741824

suits:
  - m > 128 or n * batch > 256 * sms or batch > 1 and cdiv(n, 128) * batch > sms
  - "(SWAP ? m : n) > BN * CLUSTER_N / 2 or BN * CLUSTER_N <= (Y_K_INNERMOST ? 16 : 64)"
  - "(SWAP ? n : m) > BM * CLUSTER_M / 2 or BM * CLUSTER_M == 64"
  - (STORE == 2) == (n % 8 != 0)
  - TILES > SLOTS or not PINGPONG
  - TILES > SLOTS or not DEFER
  - STREAM_K or not EXTRA_WAVE
  - TILES % SLOTS != 0 or not STREAM_K
  - STREAMED or not STREAM_K

# In cycles. A slab takes the longer of its products and its way into the SM.
estimate: >
  (STREAM_K ? TILES * SLABS_IN_K * 103 / (100 * SLOTS) : cdiv(TILES, SLOTS) * SLABS_IN_K) * SLAB_CYCLES +
  (PINGPONG ? 1 : cdiv(TILES, SLOTS)) * (300 + BM * BN / 32) + (BLOCKS - 1) * 50 +
  STREAM_K * (2000 + BM * BN / 16 * (2 + cdiv(SLOTS, TILES))) + 4000

flags: {ptxas.register-usage-level: [0, 10]}
constants: [n, k]

buffers:
  partials: {bytes: "STREAMED ? GRID * BM * BN * 4 : 0"}
  flags: {bytes: "STREAMED ? GRID * BM / 2 : 0"}

launch:
  grid: [GRID]
  block: [128 * (CONSUMERS + 1)]
  cluster: [NEIGHBOURS]
  shared: STAGES_AT + STAGES * STAGE_BYTES
  args:
    - tma: A
      dims: ["A_K_INNERMOST ? k : m", "A_K_INNERMOST ? m : k", batch]
      box: [SLAB_K, "A_K_INNERMOST ? A_BOX : 64 / (SWAP ? Y_PARTS : X_PARTS)", 1]
      swizzle: 128
      l2_promotion: PROMOTE
    - tma: B
      dims: ["B_K_INNERMOST ? k : n", "B_K_INNERMOST ? n : k", batch]
      box: [SLAB_K, "B_K_INNERMOST ? B_BOX : 64 / (SWAP ? X_PARTS : Y_PARTS)", 1]
      swizzle: 128
      l2_promotion: PROMOTE
    - tma: D                            # not used unless STORE is 0, but it must be valid
      dims: [n / 8 * 8, m, batch]
      strides: [n / 8 * 8, n / 8 * 8 * m]
      box: ["SWAP ? 16 : STORE_COLUMNS", "SWAP ? min(STORE_COLUMNS, BN) : 16", 1]
      swizzle: "SWAP ? 32 : STORE_COLUMNS * 2"
    # A lead of the whole ring would be a deadlock.
    - struct: [D, bias, scale_a, scale_b, partials, flags, {i32: m}, {i32: n}, {i32: STAGES},
               {u32: (X_BOX * X_PARTS + Y_BOX * Y_PARTS) * SLABS * 128}, {i32: STREAM_B},
               {i32: "SHARERS > 1 and dtype != e4m3 ? min(LEAD, STAGES - 1) : 0"}, {i32: HEAD_START}]
    - struct:
        - {i32: "OVERLAP ? max(X_ROWS - BM, 0) : 2147483647"}
        - {i32: "OVERLAP ? max(Y_ROWS - BN, 0) : 2147483647"}
        - {u32: ACROSS}
        - {u32: LENGTH}
        - {u32: TILES}
        - {u32: STREAMED}
        - {u32: DEPTH}
        - {u32: BAND_WIDTH}
        - {u32: 4294967295 / (BAND_WIDTH * LENGTH)}
        - {u32: 4294967295 / BAND_WIDTH}
        - {u32: "4294967295 / max(ACROSS % BAND_WIDTH, 1)"}
        - {i32: ORDERED and ALONG_N}
        - {i32: ORDERED and BY_GPC and GRID > 8}
