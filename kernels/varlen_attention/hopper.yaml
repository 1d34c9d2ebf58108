# The built-in for any mix of sequences on Hopper: wgmma, on work that a first kernel shares out.
extends: kernel_base.yaml
name: varlen_attention_sm90
source: hopper.cu
arch: sm_90a

params:
  BN: [64, 80, 96, 112, 128, 160, 192]  # keys in a block
  CONSUMERS: [1, 2, 3]                  # warpgroups, of 64 packed rows each
  STAGES: [2, 3, 4]                     # of K, and of V
  Q_REGISTERS: [0, 1]                   # 1: Q is held in registers
  OVERLAP: [0, 1]                       # 1: a consumer's softmax runs under its own product with V
  PINGPONG: [0, 1]                      # 1: consumers issue in turn
  TMA: [0, 1]                           # 1: K and V come by TMA; 0: by cp.async
  CUTS: [0, 1, 2, 4]                    # no item is longer than an SM's work over this; 0 cuts none
runtime: [CUTS]
default:
  {BN: "head_dim <= 128 ? 128 : 64", CONSUMERS: 2, STAGES: 2, Q_REGISTERS: 0, OVERLAP: 1, PINGPONG: 1,
   TMA: kv_dtype == auto and (page_size == none or page_size >= 8), CUTS: 2}

derived:
  BM: 64 * CONSUMERS
  ROW_BYTES: cdiv(HEAD_DIM, 64) * 128
  LEAST_BYTES: 1024 + CONSUMERS * 8192 + (BM + 2 * STAGES * BN) * ROW_BYTES
  POSTED_BYTES: 512                     # the items that the producers have passed on
  SPARE_Q: (not Q_REGISTERS) and LEAST_BYTES + POSTED_BYTES + BM * ROW_BYTES <= 232448
  SHARED_BYTES: LEAST_BYTES + SPARE_Q * BM * ROW_BYTES
  FRAGMENTS: HEAD_DIM / 2 + BN * 3 / 4 + Q_REGISTERS * HEAD_DIM / 4   # registers
  TILES: kv_heads * (TOKENS * GROUP / BM + batch)
  PARTS: "CUTS > 0 ? (CUTS + 2) * sms : 0"
  SPAN: "page_size == none ? BN : min(page_size, BN & -BN)"   # the keys of one load by TMA
  PART_WARPS: min(cdiv(q_len * GROUP, 16), 4 * CONSUMERS)
defines: {Q_STAGES: 1 + SPARE_Q, STORE_BUFFERS: 1, CLUSTER: 1, MANIFEST_SHARED_BYTES: SHARED_BYTES}

constraints:
  - LEAST_BYTES + POSTED_BYTES <= shared_max
  - "FRAGMENTS <= (CONSUMERS == 1 ? 216 : CONSUMERS == 2 ? 184 : 116)"
  - "TMA ? kv_dtype == auto and SPAN >= 8 : BN <= 128 and CONSUMERS < 3"
  - CONSUMERS > 1 or not PINGPONG

suits:
  - CONSUMERS > 1 or q_len * GROUP <= 256
  - CONSUMERS < 3 or q_len * GROUP > 128
  - TMA or q_len * GROUP <= 256 or kv_dtype == e4m3 or SPAN < 8

buffers:
  claimed: {bytes: 4}
  items: {bytes: 64 * (TILES + PARTS + sms)}
  arrivals: {bytes: 4 * PARTS * PART_WARPS}
  parts: {bytes: PARTS * PART_WARPS * (HEAD_DIM / 8 + 1) * 512}

launch:
  - entry: varlen_attention_plan
    grid: [batch]
    block: [256]
    args:
      - &call {type: Call, struct: {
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
      - &work {struct: [claimed, items, arrivals, parts, {i32: PART_WARPS}]}
      - {u32: sms}
      - {u32: CUTS * sms}
      - {u32: PARTS}
  - entry: varlen_attention
    grid: [sms]
    block: [128 * (CONSUMERS + 1)]
    shared: SHARED_BYTES + POSTED_BYTES
    args:
      # A call is not told the size of the pool, so the maps reach as far as they can.
      - {tma: K, dims: &dims [head_dim, "page_size == none ? 1073741824 : page_size", kv_heads, "page_size == none ? 1 : 1073741824"],
         strides: [K_ROW, K_HEAD, "max(K_PAGE, 16)"], <<: &box {box: [64, SPAN, 1, 1], swizzle: 128, l2_promotion: 128}}
      - {tma: V, dims: *dims, strides: [V_ROW, V_HEAD, "max(V_PAGE, 16)"], <<: *box}
      - *call
      - *work
      - {i32: STREAM}
passes: {launch: 2}
