# What the built-in kernels of this operation share.
extends: strides_base.yaml
params:
  HEAD_DIM: [64, 96, 128, 192, 256]
  STREAM: [0, 1]                        # 1: L2 evicts the inputs first
runtime: [STREAM]
default: {HEAD_DIM: head_dim, STREAM: 0}
derived:
  CACHED: "kv_dtype == e4m3 ? 1 : 2"    # bytes
  WINDOW: min(window, 1073741824)
requires:
  - head_dim == HEAD_DIM
  - heads % kv_heads == 0
  - (Q_ROW | Q_HEAD | O_ROW | O_HEAD) % 8 == 0
  - (K_ROW | K_HEAD | K_PAGE | V_ROW | V_HEAD | V_PAGE) * CACHED % 16 == 0
  - max(TOKENS * heads, TABLE_WIDTH * max(page_size, 1)) <= 536870912
# Only for how the time grows with the shape. It ranks no setting before another.
estimate: HEAD_DIM * (256 + kv_heads * (TOKENS * GROUP / 128 + batch) * (min(kv_len, WINDOW) + 256) / sms)
dependent_launch: [early, late, exit]
