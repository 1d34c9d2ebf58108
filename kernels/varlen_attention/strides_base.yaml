# What every kernel of this operation works out: the arguments, with dense ones in place of zeros.
op: varlen_attention
include: ["..", "../attention"]
dtype: [bf16, f16]
kv_dtype: [auto, e4m3]
causal: [false, true]
page_size: [none, 1, 2, 4, 8, 16, 32, 64, 128, 256]
defines: {PAGE: page_size}
derived:
  GROUP: heads / kv_heads
  TOKENS: "tokens > 0 ? tokens : batch * q_len"
  Q_HEAD: "q_head_stride > 0 ? q_head_stride : head_dim"
  O_HEAD: "o_head_stride > 0 ? o_head_stride : head_dim"
  K_HEAD: "k_head_stride > 0 ? k_head_stride : head_dim"
  V_HEAD: "v_head_stride > 0 ? v_head_stride : head_dim"
  Q_ROW: "q_stride > 0 ? q_stride : heads * Q_HEAD"
  O_ROW: "o_stride > 0 ? o_stride : heads * O_HEAD"
  K_ROW: "k_stride > 0 ? k_stride : kv_heads * K_HEAD"
  V_ROW: "v_stride > 0 ? v_stride : kv_heads * V_HEAD"
  K_PAGE: "k_page_stride > 0 ? k_page_stride : page_size * K_ROW"
  V_PAGE: "v_page_stride > 0 ? v_page_stride : page_size * V_ROW"
  TABLE_WIDTH: "table_width > 0 ? table_width : cdiv(kv_len, max(page_size, 1))"
  TABLE_ROW: "table_stride > 0 ? table_stride : TABLE_WIDTH"
