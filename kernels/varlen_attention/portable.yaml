# The built-in for sm_80 and later, for any mix of sequences.
extends: kernel_base.yaml
name: varlen_attention_sm80
source: portable.cu
entry: varlen_attention
arch: sm_80

params:
  ROW_WARPS: [1, 2, 4, 8]               # warps in a team, of 16 packed rows each
  KEY_WARPS: [1, 2, 4, 8]               # teams, which share out the keys
  BN: [16, 32, 64]                      # keys in a block
  STAGES: [2, 3, 4, 6]
default: {ROW_WARPS: 4, KEY_WARPS: 1, BN: "head_dim <= 128 ? 64 : 32", STAGES: 2}
defines: {MERGE: 0}

derived:
  BM: 16 * ROW_WARPS
  BLOCKS: 1                             # that share a tile
  INBOX_BYTES: 0
  ROWS: q_len * GROUP
  PACKED_TILES: TOKENS * GROUP / BM + batch
  TILES_EACH: "batch * cdiv(ROWS, BM) <= PACKED_TILES ? cdiv(ROWS, BM) : 0"
  TILES: kv_heads * min(batch * cdiv(ROWS, BM), PACKED_TILES)
  WORK_BYTES: KEY_WARPS * max(STAGES * BN * cdiv(HEAD_DIM * CACHED, 128) * 256, BM * (HEAD_DIM + 8) * 4)

constraints:
  - ROW_WARPS * KEY_WARPS <= 8
  - BN >= 4 * ROW_WARPS and BN <= 32 * ROW_WARPS * max(page_size, 2 * (page_size == none))
  - HEAD_DIM * 3 / 4 + BN * 3 / 4 <= 216  # registers
  - WORK_BYTES + (BLOCKS > 1) * (BM * HEAD_DIM * 8 + 512) <= shared_max

suits:
  - BM < 2 * ROWS or ROW_WARPS == 1
  - ROW_WARPS >= 4 or ROWS <= 64
  - BLOCKS * KEY_WARPS * BN < 2 * min(kv_len, WINDOW) or BLOCKS * KEY_WARPS * BN == 16

launch:
  grid: [TILES * BLOCKS]
  block: [32 * ROW_WARPS * KEY_WARPS]
  shared: WORK_BYTES + INBOX_BYTES
  args:
    - {type: Call, struct: {
        q: Q, k: K, v: V, o: O, cu_seqlens_q: cu_seqlens_q, seqused_k: seqused_k, page_table: page_table,
        cu_seqlens_k: cu_seqlens_k, sinks: sinks, k_descale: k_descale, v_descale: v_descale, lse: lse,
        q_head_stride: {u64: 2 * Q_HEAD}, o_head_stride: {u64: 2 * O_HEAD},
        k_head_stride: {u64: CACHED * K_HEAD}, v_head_stride: {u64: CACHED * V_HEAD},
        q_stride: {u32: 2 * Q_ROW}, o_stride: {u32: 2 * O_ROW},
        k_stride: {u32: CACHED * K_ROW}, v_stride: {u32: CACHED * V_ROW},
        k_page_stride: {u32: CACHED * K_PAGE}, v_page_stride: {u32: CACHED * V_PAGE},
        table_width: {i32: TABLE_WIDTH}, table_stride: {i32: TABLE_ROW}, descale_stride: {i32: descale_stride},
        batch: {i32: batch}, tokens: {i32: TOKENS}, kv_heads: {i32: kv_heads}, group: {i32: GROUP},
        window: {i32: WINDOW}, softmax_scale: {f32: softmax_scale}, softcap: {f32: softcap}}}
    - {u32: TILES_EACH}
    - {u32: BLOCKS}
    - {i32: STREAM}
