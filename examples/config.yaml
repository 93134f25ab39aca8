# nmtx train --config examples/config.yaml -o demo-model
#
# Every key is optional, and an unknown one is an error. What you leave out, nmtx chooses.
# Options on the command line win over this file. Paths start from this file's folder.

corpora:
  - source: train.zh      # For a table, give `source` alone, and if need be `columns: [zh, en]` and `format: csv`.
    target: train.en
    weight: 1             # Passes over this corpus in one epoch, after duplicates are removed.
    reverse: false        # Swap the two sides.
# prepared: nmtx-corpus   # A folder from `nmtx prep`, in place of `corpora`.
# valid: {source: dev.zh, target: dev.en}   # By default, held out from the first corpus.
languages: zh-en
encoding: utf-8

# subwords: {source: 5000, target: 4000}    # BPE pieces; or {shared: 8000} for one vocabulary.
# start_from: starter                       # Fine-tune a folder, `starter` or a hub model, as `--from` does.
# mono: more.en                             # Target-language text for back-translation, as `--mono`.
# teacher: starter                          # A model to learn from, as `--teacher`.
seed: 1

budget:                   # Training ends with the first that runs out.
  epochs: 10
  # time: 10m
  # steps: 3000

# network:
#   preset: small         # tiny, small, base or big. The keys below change it.
#   d_model: 192
#   d_ff: 576
#   heads: 4
#   encoder_layers: 4
#   decoder_layers: 2
#   norm: pre             # The paper's is post.
#   bias: false
#   rotary: true          # Rotary positions in self-attention. Not by default with `norm: post`.

# recipe:
#   optimizer: muon       # Or adam, with the paper's warm-up and decay.
#   batch_tokens: 2048    # Tokens a side in one update.
#   micro_batches: 2      # How many parts an update is computed in.
#   learning_rate: 0.012  # Muon's peak rate, for the layers' matrices.
#   adam_rate: 0.008      # Adam's peak rate, for the rest.
#   weight_decay: 0.1
#   dropout: 0.1
#   subword_dropout: 0.1  # The chance that a source piece is split in two, in each epoch.
#   label_smoothing: 0.1
#   warmup_steps: 1000    # With muon, warm-up also ends at 5% of the budget.
#   spelling_features: true   # Pieces that are spelt alike learn together.
#   schedule: [[0, 0], [50, 1], [3000, 0]]   # Steps and shares of the peak rates, in place of warm-up and decay.
