# The parameters of hopper.cu. What extends this gives UNITS, the slabs of 64 rows in an expert's weights.
include: ["..", "../gemm", ".", "../.."]
arch: sm_90a

params:
  BN: [8, 16, 24, 32, 40, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192]   # tokens in a tile
  CONSUMERS: [1, 2]                     # warpgroups, which multiply 128 rows of weights each
  PINGPONG: [0, 1]                      # 1: they take tiles in turn; 0: they share each tile
  SLABS: [1, 2]                         # depth of a stage, in steps of 128 bytes
  STORE: [1, 3]                         # rows leave in pieces of 32 bytes, or of 128
  RING_KB: [72, 104, 228]               # the most shared memory for stages
  STREAM_B: [0, 1]                      # 1: L2 evicts the weights first
runtime: [RING_KB, STREAM_B]
default:
  {BN: "ROWS <= 6 ? 16 : ROWS <= 36 ? 64 : NARROW ? 112 : 128", CONSUMERS: 2, PINGPONG: ROWS <= 36, SLABS: 1,
   STORE: "ROWS <= 6 ? 1 : 3", RING_KB: 228, STREAM_B: ROWS <= 36}

derived:
  SLOTS: tokens * picks
  BUSY: min(experts, SLOTS)
  ROWS: cdiv(tokens * picks, experts)   # of an expert, in the mean
  CAPACITY: BUSY + (SLOTS - BUSY) / BN  # tiles of sorted rows
  SORTING: min(cdiv(SLOTS, 1024), 32)   # blocks
  NARROW: dtype == e4m3_block
  SLAB_K: "NARROW ? 128 : 64"
  SHARERS: "PINGPONG ? 1 : CONSUMERS"
  BM: 128 * SHARERS
  HELD: (2 + NARROW) * BN / 2           # registers with sums

  # Shared memory, as hopper_tile.cuh draws it.
  STORE_COLUMNS: "BN >= 64 ? 64 : BN >= 32 ? 32 : 16"
  STAGES_AT: 1024 + CONSUMERS * 128 * STORE_COLUMNS
  STAGE_BYTES: (BM + BN) * SLABS * 128 + NARROW * cdiv(SLABS * (BN + 16), 256) * 1024
  STAGES: min(min(shared_max - STAGES_AT, RING_KB * 1024) / STAGE_BYTES, 16)
  SHARED: STAGES_AT + STAGES * STAGE_BYTES

  # For the estimate. An expert's count strays from the mean, and a few rows more cost a whole tile.
  TILES_EACH: cdiv(ROWS + ROWS / 10 + min(tokens - 1, 6), BN)
  MEMORY_CYCLES: 400                    # for one unit to reach an SM, while all are loading
  UNIT_CYCLES: TILES_EACH * (2 * BN + (BM + BN) * 16 / BM + 32)
  LAUNCH_CYCLES: 12000

defines:
  {IN_TURN: 0, SWAP: 1, BM: BM, CLUSTER_M: 1, CLUSTER_N: 1, TURNS: 0, DEFER: 0, STREAM_K: 0, SPLITTING: 0, STAGE_LIMIT: 16,
   STORE_N: STORE_COLUMNS, BOX_ROWS: 8, STORE_BUFFERS: 1, HELD_REGISTERS: HELD,
   MANIFEST_STAGES_AT: STAGES_AT, MANIFEST_STAGE_BYTES: STAGE_BYTES, MANIFEST_STRIP_BYTES: 64 * BN}

constraints:
  - CONSUMERS == 2 or not PINGPONG
  - STORE == 1 or BN >= 32
  - HELD <= 192
  - STAGES >= 3

suits:
  - BN < tokens + 16
  - BN <= 16 * ROWS + 8 and 4 * BN >= min(ROWS, 256)
  - RING_KB == 228 or BN <= 32

estimate: >
  BUSY * UNITS * (max(MEMORY_CYCLES, UNIT_CYCLES) + min(MEMORY_CYCLES, UNIT_CYCLES) / 8) / sms + LAUNCH_CYCLES

prefer:
  STORE: 3
  STREAM_B: ROWS <= 64

flags: {ptxas.register-usage-level: [0, 10]}
dependent_launch: [early, late, exit]
