# The GEMM for Hopper with one tile for each cluster, whose blocks divide k among them.
name: gemm_split_sm90
op: gemm
source: hopper.cu
entry: gemm_sm90
include: [".."]
arch: sm_90a
dtype: [bf16, f16, e4m3]
layout: [nt, nn, tn, tt]
epilogue: [none, bias, bias_relu, bias_gelu]

params:
  # Those without a comment are as in hopper.yaml.
  SWAP: [0, 1]
  BM: [16, 32, 48, 64, 80, 96, 112, 128, 192, 224, 256]
  BN: [8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120, 128, 136, 144, 152, 160, 168, 176,
       184, 192, 200, 208, 216, 224, 232, 240, 248, 256]
  SLABS: [1, 2, 4]
  CONSUMERS: [1, 2, 3]
  CLUSTER_M: [1, 2, 4]
  CLUSTER_N: [1, 2, 4]
  TURNS: [0, 1]
  STORE: [0, 1, 2]
  STREAM_K: [0, 1]                      # 1: several clusters divide k, through the workspace
  SPLIT: [1, 2, 3, 4, 5, 6, 8]          # blocks of a cluster that divide k
  RING_KB: [72, 104, 144, 228]          # the most shared memory for stages
  INBOX: [0, 1]                         # 1: sums are received beside the stages; 0: over them
  LEAD: [0, 2, 3, 4]
  HEAD_START: [0, 1, 2, 4, 8]
  STREAM_B: [0, 1]
  PROMOTE: [0, 128]
runtime: [SPLIT, RING_KB, INBOX, LEAD, HEAD_START, STREAM_B, PROMOTE]
default:
  {SWAP: 1, BM: 128, BN: "m <= 32 ? 32 : 128", SLABS: "m <= 32 ? 2 : 1", CONSUMERS: 2,
   STORE: "n % 8 != 0 ? 2 : m <= 128 ? 1 : 0", RING_KB: "m <= 64 ? 144 : 228", INBOX: 1, LEAD: 3,
   HEAD_START: "m <= 128 ? 2 : 1", STREAM_B: 1}

derived:
  SHARERS: CONSUMERS
  BLOCKS: cdiv(BM, 64 * SHARERS)
  HELD: (BLOCKS + (dtype == e4m3)) * BN / 2
  BUFFERS: "STORE == 0 ? 2 : 1"
  X_ROWS: "SWAP ? n : m"
  Y_ROWS: "SWAP ? m : n"
  A_K_INNERMOST: layout == nt or layout == nn
  B_K_INNERMOST: layout == nt or layout == tt
  X_K_INNERMOST: "SWAP ? B_K_INNERMOST : A_K_INNERMOST"
  Y_K_INNERMOST: "SWAP ? A_K_INNERMOST : B_K_INNERMOST"
  SLAB_K: "dtype == e4m3 ? 128 : 64"
  DEPTH: cdiv(k, SLABS * SLAB_K)        # stages of a whole tile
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
  SPARE: (64 * BLOCKS * SHARERS - BM) * 128   # wgmma reads whole blocks of 64 rows
  INBOX_BYTES: cdiv(BM / 16, SPLIT) * (SPLIT - 1) * BN * 64
  STAGES: min(min(shared_max - STAGES_AT - SPARE - INBOX * INBOX_BYTES, RING_KB * 1024) / STAGE_BYTES, 16)
  RING_BYTES: STAGES * STAGE_BYTES + SPARE
  # Each slice has a stage, even with SLABS of 4.
  PARTS: "STREAM_K ? max(min(ROOM / (TILES * CLUSTER), k / (4 * SLAB_K * SPLIT)), 1) : 1"
  USED_SPLIT: "DEPTH >= SPLIT ? SPLIT : 1"
  USED_OWNED: cdiv(BM / 16, USED_SPLIT)
  SLICES: USED_SPLIT * PARTS
  BLOCKS_IN_ALL: TILES * CLUSTER * PARTS
  CLUSTER: NEIGHBOURS * SPLIT
  # Clusters lie within one GPC, so those of more than two blocks leave SMs unused.
  ROOM: "CLUSTER <= 2 ? sms : CLUSTER % 4 == 0 ? sms * 10 / 11 : CLUSTER == 3 ? sms * 8 / 9 : sms * 7 / 9"
  LOADED_ROWS: BM / CLUSTER_N + BN / CLUSTER_M
  # Rows that enter the two SMs of a TPC, one in each cycle. What both get by multicast counts once.
  PAIR_ROWS: "(CLUSTER_M == 1 and CLUSTER_N > 1 ? 1 : 2) * BM + (CLUSTER_M > 1 ? 1 : 2) * BN"
  # With e4m3, a warpgroup that has the tensor cores to itself leaves them idle while it adds.
  ADDING_CYCLES: (dtype == e4m3 and SHARERS == 1) * BLOCKS * BN * 11 / 4
  SLAB_CYCLES: >
    max(BLOCKS * SHARERS * max(2 * BN, 64 + BN), ADDING_CYCLES, 15 * PAIR_ROWS / 16,
        (not ALIGNED) * 4 * LOADED_ROWS, 130)
  WORK_CYCLES: cdiv(BLOCKS_IN_ALL, ROOM) * cdiv(k, SLAB_K * SPLIT * PARTS) * SLAB_CYCLES
  # Rows that L2 delivers. Most reads of the smaller operand are merged on the way.
  L2_ROWS: >
    X_ROWS >= Y_ROWS ? X_ROWS * CLUSTERS_N + Y_ROWS * (2 + CLUSTERS_M) / 3
    : Y_ROWS * CLUSTERS_M + X_ROWS * (2 + CLUSTERS_N) / 3
  MEMORY_CYCLES: (max((m + n) * 7 / 4, L2_ROWS) * 7 + L2_ROWS) / 8 * cdiv(k, SLAB_K) * batch / 26
  # Tiles may overlap only if their sums cannot differ, and a + b is b + a.
  OVERLAP: SLICES <= 2
