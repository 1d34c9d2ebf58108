# The layers and defaults of each model_type, as transformers builds them. family.h explains how a
# family is read, and CONTRIBUTING.md how to add one. With `<<: [a, b]`, what a says wins over b.

# Keys that may be 0 or null. Any other whose default is a number above 0 must be above 0.
optional: >
  attention_chunk_size first_k_dense_replace head_dim hidden_size_per_layer_input index_skip_topk_offset
  max_window_layers n_routed_experts n_shared_experts num_experts num_key_value_heads num_local_experts q_lora_rank
  shared_expert_intermediate_size sliding_window

# Keys that list a word for each layer, the numbers of some layers, or a letter for each layer.
kinds: "*_types layers_block_type"
sets: mlp_only_layers moe_layers
patterns: hybrid_override_pattern index_topk_pattern

# Keys whose defaults are worth a warning.
sizes: "*_size *_heads *head_dim *_experts *_per_tok *_rank num_hidden_layers n_embd n_head n_layer"

# A family that is not known is refused for a key like these that none of its layers would use.
layer_sizes: "*intermediate_size* *state_size *_heads *head_dim *_experts *_per_tok *_rank block_configs"

# Keys that change no product and no attention, or that are read elsewhere.
harmless: >
  _* architectures auto_map model_type dtype torch_dtype transformers_version *_token_id *_token_ids *_token_index
  per_layer_config quantization quantization_config compression_config vision_config audio_config is_decoder return_dict output_*
  id2label label2id num_labels problem_type task_specific_params summary_* chunk_size_feed_forward tokenizer_class
  do_sample temperature top_p top_k max_length min_length num_beam* num_return_sequences *_penalty no_repeat_*
  typical_p use_cache cache_implementation attn_implementation gradient_checkpointing unsloth_* pretraining_tp ep_size
  is_llama_config transformers.js_config
  *dropout* *_pdrop initializer_* *_eps *_epsilon *_loss *_loss_* seq_aux *jitter* tie_word_embeddings
  *rope* *rotary* *max_position_embeddings n_positions n_ctx max_seq_len* model_max_length seq_length
  *_act *_activation activation_function swiglu_limit *qk_norm* qk_layernorm clip_qkv norm_type mlp_type
  use_parallel_residual *_multiplier logits_scaling logit_scale final_logit_softcapping num_logits_to_keep
  norm_topk_prob routed_scaling_factor scoring_func topk_method topk_group n_group use_routing_bias moe_norm_min
  *mtp* num_nextn_predict_layers index_topk qk_head_dim reorder_and_upcast_attn

