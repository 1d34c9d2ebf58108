# sm80_scaled.yaml with SwiGLU.
name: gemm_swiglu_sm80
extends: sm80_scaled.yaml
dtype: [bf16, f16, e4m3, e4m3_block, e4m3_block_t, e4m3_channel]
epilogue: [swiglu]
