# A layer of experts of Qwen3 30B A3B.
name: qwen_experts
op: experts
dtype: bf16
experts: 128
picks: 8
hidden: 2048
inner: 768
shapes:
  - {tokens: [1, 16, 64, 512, 4096]}
