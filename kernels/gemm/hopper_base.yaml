# What the two GEMMs for Hopper share. It is no kernel by itself: hopper.yaml and hopper_split.yaml
# extend it, and each gives SHARERS, HELD, BUFFERS, STAGES, OVERLAP and the remaining parameters.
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
runtime: [LEAD, HEAD_START, STREAM_B, PROMOTE]
default: {BM: 128, CONSUMERS: 2, LEAD: 3, STREAM_B: 1}

derived:
  # The manifests with fine scales or SwiGLU replace these.
  NARROW: dtype == e4m3
  WIDE: dtype != e4m3
  TILE_ROWS: BM                         # from one tile to the next
  MATRICES_OF_B: batch
  STAGE_BYTES: OPERAND_BYTES
  LAST_ROW: LAST_PLAIN_ROW
  LAST_COLUMN: LAST_PLAIN_COLUMN
  # And they use these.
  BLOCK_SCALED: dtype == e4m3_block or dtype == e4m3_block_t
  SCALED: BLOCK_SCALED or dtype == e4m3_channel
  SCALE_BYTES: "SCALED * cdiv(SLABS * (BLOCK_SCALED ? (SWAP ? BN : BM) + 16 : BM + BN), 256) * 1024"
  # No strip of 16 rows of B may lie in two blocks of scales.
  SCALES_FIT: "not BLOCK_SCALED or SWAP or BN % 16 == 0"
  # With block scales a tile may be moved back only by whole strips of B, and by 16 bytes of A's scales.
  TOKENS_MOVE: dtype != e4m3_block_t or m % 4 == 0
  LAST_SCALED_ROW: "SWAP or TOKENS_MOVE ? LAST_PLAIN_ROW : 2147483647"
  LAST_SCALED_COLUMN: "(SWAP ? TOKENS_MOVE : not BLOCK_SCALED) ? LAST_PLAIN_COLUMN : 2147483647"
  STRIPS_ALIGNED: "not BLOCK_SCALED or n % 16 == 0"

  BLOCKS: cdiv(BM, 64 * SHARERS)
  MOST_HELD: "CONSUMERS == 3 ? 128 : NARROW ? 208 : 192"   # registers with sums, in each thread
  X_ROWS: "SWAP ? n : m"
  Y_ROWS: "SWAP ? m : n"
  A_K_INNERMOST: layout == nt or layout == nn
  B_K_INNERMOST: layout == nt or layout == tt
  X_K_INNERMOST: "SWAP ? B_K_INNERMOST : A_K_INNERMOST"
  Y_K_INNERMOST: "SWAP ? A_K_INNERMOST : B_K_INNERMOST"
  SLAB_K: "NARROW ? 128 : 64"
  DEPTH: cdiv(k, SLABS * SLAB_K)        # stages of a whole tile
  ALIGNED: k % SLAB_K == 0              # else each row of a slab lies in two lines of L2
  NEIGHBOURS: CLUSTER_M * CLUSTER_N
  CLUSTERS_M: cdiv(X_ROWS, TILE_ROWS * CLUSTER_M)
  CLUSTERS_N: cdiv(Y_ROWS, BN * CLUSTER_N)
  TILES: CLUSTERS_M * CLUSTERS_N * batch
  X_PARTS: "TURNS ? 1 : CLUSTER_N"
  Y_PARTS: "TURNS ? 1 : CLUSTER_M"
  # The rows of a slab that one block loads. An operand with fewer has a smaller box.
  X_BOX: "cdiv(X_K_INNERMOST ? min(BM, X_ROWS) : BM, X_PARTS)"
  Y_BOX: "cdiv(Y_K_INNERMOST ? min(BN, Y_ROWS) : BN, Y_PARTS)"
  A_BOX: "SWAP ? Y_BOX : X_BOX"
  B_BOX: "SWAP ? X_BOX : Y_BOX"
  B_SHARERS: "SWAP ? CLUSTER_N : CLUSTER_M"
  LAST_PLAIN_ROW: "OVERLAP ? max(X_ROWS - TILE_ROWS, 0) : 2147483647"      # where a tile may begin at the latest
  LAST_PLAIN_COLUMN: "OVERLAP ? max(Y_ROWS - BN, 0) : 2147483647"

  # Shared memory, as hopper_tile.cuh draws it.
  STORES_AT: 1024
  OPERAND_BYTES: (BM + BN) * SLABS * 128
  BYTES_PER_STORED_COLUMN: CONSUMERS * BUFFERS * 128
  STAGES_BESIDE_32: (227 * 1024 - STORES_AT - 32 * BYTES_PER_STORED_COLUMN) / STAGE_BYTES
  STAGES_BESIDE_64: (227 * 1024 - STORES_AT - 64 * BYTES_PER_STORED_COLUMN) / STAGE_BYTES
  # Warpgroups store in larger chunks unless that costs one of the first five stages.
  STORE_COLUMNS: >
    STORE == 3 ? (STAGES_BESIDE_64 < min(STAGES_BESIDE_32, 5) ? 32 : 64)
    : BN % 64 == 0 or BN > 64 and BN % 64 > 32 ? 64 : BN >= 32 ? 32 : 16
  STORE_BOX_WIDTH: "STORE == 3 ? 64 : SWAP ? 16 : STORE_COLUMNS"
  STORE_BOX_ROWS: >
    STORE == 3 ? (STORE_COLUMNS == 64 and BN % 16 == 0 ? 16 : 8) : SWAP ? min(STORE_COLUMNS, BN) : 16
  STAGES_AT: STORES_AT + BYTES_PER_STORED_COLUMN * STORE_COLUMNS
  STAGE_LIMIT: 16
  STRIP_COLUMN_BYTES: 64                # 16 sums

  # Costs for the estimates. They were measured on an H200, or fitted to recorded trials.
  LAUNCH_CYCLES: 4000
  EXTRA_BLOCK_CYCLES: 50                # for each of a consumer's blocks of 64 rows but the first
  ELEMENTS_STORED_PER_CYCLE: 32
  CYCLES_TO_ENTER_16_ROWS: 15           # about 136 bytes a cycle, into the two SMs of a TPC
  CYCLES_PER_UNALIGNED_ROW: 4
  CYCLES_TO_ADD_4_COLUMNS: 11           # of a block's e4m3 products, to its sums
  STORE_CYCLES: BM * BN / ELEMENTS_STORED_PER_CYCLE
  BLOCK_CYCLES: (BLOCKS - 1) * EXTRA_BLOCK_CYCLES

  # Limits on the time of one slab.
  LOADED_ROWS: BM / CLUSTER_N + BN / CLUSTER_M
  UNALIGNED_CYCLES: (not ALIGNED) * CYCLES_PER_UNALIGNED_ROW * LOADED_ROWS
  # Rows that enter the two SMs of a TPC. What both get by multicast counts once.
  PAIR_ROWS: "(CLUSTER_M == 1 and CLUSTER_N > 1 ? 1 : 2) * BM + (CLUSTER_M > 1 ? 1 : 2) * BN"
  ENTERING_CYCLES: CYCLES_TO_ENTER_16_ROWS * PAIR_ROWS / 16
  # With e4m3, a warpgroup that has the tensor cores to itself leaves them idle while it adds.
  ADDING_CYCLES: (NARROW and SHARERS == 1) * BLOCKS * BN * CYCLES_TO_ADD_4_COLUMNS / 4

