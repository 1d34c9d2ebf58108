# The GEMM for Hopper with persistent blocks, for shapes with enough tiles to fill the GPU.
name: gemm_sm90
extends: hopper_base.yaml

params:
  PINGPONG: [0, 1]                      # 1: consumers take tiles in turn; 0: they share each tile
  CLUSTER_M: [1, 2]                     # blocks that share each load of the BN rows
  CLUSTER_N: [1, 2]                     # blocks that share each load of the BM rows
  TURNS: [0, 1]                         # 1: they take turns at whole slabs; 0: each loads a part
  STORE: [0, 1, 2, 3]                   # D leaves by TMA, in vectors, in elements, or by TMA in wide rows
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
runtime: [EXTRA_WAVE, GROUP, ALONG_N, BY_GPC]
default:
  {SWAP: 0, BN: 128, SLABS: 1, STORE: "n % 8 != 0 ? 2 : NARROW ? 1 : 0", GROUP: 8, HEAD_START: 1}

derived:
  SHARERS: "PINGPONG ? 1 : CONSUMERS"   # warpgroups on one tile
  HELD: (BLOCKS + NARROW) * BN / 2 + DEFER * BLOCKS * cdiv(BN, STORE_COLUMNS) * STORE_COLUMNS / 4
  BUFFERS: "(STORE == 0 or STORE == 3) and not DEFER ? 2 : 1"
  SLABS_IN_K: cdiv(k, SLAB_K)
  STAGES: min((shared_max - STAGES_AT) / STAGE_BYTES, STAGE_LIMIT)
  SLOTS: sms / NEIGHBOURS
  RAGGED_TILES: "TILES % SLOTS == 0 ? 0 : TILES % SLOTS + (EXTRA_WAVE and TILES > SLOTS) * SLOTS"
  # The limit on DEPTH keeps the schedule's products within 32 bits.
  STREAMED: "STREAM_K and RAGGED_TILES * DEPTH >= 2 * SLOTS and DEPTH <= 16384 ? RAGGED_TILES : 0"
  GRID: "(STREAMED ? SLOTS : min(TILES, SLOTS)) * NEIGHBOURS"
  # With one row or column of tiles, every order is the same.
  ORDERED: min(CLUSTERS_M, CLUSTERS_N) > 1
  ACROSS: "ORDERED and ALONG_N ? CLUSTERS_N : CLUSTERS_M"
  LENGTH: "ORDERED and ALONG_N ? CLUSTERS_M : CLUSTERS_N"
  BAND_WIDTH: "ORDERED ? min(GROUP, ACROSS) : 1"
  # Tiles may overlap only if their sums cannot differ in order.
  OVERLAP: not STREAMED

  # Costs for the estimate, beside those of the base.
  ELEMENTS_PER_CYCLE: 32                # of a tile, to which the tensor cores add one slab
  ROWS_PER_STALL_CYCLE: 4               # the products lose time with each row that is loaded
  NARROW_CYCLES: 8                      # and with the ratio of a tile's height to its width,
  MOST_NARROW_CYCLES: 24
  LONE_CONSUMER_CYCLES: 16              # and if no second warpgroup fills the gaps
  UNSHARED_CYCLES: 12                   # and if no neighbour shares the loads of B, which come from DRAM
  TILE_CYCLES: 300                      # between the products of two tiles, beside the store
  # The time of a streamed slab, against that of another. ptxas serialises those of several blocks.
  STREAMED_PERCENT: "BLOCKS > 1 and WIDE ? 150 : 103"
  # Streamed tiles are at different places along k, and so share less in L2. That adds:
  SCATTERED_PERCENT: "TILES > SLOTS ? (m > 128) * 80 : (ORDERED and B_SHARERS == 1) * 15"
  HAND_OVER_CYCLES: 2000
  SUMS_MOVED_PER_CYCLE: 16              # through the workspace
  OWN_MOVES: 2                          # of a tile's sums, beside one for each cluster that shares it
  CYCLES_TO_RECEIVE_8_ROWS: 17          # in one SM, by multicast or not; the limit of narrow tiles
  SLAB_CYCLES: max(MULTIPLYING_CYCLES, (BM + BN) * CYCLES_TO_RECEIVE_8_ROWS / 8)
  MULTIPLYING_CYCLES: >
    max(BM * BN / ELEMENTS_PER_CYCLE, ADDING_CYCLES, ENTERING_CYCLES, UNALIGNED_CYCLES) +
    (BM + BN) / ROWS_PER_STALL_CYCLE + min(BM * NARROW_CYCLES / BN, MOST_NARROW_CYCLES) +
    (SHARERS == 1) * LONE_CONSUMER_CYCLES + (B_SHARERS == 1) * UNSHARED_CYCLES
  WAVES: cdiv(TILES, SLOTS)
  STREAMED_SLABS: (TILES * STREAMED_PERCENT + TILES % SLOTS * SCATTERED_PERCENT) * SLABS_IN_K / (100 * SLOTS)
  SLABS_IN_TURN: "STREAM_K ? STREAMED_SLABS : WAVES * SLABS_IN_K"
  MERGING_CYCLES: HAND_OVER_CYCLES + BM * BN / SUMS_MOVED_PER_CYCLE * (OWN_MOVES + cdiv(SLOTS, TILES))