blocks:
  - &attention
    name: self_attn
    when: ATTENDS and not LATENT
    split: &heads {attention heads: HEADS, KV heads: "tp % KV_HEADS ? KV_HEADS : 0"}
    linears:
      - &q {name: q_proj, into: qkv_proj, n: Q_COLUMNS * (1 + GATES_OUTPUT), k: hidden_size, bias: QKV_BIAS}
      - &k {<<: *q, name: k_proj, n: K_COLUMNS, when: HAS_KEYS}
      - &v {<<: *q, name: v_proj, n: V_COLUMNS, when: HAS_VALUES}
      - &o {name: o_proj, n: hidden_size, k: HEADS / tp * VALUE_SIZE, bias: OUT_BIAS}
  - &joined_attention
    <<: *attention
    linears: [&qkv {name: qkv_proj, n: Q_COLUMNS + K_COLUMNS + V_COLUMNS, k: hidden_size, bias: QKV_BIAS}, *o]
  - &latent_attention  # the projections down to the latent ranks are whole on every GPU
    name: self_attn
    when: LATENT
    split: {attention heads: HEADS}
    linears:
      - {name: q_proj, when: not q_lora_rank, n: Q_COLUMNS, k: hidden_size}
      - {name: q_a_proj, when: q_lora_rank, n: q_lora_rank, k: hidden_size, bias: QKV_BIAS}
      - {name: q_b_proj, when: q_lora_rank, n: Q_COLUMNS, k: q_lora_rank}
      - {name: kv_a_proj_with_mqa, n: kv_lora_rank + qk_rope_head_dim, k: hidden_size, bias: QKV_BIAS}
      - {name: kv_b_proj, n: HEADS / tp * (qk_nope_head_dim + VALUE_SIZE), k: kv_lora_rank}
      - *o
  - &indexer
    name: self_attn.indexer
    when: INDEXES
    linears:
      - {name: wq_b, n: index_n_heads * index_head_dim, k: q_lora_rank}
      - {name: wk, n: index_head_dim, k: hidden_size}
      - {name: weights_proj, n: index_n_heads, k: hidden_size, unquantized: true}
  - &delta_net
    name: linear_attn
    when: not ATTENDS
    split: {key heads: linear_num_key_heads, value heads: linear_num_value_heads}
    linears:
      - {name: in_proj_qkv, into: in_proj_qkvz, n: 2 * DELTA_KEYS + DELTA_VALUES, k: hidden_size}
      - {name: in_proj_z, into: in_proj_qkvz, n: DELTA_VALUES, k: hidden_size}
      - &beta {name: in_proj_b, into: in_proj_ba, n: linear_num_value_heads / tp, k: hidden_size, unquantized: true}
      - {<<: *beta, name: in_proj_a}
      - &delta_out {name: out_proj, n: hidden_size, k: DELTA_VALUES}

  - &mlp
    name: mlp
    when: DENSE
    width: MLP_WIDTH
    split: {columns of the MLP: width}
    linears:
      - &up {name: up_proj, n: width / tp, k: hidden_size, bias: MLP_BIAS}
      - &down {name: down_proj, n: hidden_size, k: width / tp, bias: MLP_BIAS}
  - &gated_mlp
    <<: *mlp
    linears: [{<<: *up, name: gate_proj, into: gate_up_proj}, {<<: *up, into: gate_up_proj}, *down]
  - &joined_mlp {<<: *mlp, linears: [{<<: *up, name: gate_up_proj, n: 2 * width / tp}, *down]}

  - &router
    name: mlp
    when: SPARSE
    linears: [&gate {name: gate, n: EXPERTS, k: hidden_size, unquantized: true}]
  - &experts
    name: mlp.experts
    rows: routed
    tp: "ep > 1 ? 1 : tp"  # with --ep, each expert is whole
    when: SPARSE
    width: EXPERT_WIDTH
    split: {columns of an expert: width}
    linears:
      - &expert_gate {<<: *up, name: gate_proj, into: gate_up_proj, bias: EXPERT_BIAS}
      - {<<: *expert_gate, name: up_proj}
      - &expert_down {<<: *down, bias: EXPERT_BIAS}
  - &numbered_experts
    <<: *experts
    name: block_sparse_moe.experts
    linears: [{<<: *expert_gate, name: w1}, {<<: *expert_gate, name: w3}, {<<: *expert_down, name: w2}]
  - &shared_experts
    <<: *gated_mlp
    name: mlp.shared_experts
    when: SPARSE and SHARED_WIDTH
    width: SHARED_WIDTH
    split: {columns of the shared expert: width}
  - &qwen_shared_expert {<<: *shared_experts, name: mlp.shared_expert}
  - &qwen_router {<<: *router, linears: [*gate, {<<: *gate, name: shared_expert_gate, n: 1}]}

  - &logits
    rows: sampled
    once: true
    linears:
      - {name: lm_head, n: "cdiv(cdiv(vocab_size, pad_vocab) * pad_vocab, tp)", k: hidden_size, bias: LOGITS_BIAS,
         unquantized: true}