defines:
  STORE_N: STORE_COLUMNS
  BOX_ROWS: STORE_BOX_ROWS
  STORE_BUFFERS: BUFFERS
  HELD_REGISTERS: HELD
  STAGE_LIMIT: STAGE_LIMIT
  # The kernel asserts that these agree with its own layout.
  MANIFEST_STAGES_AT: STAGES_AT
  MANIFEST_STAGE_BYTES: STAGE_BYTES
  MANIFEST_STRIP_BYTES: BN * STRIP_COLUMN_BYTES

constraints:
  - NEIGHBOURS > 1 or not TURNS
  - SWAP or BN >= 16
  - STORE != 3 or SWAP and BN >= 64 and BM == 64 * BLOCKS * SHARERS
  - Y_K_INNERMOST or BN % 64 == 0
  - WIDE or layout == nt
  - HELD <= MOST_HELD
  - CONSUMERS < 3 or BN <= 200          # one wgmma must fit in the registers that a thread starts with
  - STAGES >= 3

requires:
  - "(A_K_INNERMOST ? k : m) % (SLAB_K / 8) == 0 and (B_K_INNERMOST ? k : n) % (SLAB_K / 8) == 0"
  - n % 8 == 0 or STORE == 2 and n > 8
  - max(m, n, k, TILES) <= 1073741824

suits:
  - (STORE == 2) == (n % 8 != 0)

prefer:
  STORE: 3
  STREAM_B: m <= 256

flags: {ptxas.register-usage-level: [0, 10]}
dependent_launch: [late, early, exit]

launch:
  block: [128 * (CONSUMERS + 1)]
  args:
    - tma: A
      dims: ["A_K_INNERMOST ? k : m", "A_K_INNERMOST ? m : k", batch]
      box: [SLAB_K, "A_K_INNERMOST ? A_BOX : 64 / (SWAP ? Y_PARTS : X_PARTS)", 1]
      swizzle: 128
      l2_promotion: PROMOTE
    - tma: B
      dims: ["B_K_INNERMOST ? k : n", "B_K_INNERMOST ? n : k", MATRICES_OF_B]
      box: [SLAB_K, "B_K_INNERMOST ? B_BOX : 64 / (SWAP ? X_PARTS : Y_PARTS)", 1]
      swizzle: 128
      l2_promotion: PROMOTE
    - tma: D                            # not used if STORE is 1 or 2, but it must be valid
      dims: [n / 8 * 8, m, batch]
      strides: [n / 8 * 8, n / 8 * 8 * m]
      box: [STORE_BOX_WIDTH, STORE_BOX_ROWS, 1]
      swizzle: STORE_BOX_WIDTH * 2
    - type: Problem
      struct:
        d: D
        bias: bias
        scale_a: scale_a
        scale_b: scale_b
        partials: partials
        flags: flags
        m: {i32: m}
        n: {i32: n}
        stages: {i32: STAGES}
        stage_load: {u32: (X_BOX * X_PARTS + Y_BOX * Y_PARTS) * SLABS * 128}
        stream_b: {i32: STREAM_B}
        # A lead of the whole ring would be a deadlock.
        lead: {i32: "SHARERS > 1 and WIDE ? min(LEAD, STAGES - 1) : 0"}
        head_start: {i32: HEAD_START}
