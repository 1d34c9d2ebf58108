# The GEMM for Hopper with one tile for each cluster, whose blocks divide k among them.
name: gemm_split_sm90
extends: hopper_base.yaml

params:
  # Those without a comment are as in hopper_base.yaml or hopper.yaml.
  BM: [16, 32, 48, 64, 80, 96, 112, 128, 192, 224, 256]
  SLABS: [1, 2, 4]
  CLUSTER_M: [1, 2, 4]
  CLUSTER_N: [1, 2, 4]
  TURNS: [0, 1]
  STORE: [0, 1, 2, 3]
  STREAM_K: [0, 1]                      # 1: several clusters divide k, through the workspace
  SPLIT: [1, 2, 3, 4, 5, 6, 8]          # blocks of a cluster that divide k
  RING_KB: [72, 104, 144, 228]          # the most shared memory for stages
  INBOX: [0, 1]                         # 1: sums are received beside the stages; 0: over them
  LEAD: [0, 2, 3, 4]
  HEAD_START: [0, 1, 2, 4, 8]
  STREAM_B: [0, 1]
  PROMOTE: [0, 128]
runtime: [SPLIT, RING_KB, INBOX]
default:
  {SWAP: 1, BN: "m <= 32 ? 32 : 128", SLABS: "m <= 32 ? 2 : 1", STORE: "n % 8 != 0 ? 2 : m <= 128 ? 1 : 0",
   RING_KB: "m <= 64 ? 144 : 228", INBOX: 1, HEAD_START: "m <= 128 ? 2 : 1"}

derived:
  SHARERS: CONSUMERS
  HELD: (BLOCKS + NARROW) * BN / 2
  BUFFERS: "STORE == 0 or STORE == 3 ? 2 : 1"
  SPARE: (64 * BLOCKS * SHARERS - BM) * 128   # wgmma reads whole blocks of 64 rows
  INBOX_BYTES: cdiv(BM / 16, SPLIT) * (SPLIT - 1) * BN * STRIP_COLUMN_BYTES
  STAGES: >
    min(min(shared_max - STAGES_AT - SPARE - INBOX * INBOX_BYTES, RING_KB * 1024) / STAGE_BYTES, STAGE_LIMIT)
  RING_BYTES: STAGES * STAGE_BYTES + SPARE
  # Each slice has a stage, even with SLABS of 4.
  PARTS: "STREAM_K ? max(min(ROOM / (TILES * CLUSTER), k / (4 * SLAB_K * SPLIT)), 1) : 1"
  USED_SPLIT: "DEPTH >= SPLIT ? SPLIT : 1"
  USED_OWNED: cdiv(BM / 16, USED_SPLIT)
  SLICES: USED_SPLIT * PARTS
  BLOCKS_IN_ALL: TILES * CLUSTER * PARTS
  CLUSTER: NEIGHBOURS * SPLIT
  # Clusters lie within one GPC, so those of more than two blocks leave SMs unused.
  ROOM: "CLUSTER <= 2 ? sms : CLUSTER % 4 == 0 ? SMS_IN_FOURS : CLUSTER == 3 ? SMS_IN_THREES : SMS_IN_SIXES"
  SMS_IN_THREES: sms * 8 / 9            # 117 of 132
  SMS_IN_FOURS: sms * 10 / 11           # 120, and as many in eights
  SMS_IN_SIXES: sms * 7 / 9             # 102, and a few more in fives
  # Tiles may overlap only if their sums cannot differ, and a + b is b + a.
  OVERLAP: SLICES <= 2

  # Costs for the estimate, beside those of the base.
  CYCLES_PER_COLUMN: 2                  # of the tensor cores, for one slab of a block of 64 rows
  ROWS_READ: 64 + BN                    # from shared memory for that, one in each cycle
  LEAST_SLAB_CYCLES: 130
  L2_ROWS_PER_CYCLE: 26                 # about 5.5 TB/s
  L2_ROWS_PER_4_FROM_DRAM: 7            # that take the same time
  REPEATS_PER_READ: 3                   # of the smaller operand, since most are merged on the way to L2
  FIRST_READ_SURPLUS: 2                 # one less than that, so that the first read counts in full
  OVERLAP_SHARE: 8                      # of two things at once, the shorter still adds one part in so many
  LONGER_SHARE: 7                       # the other parts
  INBOX_CYCLES: 150
  INBOX_BYTES_PER_CYCLE: 24
  HAND_OVER_CYCLES: 4000
  CYCLES_PER_HANDED_COLUMN: 2
  MULTICAST_CYCLES: 50
  SLAB_CYCLES: >
    max(BLOCKS * SHARERS * max(CYCLES_PER_COLUMN * BN, ROWS_READ), ADDING_CYCLES, ENTERING_CYCLES,
        UNALIGNED_CYCLES, LEAST_SLAB_CYCLES)
  WORK_CYCLES: cdiv(BLOCKS_IN_ALL, ROOM) * cdiv(k, SLAB_K * SPLIT * PARTS) * SLAB_CYCLES
  # Rows that L2 delivers for one slab, and as many as would take the time that DRAM needs.
  L2_ROWS: >
    X_ROWS >= Y_ROWS ? X_ROWS * CLUSTERS_N + Y_ROWS * (FIRST_READ_SURPLUS + CLUSTERS_M) / REPEATS_PER_READ
    : Y_ROWS * CLUSTERS_M + X_ROWS * (FIRST_READ_SURPLUS + CLUSTERS_N) / REPEATS_PER_READ
  DRAM_ROWS: (m + n) * L2_ROWS_PER_4_FROM_DRAM / 4
  MEMORY_CYCLES: >
    (max(DRAM_ROWS, L2_ROWS) * LONGER_SHARE + L2_ROWS) / OVERLAP_SHARE * cdiv(k, SLAB_K) * batch /
    L2_ROWS_PER_CYCLE
  JUNK_ROWS: BLOCKS * SHARERS * 64 - BM # that wgmma works on beyond the tile, at one cycle each
