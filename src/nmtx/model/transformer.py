"""The Transformer of "Attention Is All You Need" (Vaswani et al., 2017).

This is the only definition of the network: training, both engines and the exports all start here.
Shapes: B sentences, S source positions, T target positions, D = d_model, H heads, V target pieces.
In a mask, True means "may be attended to". A mask of floats is added to the scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmtx import limits
from nmtx.model.config import ModelConfig
from nmtx.text.tokens import PAD

KeysValues = tuple[Tensor, Tensor]  # Each [B, positions, D].
_ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.SiLU, "gelu": nn.GELU}


def sinusoids(positions: int, d_model: int, interleaved: bool = True) -> Tensor:
    """Section 3.5, as [positions, D]. Dimensions 2i and 2i+1 share one frequency."""
    frequencies = 10_000 ** (-torch.arange(0, d_model, 2, dtype=torch.float64) / d_model)
    angles = torch.arange(positions)[:, None] * frequencies  # [positions, D / 2]
    return torch.stack([angles.sin(), angles.cos()], dim=2 if interleaved else 1).flatten(1).float()


def padding_mask(tokens: Tensor) -> Tensor:
    """[B, S] -> [B, 1, 1, S], which broadcasts over heads and queries."""
    return (tokens != PAD)[:, None, None, :]


class Embedding(nn.Module):
    """Section 3.4: a learned vector for each piece, times the root of d_model, plus its position."""

    positions: Tensor

    def __init__(self, pieces: int, config: ModelConfig) -> None:
        super().__init__()
        d_model = config.d_model
        self.weight = nn.Parameter(torch.randn(pieces, d_model) * d_model**-0.5)
        self.scale = d_model**0.5 if config.scaled_embeddings else 1.0
        positions = sinusoids(limits.POSITIONS, d_model, config.positions == "interleaved")
        self.register_buffer("positions", positions, persistent=False)

    def forward(self, tokens: Tensor, start: int | Tensor = 0) -> Tensor:
        """[B, T] -> [B, T, D], for tokens that begin at position `start`. A tensor gives each its own position."""
        places = start if isinstance(start, Tensor) else slice(start, start + tokens.shape[1])
        return torch.add(self.positions[places], F.embedding(tokens, self.weight), alpha=self.scale)


@dataclass
class KeyValueCache:
    """What one decoder layer has seen so far, in buffers allocated before decoding starts."""

    keys: Tensor  # [at least B, longest T, D]
    values: Tensor
    length: int = 0

    def extend(self, keys: Tensor, values: Tensor) -> KeysValues:
        """Add one position, [B, 1, D], and return all so far."""
        rows = len(keys)
        self.keys[:rows, self.length] = keys[:, 0]
        self.values[:rows, self.length] = values[:, 0]
        self.length += 1
        return self.keys[:rows, : self.length], self.values[:rows, : self.length]


class ScaledDotProductAttention(nn.Module):
    """Equation 1, softmax(Q K^T / sqrt(d_k)) V, for each head; then the heads side by side.

    A mask adds minus infinity to a score before the softmax. A causal one hides later positions.
    """

    def __init__(self, heads: int, causal: bool) -> None:
        super().__init__()
        self.heads = heads
        self.causal = causal

    def forward(
        self,
        queries: Tensor,  # [B, T, D]
        keys: Tensor,  # [B, S, D]
        values: Tensor,  # [B, S, D]
        mask: Tensor | None,  # [B, 1, 1 or T, S]
        cache: KeyValueCache | None,
    ) -> Tensor:  # [B, T, D]
        if cache is not None:
            keys, values = cache.extend(keys, values)
        # [B, positions, D] -> [B, H, positions, d_k]
        q, k, v = (x.unflatten(-1, (self.heads, -1)).transpose(1, 2) for x in (queries, keys, values))
        # A cache holds only the past, so there is no future to hide. A mask that is given must hide it.
        heads = F.scaled_dot_product_attention(q, k, v, mask, is_causal=self.causal and cache is None and mask is None)
        return heads.transpose(1, 2).flatten(2)


class MultiHeadAttention(nn.Module):
    """Section 3.2.2. Each projection holds the matrices of all H heads."""

    def __init__(self, config: ModelConfig, causal: bool = False) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (
            nn.Linear(config.d_model, config.d_model, config.bias) for _ in range(4)
        )
        self.attend = ScaledDotProductAttention(config.heads, causal)

    def keys_values(self, x: Tensor) -> KeysValues:
        return self.key(x), self.value(x)

    def forward(
        self,
        x: Tensor,  # [B, T, D]
        mask: Tensor | None = None,
        memory: KeysValues | None = None,  # What to attend to; x itself by default.
        cache: KeyValueCache | None = None,
    ) -> Tensor:
        keys, values = self.keys_values(x) if memory is None else memory
        return self.output(self.attend(self.query(x), keys, values, mask, cache))


class FeedForward(nn.Module):
    """Equation 2: max(0, x W1 + b1) W2 + b2, at each position."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.inner = nn.Linear(config.d_model, config.d_ff, config.bias)
        self.activation = _ACTIVATIONS[config.activation]()
        self.output = nn.Linear(config.d_ff, config.d_model, config.bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.activation(self.inner(x)))


