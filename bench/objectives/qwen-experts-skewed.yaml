# qwen-experts.yaml where the busiest expert gets 8 times the mean.
name: qwen_experts_skewed
op: experts
dtype: bf16
experts: 128
picks: 8
skew: 8
hidden: 2048
inner: 768
shapes:
  - {tokens: [1, 16, 64, 512, 4096]}
