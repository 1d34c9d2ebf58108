# The plain kernel that every candidate is checked against. It sums in f64 and writes f32.
extends: strides_base.yaml
name: varlen_attention_reference
source: reference.cu
entry: varlen_attention_reference
defines: {CAUSAL: causal == true, NARROW_CACHE: kv_dtype == e4m3}
align: 1
launch:
  grid: ["cdiv(q_len * GROUP, 64) * kv_heads", "cdiv(head_dim, 128)", batch]
  block: [256]
  args:
    [Q, K, V, O, cu_seqlens_q, seqused_k, page_table, cu_seqlens_k, sinks, k_descale, v_descale, lse,
     {struct: [{i64: Q_ROW}, {i64: Q_HEAD}, {i64: O_ROW}, {i64: O_HEAD}, {i64: K_ROW}, {i64: K_HEAD}, {i64: K_PAGE},
               {i64: V_ROW}, {i64: V_HEAD}, {i64: V_PAGE}, {i64: TABLE_ROW}, {i64: descale_stride}]},
     {struct: [{i64: TOKENS}, {i64: heads}, {i64: kv_heads}, {i64: head_dim}, {i64: window},
               {f32: softmax_scale}, {f32: softcap}]}]
