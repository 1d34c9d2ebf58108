# The built-in for few queries on Hopper. A cluster splits the keys and merges its results through
# shared memory, so it needs one launch and no workspace.
extends: portable.yaml
name: varlen_attention_decode_sm90
arch: sm_90a

params:
  ROW_WARPS: [1, 2, 4]
  SPLITS: [1, 2, 4, 8, 16]              # blocks in a cluster
runtime: [SPLITS]
default:
  {ROW_WARPS: 1, KEY_WARPS: "head_dim <= 128 ? 4 : 2", BN: 16, STAGES: 3,
   SPLITS: "batch * kv_heads >= 128 ? 1 : batch * kv_heads >= 32 ? 4 : 8"}
defines: {MERGE: 1}

derived:
  BLOCKS: SPLITS
  INBOX_BYTES: "SPLITS > 1 ? min(ROWS, BM) * HEAD_DIM * 8 + 512 : 0"

requires:
  - ROWS <= 256

launch:
  cluster: [SPLITS]
