# A layer of experts of DeepSeek-V3 on one of 8 GPUs, which share each expert.
name: deepseek_experts
op: experts
dtype: e4m3_block
experts: 256
picks: 8
hidden: 7168
inner: 256
shapes:
  - {tokens: [1, 16, 64, 512, 4096]}