defines: {SPLITTING: 1, PINGPONG: 0, DEFER: 0}

constraints:
  - CLUSTER <= 8
  - INBOX or SPLIT > 1
  - STORE != 3 or SPLIT == 1            # or the warps of a warpgroup would store in different blocks
  - BM > 64 * (BLOCKS * SHARERS - 1)    # no block is empty
  - X_K_INNERMOST or BM % 64 == 0
  - INBOX or INBOX_BYTES <= RING_BYTES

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

# In cycles: the longer of a block's work and the time that memory takes, and then the merging.
estimate: >
  max(WORK_CYCLES, MEMORY_CYCLES) + min(WORK_CYCLES, MEMORY_CYCLES) / OVERLAP_SHARE + STORE_CYCLES +
  (SPLIT > 1) * (INBOX_CYCLES + INBOX_BYTES / INBOX_BYTES_PER_CYCLE) +
  STREAM_K * (HAND_OVER_CYCLES + PARTS * BN * CYCLES_PER_HANDED_COLUMN) + BLOCK_CYCLES +
  (NEIGHBOURS > 1) * MULTICAST_CYCLES + JUNK_ROWS + LAUNCH_CYCLES

buffers:
  partials: {bytes: "PARTS > 1 ? BLOCKS_IN_ALL * BM * BN * 4 : 0"}
  flags: {bytes: "PARTS > 1 ? BLOCKS_IN_ALL * BM / 2 : 0"}

launch:
  grid: [CLUSTERS_M * CLUSTER_M, CLUSTERS_N * CLUSTER_N, SLICES * batch]
  cluster: [CLUSTER_M, CLUSTER_N, USED_SPLIT]
  shared: STAGES_AT + RING_BYTES + INBOX * INBOX_BYTES
  args:
    - ...
    - type: Schedule
      struct:
        edges.last_row: {i32: LAST_ROW}
        edges.last_column: {i32: LAST_COLUMN}
        split.value: {u32: USED_SPLIT}
        split.inverse: {u32: "cdiv(1 << 31, USED_SPLIT)"}
        slices.value: {u32: SLICES}
        slices.inverse: {u32: "cdiv(1 << 31, SLICES)"}
        owned.value: {u32: USED_OWNED}
        owned.inverse: {u32: "cdiv(1 << 31, USED_OWNED)"}
        quota: {u32: DEPTH / SLICES}
        extra: {u32: DEPTH % SLICES}
        inbox_at: {u32: STAGES_AT + INBOX * RING_BYTES}