parts:
  - &decoder
    depth: num_hidden_layers
    words: &words {full_attention: 0, sliding_attention: 1}
    blocks: [*attention, *gated_mlp, *logits]
    num_key_value_heads: 0
    head_dim: 0
    layer_types: sliding_attention
    sliding_window: 0
    use_sliding_window: true
    hidden_act: silu

    ATTENDS: true
    HEADS: num_attention_heads
    KV_HEADS: "num_key_value_heads ? num_key_value_heads : HEADS"
    HEAD_SIZE: "head_dim ? head_dim : hidden_size / HEADS"
    VALUE_SIZE: HEAD_SIZE
    WINDOW: "use_sliding_window and layer_types == sliding_attention ? sliding_window : 0"
    SCALE_SQUARED_INVERSE: HEAD_SIZE
    CAUSAL: true
    SINKS: false
    LATENT: false
    GATES_OUTPUT: false
    HAS_KEYS: true
    HAS_VALUES: HAS_KEYS
    Q_COLUMNS: HEADS / tp * HEAD_SIZE
    K_COLUMNS: cdiv(KV_HEADS, tp) * HEAD_SIZE  # with fewer KV heads than GPUs, several GPUs hold each one
    V_COLUMNS: cdiv(KV_HEADS, tp) * VALUE_SIZE

    DENSE: not SPARSE
    SPARSE: false
    MLP_WIDTH: intermediate_size
    EXPERTS: 0
    PICKS: 0
    ACTIVATION: hidden_act

    QKV_BIAS: false
    OUT_BIAS: false
    MLP_BIAS: false
    EXPERT_BIAS: false
    LOGITS_BIAS: false

  - &attention_bias {attention_bias: false, QKV_BIAS: attention_bias, OUT_BIAS: attention_bias}
  - &qkv_bias {attention_bias: true, QKV_BIAS: attention_bias}
  - &mlp_bias {mlp_bias: false, MLP_BIAS: mlp_bias}
  - &all_biases {QKV_BIAS: true, OUT_BIAS: true, MLP_BIAS: true}
  - &use_bias {use_bias: false, QKV_BIAS: use_bias, OUT_BIAS: use_bias, MLP_BIAS: use_bias}
  - &ungated {blocks: [*attention, *mlp, *logits]}

  - &every_nth_layer_is_full
    sliding_window: 4096
    layer_types: "(layer + 1) % sliding_window_pattern ? sliding_attention : full_attention"
  - &qwen_window
    use_sliding_window: false
    sliding_window: 4096
    max_window_layers: 28
    layer_types: "layer >= max_window_layers ? sliding_attention : full_attention"

  - &moe
    blocks: [*attention, *gated_mlp, *router, *experts, *logits]
    num_local_experts: num_experts
    SPARSE: true
    EXPERTS: num_local_experts
    PICKS: num_experts_per_tok
    EXPERT_WIDTH: intermediate_size
  - &qwen_moe
    <<: *moe
    decoder_sparse_step: 1
    mlp_only_layers: false
    SPARSE: EXPERTS and not mlp_only_layers and (layer + 1) % decoder_sparse_step == 0
    EXPERT_WIDTH: moe_intermediate_size
  - &qwen_shared_moe
    <<: *qwen_moe
    blocks: [*attention, *gated_mlp, *qwen_router, *experts, *qwen_shared_expert, *logits]
    SHARED_WIDTH: shared_expert_intermediate_size
  - &deepseek_moe
    <<: *moe
    blocks: [*attention, *gated_mlp, *router, *experts, *shared_experts, *logits]
    words: &mlp_words {<<: *words, dense: 0, sparse: 1}
    num_experts: n_routed_experts
    n_shared_experts: 1
    first_k_dense_replace: 1
    moe_layer_freq: 1
    mlp_layer_types: layer >= first_k_dense_replace and layer % moe_layer_freq == 0
    SPARSE: EXPERTS and mlp_layer_types
    EXPERT_WIDTH: moe_intermediate_size
    SHARED_WIDTH: n_shared_experts * moe_intermediate_size

  - &latent
    blocks: [*latent_attention, *gated_mlp, *router, *experts, *shared_experts, *logits]
    kv_lora_rank: 512
    q_lora_rank: 1536
    qk_nope_head_dim: 128
    qk_rope_head_dim: 64
    v_head_dim: 128
    LATENT: true
    KV_HEADS: HEADS
    HEAD_SIZE: qk_nope_head_dim + qk_rope_head_dim
    VALUE_SIZE: v_head_dim
  - &indexed
    blocks: [*latent_attention, *indexer, *gated_mlp, *router, *experts, *shared_experts, *logits]
    words: {<<: *mlp_words, deepseek_sparse_attention: 0, full: 1, F: 1, shared: 0, S: 0}
    index_head_dim: 128
    index_n_heads: 64
    harmless: mlp_bias moe_router_dtype
    INDEXES: true

  - &qwen_hybrid
    <<: *attention_bias
    words: {<<: *words, attention: 0, linear_attention: 2, mamba: 2}
    head_dim: 256
    linear_key_head_dim: 128
    linear_value_head_dim: 128
    linear_num_key_heads: 16
    linear_num_value_heads: 32
    full_attention_interval: 4
    layer_types: "(layer + 1) % full_attention_interval ? linear_attention : full_attention"
    attn_output_gate: true
    harmless: linear_conv_kernel_dim mamba_ssm_dtype output_gate_type
    ATTENDS: layer_types != linear_attention
    GATES_OUTPUT: attn_output_gate
    DELTA_KEYS: linear_num_key_heads / tp * linear_key_head_dim
    DELTA_VALUES: linear_num_value_heads / tp * linear_value_head_dim

# For a model_type that is not listed below. It has no defaults for its sizes.
unknown:
  <<: [*mlp_bias, *deepseek_moe, *decoder]
  blocks: [*attention, *latent_attention, *gated_mlp, *router, *experts, *shared_experts, *logits]
  hidden_size:
  intermediate_size:
  num_attention_heads:
  num_hidden_layers:
  vocab_size:
  use_bias: false
  attention_bias: use_bias
  mlp_bias: use_bias
  qkv_bias: attention_bias
  max_window_layers: 0
  layer_types: "layer >= max_window_layers ? sliding_attention : full_attention"
  kv_lora_rank: 0
  q_lora_rank: 0
  qk_nope_head_dim: 0
  qk_rope_head_dim: 0
  v_head_dim: 0
  n_routed_experts: 0
  num_experts_per_tok: 0
  n_shared_experts: 0
  shared_expert_intermediate_size: 0
  moe_intermediate_size: intermediate_size
  first_k_dense_replace: 0
  decoder_sparse_step: 1
  mlp_only_layers: false
  QKV_BIAS: qkv_bias
  OUT_BIAS: attention_bias
  LATENT: kv_lora_rank > 0
  HEAD_SIZE: "LATENT ? qk_nope_head_dim + qk_rope_head_dim : head_dim ? head_dim : hidden_size / HEADS"
  VALUE_SIZE: "LATENT ? v_head_dim : HEAD_SIZE"
  SPARSE: EXPERTS > 1 and mlp_layer_types and not mlp_only_layers and (layer + 1) % decoder_sparse_step == 0
  SHARED_WIDTH: n_shared_experts * moe_intermediate_size + shared_expert_intermediate_size

