format: 2
request:
  data: 44994e9705954a10f9dd968b45aa5c5350e9bbe38f620d0b1cc1d230b744365d
  seed: 1
  network:
    d_model: 24
    d_ff: 48
    heads: 3
    encoder_layers: 1
    decoder_layers: 1
  budget:
    steps: 300
  recipe:
    batch_tokens: 512
    dropout: 0.0
plan:
  network:
    source_vocabulary: 1112
    target_vocabulary: 1064
    d_model: 24
    d_ff: 48
    heads: 3
    encoder_layers: 1
    decoder_layers: 1
    norm: pre
    bias: false
    shared_embeddings: false
    rotary: true
    activation: relu
    positions: interleaved
    scaled_embeddings: true
    output_bias: false
  recipe:
    optimizer: muon
    batch_tokens: 512
    micro_batches: 2
    learning_rate: 0.039259818304894556
    adam_rate: 0.009237604307034013
    weight_decay: 0.1
    dropout: 0.0
    subword_dropout: 0.09
    label_smoothing: 0.1
    warmup_steps: 1000
    spelling_features: true
  budget:
    steps: 300
  stops_early: false
  validations: 6
  valid_pairs: 50
vocabularies: 5b865471b3455d30fa284c41727d7891085b7b378631cd4bed65b267f779bc64
finished: false
