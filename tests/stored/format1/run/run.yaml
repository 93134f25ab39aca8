format: 1
request:
  data: e5f5a06193bccfcc259fa2a7e0b9e38c483ab5ed879573e1e559ce373f138271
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
    source_vocabulary: 853
    target_vocabulary: 789
    d_model: 24
    d_ff: 48
    heads: 3
    encoder_layers: 1
    decoder_layers: 1
    norm: pre
    bias: false
    shared_embeddings: false
  recipe:
    optimizer: muon
    batch_tokens: 512
    micro_batches: 2
    learning_rate: 0.039259818304894556
    adam_rate: 0.009237604307034013
    weight_decay: 0.1
    dropout: 0.0
    subword_dropout: 0.15
    label_smoothing: 0.1
    warmup_steps: 1000
  budget:
    steps: 300
  stops_early: false
  validations: 6
  valid_pairs: 50
finished: false