defines:
  {SPLITTING: 1, PINGPONG: 0, DEFER: 0, STORE_N: STORE_COLUMNS,
   STORE_BUFFERS: BUFFERS, HELD_REGISTERS: HELD}

constraints:
  - NEIGHBOURS > 1 or not TURNS
  - CLUSTER <= 8
  - INBOX or SPLIT > 1
  - BM > 64 * (BLOCKS * SHARERS - 1)    # no block is empty
  - SWAP or BN >= 16
  - X_K_INNERMOST or BM % 64 == 0
  - Y_K_INNERMOST or BN % 64 == 0
  - dtype != e4m3 or layout == nt
  - "HELD <= (CONSUMERS == 3 ? 128 : dtype == e4m3 ? 208 : 192)"
  - CONSUMERS < 3 or BN <= 200          # one wgmma must fit in the registers that a thread starts with
  - STAGES >= 3
  - INBOX or INBOX_BYTES <= RING_BYTES

requires:
  - "(A_K_INNERMOST ? k : m) % (SLAB_K / 8) == 0 and (B_K_INNERMOST ? k : n) % (SLAB_K / 8) == 0"
  - n % 8 == 0 or STORE == 2 and n > 8
  - max(m, n, k, TILES) <= 1073741824

suits:
  - "Y_ROWS > BN * CLUSTER_N * 3 / 4 or BN * CLUSTER_N <= 16 or BN * CLUSTER_N < Y_ROWS + (Y_K_INNERMOST ? 8 : 64)"
  - "X_ROWS > BM * CLUSTER_M * 3 / 4 or BM * CLUSTER_M < X_ROWS + (X_K_INNERMOST ? 16 : 64)"
  - TILES * NEIGHBOURS <= 2 * sms
  - TILES * CLUSTER <= 2 * sms
  - not STREAM_K or m * n <= 262144
  - STREAM_K == (PARTS > 1)
  - k > (SPLIT - 1) * SLAB_K
  - DEPTH >= SPLIT
  - SLABS > 1 or BM + BN > 104 or k <= 4 * SLAB_K * SPLIT   # a stage takes about 200 cycles at least
  - BLOCKS_IN_ALL <= ROOM or BLOCKS_IN_ALL <= 2 * ROOM and HELD <= 32 and CLUSTER <= 2
  - BLOCKS_IN_ALL <= ROOM or RING_KB <= 104
  - BLOCKS_IN_ALL > ROOM or RING_KB >= 104
  - CONSUMERS == cdiv(BM, 64) or CONSUMERS <= 2 and BM >= 128
  - (STORE == 2) == (n % 8 != 0)

# In cycles: the longer of a block's work and the time that memory takes, and then the merging.
estimate: >
  max(WORK_CYCLES, MEMORY_CYCLES) + min(WORK_CYCLES, MEMORY_CYCLES) / 8 + BM * BN / 32 +
  (SPLIT > 1) * (150 + INBOX_BYTES / 24) + STREAM_K * (4000 + PARTS * BN * 2) + (BLOCKS - 1) * 50 +
  (NEIGHBOURS > 1) * 50 + (BLOCKS * SHARERS * 64 - BM) + 4000

flags: {ptxas.register-usage-level: [0, 10]}

buffers:
  partials: {bytes: "PARTS > 1 ? BLOCKS_IN_ALL * BM * BN * 4 : 0"}
  flags: {bytes: "PARTS > 1 ? BLOCKS_IN_ALL * BM / 2 : 0"}

launch:
  grid: [CLUSTERS_M * CLUSTER_M, CLUSTERS_N * CLUSTER_N, SLICES * batch]
  block: [128 * (CONSUMERS + 1)]
  cluster: [CLUSTER_M, CLUSTER_N, USED_SPLIT]
  shared: STAGES_AT + RING_BYTES + INBOX * INBOX_BYTES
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
        - {u32: USED_SPLIT}
        - {u32: "cdiv(1 << 31, USED_SPLIT)"}
        - {u32: SLICES}
        - {u32: "cdiv(1 << 31, SLICES)"}
        - {u32: USED_OWNED}
        - {u32: "cdiv(1 << 31, USED_OWNED)"}
        - {u32: DEPTH / SLICES}
        - {u32: DEPTH % SLICES}
        - {u32: STAGES_AT + INBOX * RING_BYTES}
