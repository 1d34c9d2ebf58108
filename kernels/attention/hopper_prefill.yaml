# The built-in attention for many queries on Hopper: TMA, wgmma, and softmax under the products.
name: attention_prefill_sm90
op: attention
source: hopper_prefill.cu
entry: attention_prefill
include: [".."]
arch: sm_90a
dtype: [bf16, f16]
layout: [bshd, bhsd]
causal: [false, true]

params:
  HEAD_DIM: [64, 128, 256]
  BN: [64, 80, 96, 112, 128, 144, 160, 176, 192]  # keys in a block
  CONSUMERS: [2, 3]                     # warpgroups, of 64 queries each
  STAGES: [2, 3, 4]                     # of K, and of V
  CLUSTER: [1, 2]                       # heads that share each load of K and V
  Q_REGISTERS: [0, 1]                   # 1: Q is held in registers
  OVERLAP: [0, 1]                       # 1: a consumer's softmax runs under its own product with V
  PINGPONG: [0, 1]                      # 1: consumers issue in turn
  SECTION: [1, 2, 4, 8, 16, 32, 64, 1024]  # KV heads whose tiles are ordered together
runtime: [SECTION]
default:
  {HEAD_DIM: head_dim, BN: "head_dim == 256 ? 64 : 128", CONSUMERS: 2, STAGES: 2, CLUSTER: 1,
   Q_REGISTERS: 0, OVERLAP: 1, PINGPONG: 1, SECTION: 8}

derived:
  BM: 64 * CONSUMERS
  Q_BYTES: BM * HEAD_DIM * 2
  STORE_BYTES: CONSUMERS * 8192
  LEAST_BYTES: 1024 + STORE_BYTES + Q_BYTES + STAGES * BN * HEAD_DIM * 4
  # What is left of Hopper's 227 KiB goes to a second stage of Q, then a second store buffer.
  SPARE_Q: (not Q_REGISTERS) and LEAST_BYTES + Q_BYTES <= 232448
  SPARE_STORE: HEAD_DIM > 64 and LEAST_BYTES + SPARE_Q * Q_BYTES + STORE_BYTES <= 232448
  SHARED_BYTES: LEAST_BYTES + SPARE_Q * Q_BYTES + SPARE_STORE * STORE_BYTES
  FRAGMENTS: HEAD_DIM / 2 + BN * 3 / 4 + Q_REGISTERS * HEAD_DIM / 4   # registers
  GROUP: heads / kv_heads
  WORK: cdiv(q_len, BM) * batch * (heads / CLUSTER)
  Q_ROW: "layout == bshd ? heads * head_dim : head_dim"
  Q_HEAD: "layout == bshd ? head_dim : q_len * head_dim"
  Q_BATCH: q_len * heads * head_dim
  KV_ROW: "layout == bshd ? kv_heads * head_dim : head_dim"
  KV_HEAD: "layout == bshd ? head_dim : kv_len * head_dim"
  KV_BATCH: kv_len * kv_heads * head_dim
defines: {Q_STAGES: 1 + SPARE_Q, STORE_BUFFERS: 1 + SPARE_STORE, MANIFEST_SHARED_BYTES: SHARED_BYTES}

constraints:
  - LEAST_BYTES <= shared_max
  - "FRAGMENTS <= (CONSUMERS == 2 ? 196 : 128)"

requires:
  - head_dim == HEAD_DIM
  - heads % (kv_heads * CLUSTER) == 0
  - max(max(q_len, kv_len), WORK) <= 536870912

suits:
  - q_len > 16
  - BN < 2 * kv_len or BN == 64
  - SECTION < 2 * batch * kv_heads or SECTION == 1024

switches:
  - integer_max                         # scores are first compared as integers, three at a time
  - evict_unchanged                     # in place of evict_normal, for loads that do not stream
dependent_launch: [early, late, exit]

launch:
  grid: ["min(WORK, sms / CLUSTER) * CLUSTER"]
  block: [128 * (CONSUMERS + 1)]
  cluster: [CLUSTER]
  shared: SHARED_BYTES
  args:
    - {tma: Q, dims: &q_dims [head_dim, q_len, heads, batch], strides: &q_strides [Q_ROW, Q_HEAD, Q_BATCH],
       box: [64, BM, 1, 1], swizzle: 128, l2_promotion: 128}
    - {tma: K, <<: &keys {dims: [head_dim, kv_len, kv_heads, batch], strides: [KV_ROW, KV_HEAD, KV_BATCH],
                          box: [64, BN / CLUSTER, 1, 1], swizzle: 128, l2_promotion: 128}}
    - {tma: V, <<: *keys}
    - {tma: O, dims: *q_dims, strides: *q_strides, box: [64, 16, 1, 1], swizzle: 128}
    - {i32: q_len}
    - {i32: kv_len}
    - {u32: heads}
    - {u32: GROUP}
    - {u32: batch}
    - {u32: "min(SECTION, batch * kv_heads) * GROUP / CLUSTER"}
