format: 1
languages:
  source:
    language: zh
    fold_width: true
    simplify: true
  target:
    language: en
    fold_width: false
    simplify: false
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
long_source: 5
length_ratio: 2.375
