prepared: corpus
network: {d_model: 24, d_ff: 48, heads: 3, encoder_layers: 1, decoder_layers: 1}
budget: {steps: 300}
recipe: {batch_tokens: 512, dropout: 0}
