# What examples/triton/export.py writes for BLOCK_M=64, BLOCK_N=64 and STAGES=3.
op: attention
source: attention.ptx
entry: attention
arch: sm_90a
dtype: bf16
causal: true
requires: [head_dim == 128, kv_len >= q_len]
launch:
  grid: [heads, "cdiv(q_len, 64)", batch]
  block: [128]
  shared: 115712
  args:
    - tma: Q
      dims: [heads * head_dim, q_len, batch]
      box: [64, 64, 1]
      swizzle: 128
      l2_promotion: 128
    - {i32: batch}
    - {i32: q_len}
    - {i32: heads * head_dim}
    - {i64: q_len * heads * head_dim}
    - {i64: heads * head_dim}
    - {i64: 1}
    - tma: K
      dims: [kv_heads * head_dim, kv_len, batch]
      box: [64, 64, 1]
      swizzle: 128
      l2_promotion: 128
    - {i32: batch}
    - {i32: kv_len}
    - {i32: kv_heads * head_dim}
    - {i64: kv_len * kv_heads * head_dim}
    - {i64: kv_heads * head_dim}
    - {i64: 1}
    - tma: V
      dims: [kv_heads * head_dim, kv_len, batch]
      box: [64, 64, 1]
      swizzle: 128
      l2_promotion: 128
    - {i32: batch}
    - {i32: kv_len}
    - {i32: kv_heads * head_dim}
    - {i64: kv_len * kv_heads * head_dim}
    - {i64: kv_heads * head_dim}
    - {i64: 1}
    - tma: O
      dims: [heads * head_dim, q_len, batch]
      box: [64, 64, 1]
      swizzle: 128
      l2_promotion: 128
    - {i32: batch}
    - {i32: q_len}
    - {i32: heads * head_dim}
    - {i64: q_len * heads * head_dim}
    - {i64: heads * head_dim}
    - {i64: 1}
    - null # Triton's global scratch memory
    - null # and its profiler's
