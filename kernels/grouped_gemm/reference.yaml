# The plain kernel that every candidate is checked against. It sums in f64 and writes f32.
name: grouped_gemm_reference
op: grouped_gemm
source: reference.cu
entry: grouped_gemm_reference
include: [".."]
dtype: [bf16, f16, e4m3_block]
epilogue: [none, swiglu, weighted]
a_rows: [per_token, per_pick]
defines: {SWIGLU: epilogue == swiglu, WEIGHTED: epilogue == weighted}
align: 1
launch:
  grid: [tokens * picks, "cdiv(n, 256)"]
  block: [256]
  args: [A, B, D, topk_ids, topk_weights, scale_a, scale_b, {i64: "a_rows == per_token ? picks : 1"},
         {i64: experts}, {i64: n}, {i64: k}]
