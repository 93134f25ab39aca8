"""What `gpu.py` compares nmtx with."""

import torch
from marian_layers import copy_layers
from torch import nn
from torch.nn import functional as F

from nmtx import limits
from nmtx.data.batches import Batch
from nmtx.model.config import ModelConfig
from nmtx.model.transformer import Embedding
from nmtx.store.model_folder import StoredModel
from nmtx.system.arrays import padded
from nmtx.text.tokens import END, PAD, START


class PlainLoop:
    """`torch.nn.Transformer` as one would train it: bfloat16 autocast, fused Adam, and no waiting for the GPU."""

    def __init__(self, config: ModelConfig, dropout: float) -> None:
        shape = config.d_model, config.heads, config.encoder_layers, config.decoder_layers, config.d_ff
        self.layers = nn.Transformer(
            *shape, dropout, batch_first=True, norm_first=config.norm == "pre", bias=config.bias
        )
        for module in self.layers.modules():  # Leave only the dropout that nmtx has.
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0
            elif isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
                module.dropout = nn.Identity()
        self.target = Embedding(config.target_vocabulary, config)
        self.source = self.target if config.shared_embeddings else Embedding(config.source_vocabulary, config)
        self.parameters = list(nn.ModuleList([self.layers, self.source, self.target]).cuda().parameters())
        self.optimizer = torch.optim.Adam(self.parameters, 1e-4, fused=True)

    def update(self, batch: Batch) -> None:
        source, target = (torch.from_numpy(each).pin_memory().cuda(non_blocking=True) for each in batch.tables)
        future = nn.Transformer.generate_square_subsequent_mask(target.shape[1] - 1, device="cuda")
        padding = {"src_key_padding_mask": source == PAD, "memory_key_padding_mask": source == PAD}
        with torch.autocast("cuda", torch.bfloat16):
            inputs = self.source(source), self.target(target[:, :-1])
            states = self.layers(*inputs, tgt_mask=future, tgt_is_causal=True, **padding)
            logits = F.linear(states, self.target.weight).flatten(0, 1)
            loss = F.cross_entropy(logits, target[:, 1:].flatten(), ignore_index=PAD, label_smoothing=0.1)
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()


class Generate:
    """A `--preset base` model's weights in a float16 `MarianMTModel`, with batches sorted by length."""

    def __init__(self, stored: StoredModel) -> None:
        from transformers import MarianConfig, MarianMTModel

        network, ours, self.vocabularies = stored.description.network, stored.load(), stored.vocabularies
        sizes = {"layers": network.encoder_layers, "ffn_dim": network.d_ff, "attention_heads": network.heads}
        config = MarianConfig(
            vocab_size=network.target_vocabulary,
            d_model=network.d_model,
            **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
            activation_function="relu",
            scale_embedding=True,
            max_position_embeddings=limits.POSITIONS,
            pad_token_id=PAD,
            decoder_start_token_id=START,
            eos_token_id=END,
            forced_eos_token_id=None,
        )
        model = MarianMTModel(config).eval()
        for side in ("encoder", "decoder"):
            theirs = getattr(model.model, side)
            theirs.embed_tokens.weight.data = model.lm_head.weight.data = ours.output.weight.data
            theirs.embed_positions.weight.data = ours.source_embedding.position_encodings
        copy_layers(ours, model)
        self.model = model.to("cuda", torch.float16)

    def translate(self, lines: list[str], beam: int, batch: int) -> list[str]:
        rows = self.vocabularies.encode_source(lines)
        order, found = sorted(range(len(rows)), key=lambda row: len(rows[row])), {}
        for start in range(0, len(rows), batch):
            chosen = order[start : start + batch]
            source = torch.from_numpy(padded([rows[row] for row in chosen], PAD)).cuda()
            options = {"num_beams": beam, "max_length": 2 * source.shape[1] + 10}
            options |= {"early_stopping": True} if beam > 1 else {}
            output = self.model.generate(input_ids=source, attention_mask=source != PAD, **options)
            found |= zip(chosen, output.tolist(), strict=True)
        pieces = [[piece for piece in found[row] if piece not in (PAD, START, END)] for row in range(len(rows))]
        return self.vocabularies.target.decode(pieces)
