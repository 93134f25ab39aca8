format: 2
family: nmtx
languages:
  source:
    language: en
    fold_width: true
    simplify: false
  target:
    language: zh
    fold_width: false
    simplify: false
network:
  source_vocabulary: 14000
  target_vocabulary: 7000
  d_model: 192
  d_ff: 576
  heads: 3
  encoder_layers: 4
  decoder_layers: 2
  norm: pre
  bias: false
  shared_embeddings: false
  rotary: true
  activation: relu
  positions: interleaved
  scaled_embeddings: true
  output_bias: false
long_source: 32
length_ratio: 0.988