defines: {SPLITTING: 0}

constraints:
  - NEIGHBOURS == 2 or not BY_GPC
  - NEIGHBOURS <= 2
  - CONSUMERS == 2 or not PINGPONG
  - not (DEFER and PINGPONG)
  - BM == 64 * BLOCKS * SHARERS
  - (BLOCKS + NARROW) * BN / 2 <= MOST_HELD   # as the base says, but without DEFER, for the ranking

suits:
  - m > 128 or n * batch > 256 * sms or batch > 1 and cdiv(n, 128) * batch > sms
  - "(SWAP ? m : n) > BN * CLUSTER_N / 2 or BN * CLUSTER_N <= (Y_K_INNERMOST ? 16 : 64)"
  - "(SWAP ? n : m) > BM * CLUSTER_M / 2 or BM * CLUSTER_M == 64"
  - TILES > SLOTS or not PINGPONG
  - TILES > SLOTS or not DEFER
  - STREAM_K or not EXTRA_WAVE
  - TILES % SLOTS != 0 or not STREAM_K
  - STREAMED or not STREAM_K

# In cycles. A slab takes the longer of its products and its way into the SM.
estimate: >
  SLABS_IN_TURN * SLAB_CYCLES + (PINGPONG ? 1 : WAVES) * (TILE_CYCLES + STORE_CYCLES) + BLOCK_CYCLES +
  STREAM_K * MERGING_CYCLES + LAUNCH_CYCLES

# The blocks of a GPC should cover a patch of D that is several tiles across either way.
prefer:
  GROUP: "NEIGHBOURS == 2 ? 8 : 4"
  ALONG_N: "NEIGHBOURS == 2 ? CLUSTER_M == 2 : not SWAP"
  BY_GPC: NEIGHBOURS == 2

constants: [n, k]

buffers:
  partials: {bytes: "STREAMED ? GRID * BM * BN * 4 : 0"}
  flags: {bytes: "STREAMED ? GRID * BM / 2 : 0"}

launch:
  grid: [GRID]
  cluster: [NEIGHBOURS]
  shared: STAGES_AT + STAGES * STAGE_BYTES
  args:
    - ...
    - type: Schedule
      struct:
        edges.last_row: {i32: LAST_ROW}
        edges.last_column: {i32: LAST_COLUMN}
        across: {u32: ACROSS}
        length: {u32: LENGTH}
        tiles: {u32: TILES}
        streamed: {u32: STREAMED}
        depth: {u32: DEPTH}
        band_width: {u32: BAND_WIDTH}
        area_inverse: {u32: 4294967295 / (BAND_WIDTH * LENGTH)}
        width_inverse: {u32: 4294967295 / BAND_WIDTH}
        last_width_inverse: {u32: "4294967295 / max(ACROSS % BAND_WIDTH, 1)"}
        along_n: {i32: ORDERED and ALONG_N}
        by_gpc: {i32: ORDERED and BY_GPC and GRID > 8}