families:
  llama: &llama
    <<: [*attention_bias, *mlp_bias, &llama_sizes {
      vocab_size: 32000, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32, num_attention_heads: 32},
      *decoder]
  llama4_text:
    <<: [*attention_bias, *moe, *decoder]
    blocks:
      - *attention
      - {<<: *gated_mlp, name: feed_forward}
      - {<<: *router, name: feed_forward, linears: [{<<: *gate, name: router}]}
      - <<: *experts
        name: feed_forward.experts
        transposed: true
        differs: the router weights their input, and not their result
      - {<<: *shared_experts, name: feed_forward.shared_expert}
      - *logits
    words: {<<: *words, chunked_attention: 1}
    vocab_size: 202048
    hidden_size: 5120
    intermediate_size: 8192
    intermediate_size_mlp: 16384
    num_hidden_layers: 48
    num_attention_heads: 40
    num_key_value_heads: 8
    head_dim: 128
    num_experts: 16
    num_experts_per_tok: 1
    interleave_moe_layer_step: 1
    moe_layers: (layer + 1) % interleave_moe_layer_step == 0
    no_rope_layer_interval: 4
    no_rope_layers: (layer + 1) % no_rope_layer_interval != 0
    layer_types: "no_rope_layers ? chunked_attention : full_attention"
    attention_chunk_size: 8192
    harmless: attn_temperature_tuning floor_scale attn_scale for_llm_compressor
    WINDOW: "layer_types == chunked_attention ? attention_chunk_size : 0"
    SPARSE: moe_layers
    MLP_WIDTH: intermediate_size_mlp
    SHARED_WIDTH: intermediate_size

  mistral: &mistral
    {<<: [*llama_sizes, *decoder], intermediate_size: 14336, num_key_value_heads: 8, sliding_window: 4096}
  ministral: *mistral
  ministral3: {<<: *mistral, vocab_size: 131072, num_hidden_layers: 34, head_dim: 128, sliding_window: 0}
  mixtral: &mixtral
    <<: [*moe, *mistral]
    blocks: [*attention, {<<: *router, name: block_sparse_moe}, *numbered_experts, *logits]
    sliding_window: 0
    num_experts: 8
    num_experts_per_tok: 2

  qwen2: &qwen2
    <<: [*qwen_window, &qwen_sizes {
      vocab_size: 151936, hidden_size: 4096, intermediate_size: 22016, num_hidden_layers: 32, num_attention_heads: 32,
      num_key_value_heads: 32}, *decoder]
    QKV_BIAS: true
  qwen2_vl_text: &qwen2_vl
    {<<: *qwen2, vocab_size: 152064, hidden_size: 8192, intermediate_size: 29568, num_hidden_layers: 80,
     num_attention_heads: 64, num_key_value_heads: 8, max_window_layers: 80}
  qwen2_5_vl_text: *qwen2_vl
  qwen2_moe:
    <<: [*qwen_shared_moe, &small_qwen_moe {
      hidden_size: 2048, intermediate_size: 5632, num_hidden_layers: 24, num_attention_heads: 16,
      num_key_value_heads: 16, moe_intermediate_size: 1408, num_experts: 60, num_experts_per_tok: 4}, *qwen2]
    shared_expert_intermediate_size: 5632
    qkv_bias: true
    layer_types: "layer % 2 == 0 and layer < max_window_layers ? sliding_attention : full_attention"
    QKV_BIAS: qkv_bias
  qwen3: &qwen3 {<<: [*attention_bias, *qwen_window, *qwen_sizes, *decoder], head_dim: 128}
  qwen3_vl_text: {<<: *qwen3, WINDOW: 0}
  qwen3_moe:
    {<<: [*qwen_moe, *qwen3], hidden_size: 2048, intermediate_size: 6144, num_hidden_layers: 24, num_key_value_heads: 4,
     head_dim: 0, moe_intermediate_size: 768, num_experts: 128, num_experts_per_tok: 8, layer_types: sliding_attention}
  qwen3_vl_moe_text: {<<: [*qwen_moe, *small_qwen_moe, *qwen3], head_dim: 0, WINDOW: 0}
  qwen3_next: &qwen3_next
    <<: [*qwen_hybrid, *qwen_shared_moe, *small_qwen_moe, *qwen_sizes, *decoder]
    blocks:
      - *attention
      - <<: *delta_net
        linears:
          - {name: in_proj_qkvz, n: 2 * (DELTA_KEYS + DELTA_VALUES), k: hidden_size}
          - {<<: *beta, name: in_proj_ba, n: 2 * linear_num_value_heads / tp}
          - *delta_out
      - *gated_mlp
      - *qwen_router
      - *experts
      - *qwen_shared_expert
      - *logits
    num_hidden_layers: 48
    num_key_value_heads: 2
    moe_intermediate_size: 512
    shared_expert_intermediate_size: 512
    num_experts: 512
    num_experts_per_tok: 10
  qwen3_5_text:
    {<<: [*qwen_hybrid, *qwen_sizes, *decoder], blocks: [*attention, *delta_net, *gated_mlp, *logits],
     vocab_size: 248320, intermediate_size: 12288, num_attention_heads: 16, num_key_value_heads: 4}
  qwen3_5_moe_text:
    {<<: *qwen3_next, blocks: [*attention, *delta_net, *qwen_router, *experts, *qwen_shared_expert, *logits],
     vocab_size: 248320, num_hidden_layers: 40, num_experts: 256, num_experts_per_tok: 8, SPARSE: true}

  gemma: &gemma
    {<<: [*attention_bias, *decoder], vocab_size: 256000, hidden_size: 3072, intermediate_size: 24576,
     num_hidden_layers: 28, num_attention_heads: 16, num_key_value_heads: 16, head_dim: 256,
     use_bidirectional_attention: false, CAUSAL: not use_bidirectional_attention}
  gemma3_text: &gemma3
    <<: [*every_nth_layer_is_full, *gemma]
    vocab_size: 262208
    hidden_size: 2304
    intermediate_size: 9216
    num_hidden_layers: 26
    num_attention_heads: 8
    num_key_value_heads: 4
    sliding_window_pattern: 6
    query_pre_attn_scalar: 256
    harmless: sliding_window_size attn_logit_softcapping
    SCALE_SQUARED_INVERSE: query_pre_attn_scalar
    WINDOW: "layer_types != sliding_attention ? 0 : CAUSAL ? sliding_window : sliding_window / 2 + 1"
  gemma2:
    {<<: *gemma3, vocab_size: 256000, sliding_window_pattern: 2, attn_logit_softcapping: 50,
     SOFTCAP: attn_logit_softcapping}
  gemma4_text:
    <<: *gemma3
    blocks:
      - *attention
      - *gated_mlp
      - {<<: *router, name: router, linears: [{<<: *gate, name: proj}]}
      - {<<: *experts, name: experts}
      - when: hidden_size_per_layer_input
        linears:
          - {name: per_layer_input_gate, n: hidden_size_per_layer_input, k: hidden_size}
          - {name: per_layer_projection, n: hidden_size, k: hidden_size_per_layer_input}
      - when: hidden_size_per_layer_input
        once: true
        linears: [{name: per_layer_model_projection, n: layers * hidden_size_per_layer_input, k: hidden_size}]
      - *logits
    words: {<<: *words, vision: 0, all: 1}
    vocab_size: 262144
    num_hidden_layers: 30
    sliding_window: 512
    hidden_size_per_layer_input: 256
    global_head_dim: 512
    num_global_key_value_heads: 0
    attention_k_eq_v: false
    num_kv_shared_layers: 0
    use_double_wide_mlp: false
    enable_moe_block: false
    num_experts: 0
    top_k_experts: 0
    moe_intermediate_size: 0
    hidden_activation: gelu_pytorch_tanh
    harmless: vocab_size_per_layer_input is_causal
    GLOBAL: layer_types == full_attention or layer == layers - 1
    HEAD_SIZE: "GLOBAL and not per_layer_config ? global_head_dim : head_dim"
    KV_HEADS: >
      GLOBAL and not per_layer_config and attention_k_eq_v and num_global_key_value_heads
      ? num_global_key_value_heads : num_key_value_heads
    WINDOW: "GLOBAL ? 0 : CAUSAL ? sliding_window : sliding_window / 2 + 1"
    SCALE_SQUARED_INVERSE: 1
    HAS_KEYS: layer < layers - num_kv_shared_layers
    HAS_VALUES: HAS_KEYS and (server or not (GLOBAL and attention_k_eq_v))  # a server loads K's weights twice
    DENSE: true
    MLP_WIDTH: "use_double_wide_mlp and not HAS_KEYS ? 2 * intermediate_size : intermediate_size"
    SPARSE: enable_moe_block
    EXPERTS: num_experts
    PICKS: top_k_experts
    ACTIVATION: hidden_activation
    EXPERT_WIDTH: moe_intermediate_size

  deepseek_v2:
    {<<: [*latent, *deepseek_moe, *llama], vocab_size: 102400, first_k_dense_replace: 0, n_routed_experts: 64,
     n_shared_experts: 2, num_experts_per_tok: , moe_intermediate_size: 1407}
  deepseek_v3: &deepseek_v3
    {<<: [*latent, *deepseek_moe, *attention_bias, *decoder], vocab_size: 129280, hidden_size: 7168,
     intermediate_size: 18432, num_hidden_layers: 61, num_attention_heads: 128, first_k_dense_replace: 3,
     n_routed_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 2048}
  kimi_k2: *deepseek_v3
  deepseek_v32: &deepseek_v32 {<<: [*indexed, *deepseek_v3]}

  glm: &glm
    {<<: [*qkv_bias, *decoder], blocks: [*attention, *joined_mlp, *logits], vocab_size: 151552, hidden_size: 4096,
     intermediate_size: 13696, num_hidden_layers: 40, num_attention_heads: 32, num_key_value_heads: 2, head_dim: 128}
  glm4: *glm
  glm4_moe:
    {<<: [*deepseek_moe, *glm], intermediate_size: 10944, num_hidden_layers: 46, num_attention_heads: 96,
     num_key_value_heads: 8, head_dim: 0, attention_bias: false, n_routed_experts: 128, num_experts_per_tok: 8,
     moe_intermediate_size: 1408}
  glm4_moe_lite:
    {<<: [&glm_latent {vocab_size: 154880, qk_nope_head_dim: 192, v_head_dim: 256}, *deepseek_v3], hidden_size: 2048,
     intermediate_size: 10240, num_hidden_layers: 47, num_attention_heads: 20, q_lora_rank: 768,
     first_k_dense_replace: 1, n_routed_experts: 64, num_experts_per_tok: 4, moe_intermediate_size: 1536}
  glm_moe_dsa:
    <<: [*glm_latent, *deepseek_v32]
    hidden_size: 6144
    intermediate_size: 12288
    num_hidden_layers: 78
    num_attention_heads: 64
    q_lora_rank: 2048
    index_n_heads: 32
    index_topk_freq: 1
    index_skip_topk_offset: 2
    index_topk_pattern: max(layer - index_skip_topk_offset + 1, 0) % index_topk_freq == 0
    indexer_types: index_topk_pattern
    INDEXES: indexer_types

  gpt_oss:
    <<: [*attention_bias, *every_nth_layer_is_full, *moe, *decoder]
    blocks:
      - *attention
      - {<<: *router, linears: [{<<: *gate, name: router, bias: true}]}
      - {<<: *experts, transposed: true, differs: they have biases and a clamped activation}
      - *logits
    vocab_size: 201088
    hidden_size: 2880
    intermediate_size: 2880
    num_hidden_layers: 36
    num_attention_heads: 64
    num_key_value_heads: 8
    head_dim: 64
    attention_bias: true
    sliding_window: 128
    sliding_window_pattern: 2
    num_experts: 128
    num_experts_per_tok: 4
    harmless: experts_per_token initial_context_length
    SINKS: true
    EXPERT_BIAS: true
  gpt2:
    <<: [*all_biases, *decoder]
    blocks:
      - {<<: *attention, name: attn, transposed: true, linears: [{<<: *qkv, name: c_attn}, {<<: *o, name: c_proj}]}
      - {<<: &numbered_mlp {<<: *mlp, linears: [{<<: *up, name: c_fc}, {<<: *down, name: c_proj}]}, transposed: true}
      - *logits
    depth: [num_hidden_layers, n_layer]
    vocab_size: 50257
    hidden_size: n_embd
    n_embd: 768
    num_hidden_layers: n_layer
    n_layer: 12
    num_attention_heads: n_head
    n_head: 12
    n_inner: 0
    scale_attn_weights: true
    scale_attn_by_inverse_layer_idx: false
    SCALE_SQUARED_INVERSE: >
      (scale_attn_weights ? HEAD_SIZE : 1) * (scale_attn_by_inverse_layer_idx ? (layer + 1) * (layer + 1) : 1)
    MLP_WIDTH: "n_inner ? n_inner : 4 * hidden_size"
  gpt_neox:
    <<: [*attention_bias, *all_biases, *decoder]
    blocks:
      - {<<: *attention, name: attention, linears: [{<<: *qkv, name: query_key_value}, {<<: *o, name: dense}]}
      - {<<: *mlp, linears: [{<<: *up, name: dense_h_to_4h}, {<<: *down, name: dense_4h_to_h}]}
      - *logits
    vocab_size: 50432
    hidden_size: 6144
    intermediate_size: 24576
    num_hidden_layers: 44
    num_attention_heads: 64
    attention_bias: true
  starcoder2:
    {<<: [*use_bias, *decoder], blocks: [*attention, *numbered_mlp, *logits], vocab_size: 49152, hidden_size: 3072,
     intermediate_size: 12288, num_hidden_layers: 30, num_attention_heads: 24, num_key_value_heads: 2, use_bias: true}

  phi:
    <<: [*all_biases, *decoder]
    blocks:
      - {<<: *attention, linears: [*q, *k, *v, {<<: *o, name: dense}]}
      - {<<: *mlp, linears: [{<<: *up, name: fc1}, {<<: *down, name: fc2}]}
      - *logits
    vocab_size: 51200
    hidden_size: 2048
    intermediate_size: 8192
    num_hidden_layers: 24
    num_attention_heads: 32
    LOGITS_BIAS: true
  phi3:
    {<<: [*llama_sizes, *decoder], blocks: [*joined_attention, *joined_mlp, *logits], vocab_size: 32064,
     hidden_size: 3072, intermediate_size: 8192}
  phimoe:
    {<<: [*attention_bias, *mixtral], vocab_size: 32064, intermediate_size: 6400, num_experts: 16, lm_head_bias: false,
     LOGITS_BIAS: lm_head_bias}

  granite: &granite {<<: *llama, attention_multiplier: 1, SCALE: attention_multiplier}
  granitemoe:
    <<: [*moe, *granite]
    blocks:
      - *attention
      - {<<: *router, name: block_sparse_moe, linears: [{<<: *gate, name: router}]}
      - <<: *experts
        name: block_sparse_moe
        linears: [{<<: *up, name: input_linear, n: 2 * width / tp}, {<<: *down, name: output_linear}]
      - *logits
    num_experts: 8
    num_experts_per_tok: 2

  olmo: &olmo {<<: [*attention_bias, *llama_sizes, *decoder], vocab_size: 50304}
  olmo2: *olmo
  olmo3: {<<: [*every_nth_layer_is_full, *olmo], sliding_window_pattern: 4}
  olmoe:
    {<<: [*moe, *olmo], hidden_size: 2048, intermediate_size: 2048, num_hidden_layers: 16, num_attention_heads: 16,
     num_experts: 64, num_experts_per_tok: 8}

  nemotron:
    {<<: [*ungated, *llama], vocab_size: 256000, hidden_size: 6144, intermediate_size: 24576, num_attention_heads: 48}
  nemotron_h:
    <<: [*mlp_bias, *deepseek_moe, *decoder]
    blocks:
      - {<<: *attention, name: mixer}
      - name: mixer
        when: layer_types == mamba
        split: {Mamba heads: mamba_num_heads}
        linears:
          - name: in_proj
            n: 2 * MAMBA_COLUMNS + 2 * cdiv(n_groups, tp) * ssm_state_size + mamba_num_heads / tp
            k: hidden_size
            bias: use_bias
          - {name: out_proj, n: hidden_size, k: MAMBA_COLUMNS, bias: use_bias}
      - {<<: *mlp, name: mixer}
      - <<: *router
        name: mixer
        linears:
          - *gate
          - {name: fc1_latent_proj, when: moe_latent_size, n: moe_latent_size, k: hidden_size, bias: MLP_BIAS}
          - {name: fc2_latent_proj, when: moe_latent_size, n: hidden_size, k: moe_latent_size, bias: MLP_BIAS}
      - <<: *experts
        name: mixer.experts
        differs: they have no gate
        linears: [{name: up_proj, n: width / tp, k: EXPERT_INPUT}, {name: down_proj, n: EXPERT_INPUT, k: width / tp}]
      - {<<: *shared_experts, name: mixer.shared_experts, when: SPARSE, linears: [*up, *down]}
      - *logits
    depth: [layer_types, layers_block_type, hybrid_override_pattern]
    words: {<<: *words, attention: 0, "*": 0, linear_attention: 2, mamba: 2, M: 2, mlp: 3, "-": 3, moe: 4, E: 4}
    layer_types: layers_block_type
    layers_block_type: hybrid_override_pattern
    hybrid_override_pattern:
    vocab_size: 131072
    hidden_size: 4096
    intermediate_size: 21504
    num_attention_heads: 32
    num_key_value_heads: 8
    head_dim: attention_head_dim
    attention_head_dim: 128
    mamba_num_heads: 128
    mamba_head_dim: 64
    mamba_n_groups: 8
    n_groups: mamba_n_groups
    ssm_state_size: 128
    use_bias: false
    n_routed_experts: 8
    num_experts_per_tok: 2
    moe_intermediate_size: 7688
    moe_shared_expert_intermediate_size: 7688
    moe_latent_size: 0
    harmless: >
      num_hidden_layers chunk_size conv_kernel expand time_step_* use_conv_bias use_mamba_kernels mamba_ssm_cache_dtype
      moe_shared_expert_overlap rescale_prenorm_residual residual_in_fp32 attention_bias mamba_proj_bias
    ATTENDS: layer_types == full_attention
    DENSE: layer_types == mlp
    SPARSE: layer_types == moe
    MAMBA_COLUMNS: mamba_num_heads / tp * mamba_head_dim
    EXPERT_INPUT: "moe_latent_size ? moe_latent_size : hidden_size"
    SHARED_WIDTH: moe_shared_expert_intermediate_size

  minimax_m2:
    {<<: *mixtral, vocab_size: 200064, hidden_size: 3072, intermediate_size: 1536, num_hidden_layers: 62,
     num_attention_heads: 48, head_dim: 128, num_experts: 256, num_experts_per_tok: 8, harmless: attn_type_list}
  mimo_v2_flash:
    <<: [*qkv_bias, *deepseek_moe, *decoder]
    vocab_size: 152576
    hidden_size: 4096
    intermediate_size: 16384
    num_hidden_layers: 48
    num_attention_heads: 64
    num_key_value_heads: 4
    swa_num_key_value_heads: 2 * num_key_value_heads
    head_dim: 192
    v_head_dim: 128
    swa_num_attention_heads: num_attention_heads
    swa_head_dim: head_dim
    swa_v_head_dim: v_head_dim
    attention_bias: false
    sliding_window: 128
    hybrid_layer_pattern: layer > 0 and (layer + 1) % 6 != 0
    layer_types: hybrid_layer_pattern
    moe_layer_freq: layer > 0
    mlp_layer_types: moe_layer_freq
    n_routed_experts: 256
    num_experts_per_tok: 8
    moe_intermediate_size: 2048
    add_swa_attention_sink_bias: true
    add_full_attention_sink_bias: false
    harmless: attention_value_scale attention_chunk_size sliding_window_size
    SLIDES: layer_types == sliding_attention
    HEADS: "SLIDES ? swa_num_attention_heads : num_attention_heads"
    KV_HEADS: "SLIDES ? swa_num_key_value_heads : num_key_value_heads"
    HEAD_SIZE: "SLIDES ? swa_head_dim : head_dim"
    VALUE_SIZE: "SLIDES ? swa_v_head_dim : v_head_dim"
    SINKS: "SLIDES ? add_swa_attention_sink_bias : add_full_attention_sink_bias"
    SHARED_WIDTH: 0

  cohere: &cohere
    {<<: [*attention_bias, *decoder], vocab_size: 256000, hidden_size: 8192, intermediate_size: 22528,
     num_hidden_layers: 40, num_attention_heads: 64}
  cohere2:
    {<<: [*every_nth_layer_is_full, *cohere], sliding_window_pattern: 4, HEAD_SIZE: hidden_size / HEADS}
  exaone4:
    {<<: [*every_nth_layer_is_full, *qwen_sizes, *decoder], vocab_size: 102400, intermediate_size: 16384,
     sliding_window_pattern: 4}
  ernie4_5:
    {<<: [*use_bias, *decoder], vocab_size: 103424, hidden_size: 1024, intermediate_size: 3072, num_hidden_layers: 18,
     num_attention_heads: 16, num_key_value_heads: 2, head_dim: 128}
  hunyuan_v1_dense: {<<: [*attention_bias, *llama_sizes, *decoder], vocab_size: 290943}
  seed_oss:
    {<<: [*qkv_bias, *llama], vocab_size: 155136, intermediate_size: 27648, num_hidden_layers: 64,
     num_attention_heads: 80, num_key_value_heads: 8, head_dim: 128, attention_out_bias: false,
     OUT_BIAS: attention_out_bias}
  smollm3:
    {<<: *llama, vocab_size: 128256, hidden_size: 2048, num_hidden_layers: 36, num_attention_heads: 16,
     num_key_value_heads: 4, use_sliding_window: false, no_rope_layer_interval: 4,
     no_rope_layers: (layer + 1) % no_rope_layer_interval != 0,
     layer_types: "no_rope_layers ? full_attention : sliding_attention", harmless: max_window_layers}
  stablelm:
    {<<: [*qwen_sizes, *decoder], vocab_size: 50304, hidden_size: 2560, intermediate_size: 6912, use_qkv_bias: false,
     QKV_BIAS: use_qkv_bias}
  apertus: {<<: [*ungated, *olmo], vocab_size: 131072, intermediate_size: 14336}
  arcee: {<<: [*ungated, *llama], hidden_size: 2560, intermediate_size: 18432}
