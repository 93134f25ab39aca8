format: 2
family: nmtx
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
long_source: 4
length_ratio: 2.424
