# The strongest of the settings tried for Eole 0.6.4 on Tatoeba dev. Its runner fills in the files and steps.
data:
  corpus_1: {path_src: train.src, path_tgt: train.tgt}
src_vocab: vocab.src
tgt_vocab: vocab.tgt
save_data: run
overwrite: true
seed: 1
report_every: 500

model:
  architecture: transformer
  hidden_size: 128
  transformer_ff: 512
  heads: 4
  share_decoder_embeddings: true
  encoder: {layers: 3}
  decoder: {layers: 2}
  embeddings:
    word_vec_size: 128
    position_encoding_type: SinusoidalInterleaved

training:
  model_path: model
  num_workers: 0
  bucket_size: 25881
  batch_type: tokens
  batch_size: 1280
  batch_size_multiple: 1
  normalization: tokens
  optim: adam
  adam_beta2: 0.98
  decay_method: cosine
  learning_rate: 0.002
  warmup_steps: 300
  max_grad_norm: 0
  label_smoothing: 0.1
  dropout: [0.0]
  attention_dropout: [0.0]
  param_init_method: xavier_uniform
