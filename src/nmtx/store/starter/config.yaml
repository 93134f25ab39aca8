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
  source_vocabulary: 20000
  target_vocabulary: 8000
  d_model: 192
  d_ff: 576
  heads: 4
  encoder_layers: 5
  decoder_layers: 2
  norm: pre
  bias: false
  shared_embeddings: false
  rotary: false
  activation: relu
  positions: interleaved
  scaled_embeddings: true
  output_bias: false
long_source: 32
length_ratio: 1.444