class AddNorm(nn.Module):
    """The paper's LayerNorm(x + Sublayer(x)), or x + Sublayer(LayerNorm(x)), which trains faster."""

    def __init__(self, config: ModelConfig, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.d_model, bias=config.bias)
        self.dropout = nn.Dropout(dropout)
        self.norm_first = config.norm == "pre"

    def forward(self, x: Tensor, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
        if self.norm_first:
            return x + self.dropout(sublayer(self.norm(x)))
        return self.norm(x + self.dropout(sublayer(x)))


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(config)
        self.feed_forward = FeedForward(config)
        self.add_self, self.add_feed_forward = (AddNorm(config, dropout) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.add_self(x, lambda x: self.self_attention(x, mask))
        return self.add_feed_forward(x, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(config, causal=True)
        self.cross_attention = MultiHeadAttention(config)
        self.feed_forward = FeedForward(config)
        self.add_self, self.add_cross, self.add_feed_forward = (AddNorm(config, dropout) for _ in range(3))

    def forward(
        self, x: Tensor, memory: KeysValues, mask: Tensor, cache: KeyValueCache | None, own_mask: Tensor | None
    ) -> Tensor:
        # Target padding comes last, so the causal mask hides it too.
        x = self.add_self(x, lambda x: self.self_attention(x, own_mask, cache=cache))
        x = self.add_cross(x, lambda x: self.cross_attention(x, mask, memory))
        return self.add_feed_forward(x, self.feed_forward)


class Transformer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float = 0.0) -> None:
        super().__init__()
        self.config = config
        self.source_embedding = Embedding(config.source_vocabulary, config)
        self.target_embedding = Embedding(config.target_vocabulary, config)
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(EncoderLayer(config, dropout) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config, dropout) for _ in range(config.decoder_layers))
        # Post-norm layers already end in a norm.
        self.encoder_norm, self.decoder_norm = (
            nn.LayerNorm(config.d_model, bias=config.bias) if config.norm == "pre" else nn.Identity() for _ in range(2)
        )
        self.output = nn.Linear(config.d_model, config.target_vocabulary, config.output_bias)
        self.output.weight = self.target_embedding.weight
        if config.shared_embeddings:
            self.source_embedding.weight = self.target_embedding.weight

    def encode(self, source: Tensor, mask: Tensor, start: int | Tensor = 0) -> list[KeysValues]:
        """[B, S] -> the keys and values that each decoder layer's cross-attention reads."""
        x = self.dropout(self.source_embedding(source, start))
        for layer in self.encoder:
            x = layer(x, mask)
        x = self.encoder_norm(x)
        return [layer.cross_attention.keys_values(x) for layer in self.decoder]  # type: ignore[operator, union-attr]

    def decode(
        self,
        target: Tensor,  # [B, T], shifted right: it begins with the start token.
        memories: Sequence[KeysValues],
        mask: Tensor,  # Of the source.
        caches: Sequence[KeyValueCache] | None = None,  # With them, `target` is only its newest token...
        start: int | Tensor = 0,  # ...and this is that token's position.
        own_mask: Tensor | None = None,  # [B, 1, T, T], in place of the causal one, for rows of several sentences.
    ) -> Tensor:  # [B, T, D]
        x = self.dropout(self.target_embedding(target, start))
        for index, layer in enumerate(self.decoder):
            x = layer(x, memories[index], mask, None if caches is None else caches[index], own_mask)
        return self.decoder_norm(x)

    def states(self, source: Tensor, target: Tensor) -> Tensor:
        """[B, S] and [B, T] -> [B, T, D], the input of the output layer."""
        mask = padding_mask(source)
        return self.decode(target, self.encode(source, mask), mask)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """[B, S] and [B, T] -> [B, T, V], the logits of the next piece at each position."""
        return self.output(self.states(source, target))
