"""The Transformer of "Attention Is All You Need" (Vaswani et al., 2017).

This is the only definition of the network: training, both engines and the exports all start here.
Shapes: B sentences, S source positions, T target positions, D = d_model, H heads, V target pieces.
In a mask, True means "may be attended to". A mask of floats is added to the scores.

One rule holds for this file. The ONNX export runs `encode` and `decode` on names instead of tensors, and replaces each
leaf module (one with no children) by ONNX operators. So outside a leaf, tensors may only be passed on or added with
`+`. Anything else goes in a leaf, and a new kind of leaf needs a case in `decode/onnx/export.py`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmtx import limits
from nmtx.model.config import ROTARY_BASE, ModelConfig
from nmtx.text.tokens import PAD

KeysValues = tuple[Tensor, Tensor]  # Each [B, positions, D].
_ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.SiLU, "gelu": nn.GELU}


def _angles(positions: int, width: int, base: int) -> Tensor:
    """[positions, width / 2], from one radian a position down to about 1 / base."""
    frequencies = base ** (-torch.arange(0, width, 2, dtype=torch.float64) / width)
    return torch.arange(positions)[:, None] * frequencies


def sinusoids(positions: int, d_model: int, interleaved: bool = True) -> Tensor:
    """Section 3.5, as [positions, D]. Dimensions 2i and 2i+1 share one frequency."""
    angles = _angles(positions, d_model, 10_000)
    return torch.stack([angles.sin(), angles.cos()], dim=2 if interleaved else 1).flatten(1).float()


def _at(table: Tensor, positions: Tensor | None, length: int) -> Tensor:
    """The rows for `positions`, which is [T] or [B, T], and by default counts from 0."""
    return table[:length] if positions is None else table[positions]


def padding_mask(tokens: Tensor) -> Tensor:
    """[B, S] -> [B, 1, 1, S], which broadcasts over heads and queries."""
    return (tokens != PAD)[:, None, None, :]


def causal_mask(length: int) -> Tensor:
    """[T, T]: each position may attend to itself and to those before it."""
    return torch.ones(length, length, dtype=torch.bool).tril()


def split_heads(x: Tensor, heads: int) -> Tensor:
    """[..., positions, D] -> [..., H, positions, d_k]"""
    return x.unflatten(-1, (heads, -1)).transpose(-3, -2)


class Attention(NamedTuple):
    scores: Tensor  # [..., T, S], scaled and masked.
    weights: Tensor  # [..., T, S]. Each row sums to 1.
    output: Tensor  # [..., T, d_k]


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Attention:
    """Equation 1, softmax(Q K^T / sqrt(d_k)) V, for q [..., T, d_k], and k and v [..., S, d_k].

    The model calls torch's fused kernel, which gives the same output without storing the weights. `explain` calls this.
    """
    d_k = q.shape[-1]
    scores = q @ k.transpose(-2, -1) / math.sqrt(d_k)
    if mask is not None:
        scores = scores.masked_fill(~mask, -math.inf)
    weights = scores.softmax(dim=-1)
    return Attention(scores, weights, weights @ v)


class Embedding(nn.Module):
    """Section 3.4: a learned vector for each piece, times the root of d_model, plus the encoding of its position."""

    position_encodings: Tensor | None

    def __init__(self, pieces: int, config: ModelConfig, adds_positions: bool = True) -> None:
        super().__init__()
        d_model = config.d_model
        self.weight = nn.Parameter(torch.randn(pieces, d_model) * d_model**-0.5)
        self.scale = d_model**0.5 if config.scaled_embeddings else 1.0
        encodings = sinusoids(limits.POSITIONS, d_model, config.positions == "interleaved")
        self.register_buffer("position_encodings", encodings if adds_positions else None, persistent=False)

    def forward(self, tokens: Tensor, positions: Tensor | None = None) -> Tensor:
        """[B, T] -> [B, T, D]"""
        pieces = F.embedding(tokens, self.weight)
        if self.position_encodings is None:
            return pieces * self.scale
        return torch.add(_at(self.position_encodings, positions, tokens.shape[1]), pieces, alpha=self.scale)


class RotaryPositions(nn.Module):
    """Su et al. (2021): each pair of dimensions is turned by an angle that grows with the position.

    The product of a query and a key that are both turned depends on how far apart they stand, and not on where.
    """

    turns: Tensor  # [positions, D / 2, 2]: the cosine and sine for each pair. Every head has the same.

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        angles = _angles(limits.POSITIONS, config.d_k, ROTARY_BASE).repeat(1, config.heads)
        self.register_buffer("turns", torch.stack([angles.cos(), angles.sin()], dim=2).float(), persistent=False)

    def forward(self, x: Tensor, positions: Tensor | None) -> Tensor:
        """[B, T, D] -> the same. A pair is a complex number, and turning it is one multiplication."""
        pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)))
        turns = torch.view_as_complex(_at(self.turns, positions, x.shape[1]).float())
        return torch.view_as_real(pairs * turns).flatten(-2).to(x.dtype)


@dataclass
class KeyValueCache:
    """What one decoder layer has seen so far, in buffers allocated before decoding starts."""

    keys: Tensor  # [B, positions, D]
    values: Tensor
    position: Tensor  # [1]: the next to write. As a tensor it can change under a recorded step.

    def extend(self, keys: Tensor, values: Tensor) -> KeysValues:
        """Write one position, [B, 1, D], and return the whole buffers."""
        return self.keys.index_copy_(1, self.position, keys), self.values.index_copy_(1, self.position, values)


class ScaledDotProductAttention(nn.Module):
    """`attention` for each head, by the fused kernel; then the heads side by side."""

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
        q, k, v = (split_heads(x, self.heads) for x in (queries, keys, values))
        if q.is_cpu and q.dtype == torch.bfloat16:  # For short rows the CPU's kernel is five times as fast in float32.
            q, k, v = q.float(), k.float(), v.float()
        # A cache with no mask holds only the past. A mask that is given must hide the future.
        heads = F.scaled_dot_product_attention(q, k, v, mask, is_causal=self.causal and cache is None and mask is None)
        return heads.to(queries.dtype).transpose(1, 2).flatten(2)


class MultiHeadAttention(nn.Module):
    """Section 3.2.2. Each projection holds the matrices of all H heads."""

    def __init__(self, config: ModelConfig, causal: bool = False, rotary: bool = False) -> None:
        super().__init__()
        self.query = nn.Linear(config.d_model, config.d_model, config.bias)
        self.key = nn.Linear(config.d_model, config.d_model, config.bias)
        self.value = nn.Linear(config.d_model, config.d_model, config.bias)
        self.output = nn.Linear(config.d_model, config.d_model, config.bias)
        self.rotate = RotaryPositions(config) if rotary else None
        self.attend = ScaledDotProductAttention(config.heads, causal)

    def keys_values(self, x: Tensor) -> KeysValues:
        return self.key(x), self.value(x)

    def forward(
        self,
        x: Tensor,  # [B, T, D]
        mask: Tensor | None = None,
        memory: KeysValues | None = None,  # What to attend to; x itself by default.
        cache: KeyValueCache | None = None,
        positions: Tensor | None = None,
    ) -> Tensor:
        queries = self.query(x)
        keys, values = self.keys_values(x) if memory is None else memory
        if self.rotate is not None:
            queries, keys = self.rotate(queries, positions), self.rotate(keys, positions)
        return self.output(self.attend(queries, keys, values, mask, cache))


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
        self.self_attention = MultiHeadAttention(config, rotary=config.rotary)
        self.feed_forward = FeedForward(config)
        self.add_self = AddNorm(config, dropout)
        self.add_feed_forward = AddNorm(config, dropout)

    def forward(self, x: Tensor, source_mask: Tensor, positions: Tensor | None) -> Tensor:
        x = self.add_self(x, lambda x: self.self_attention(x, source_mask, positions=positions))
        return self.add_feed_forward(x, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float) -> None:
        super().__init__()
        self.self_attention = MultiHeadAttention(config, causal=True, rotary=config.rotary)
        self.cross_attention = MultiHeadAttention(config)
        self.feed_forward = FeedForward(config)
        self.add_self = AddNorm(config, dropout)
        self.add_cross = AddNorm(config, dropout)
        self.add_feed_forward = AddNorm(config, dropout)

    def forward(
        self,
        x: Tensor,
        memory: KeysValues,
        source_mask: Tensor,
        target_mask: Tensor | None,
        positions: Tensor | None,
        cache: KeyValueCache | None,
    ) -> Tensor:
        x = self.add_self(x, lambda x: self.self_attention(x, target_mask, cache=cache, positions=positions))
        x = self.add_cross(x, lambda x: self.cross_attention(x, source_mask, memory))
        return self.add_feed_forward(x, self.feed_forward)


def _final_norm(config: ModelConfig) -> nn.Module:
    """Post-norm layers already end in a norm."""
    return nn.LayerNorm(config.d_model, bias=config.bias) if config.norm == "pre" else nn.Identity()


class Transformer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float = 0.0) -> None:
        super().__init__()
        self.config = config
        self.source_embedding = Embedding(config.source_vocabulary, config)
        self.target_embedding = Embedding(config.target_vocabulary, config, adds_positions=not config.rotary)
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(EncoderLayer(config, dropout) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config, dropout) for _ in range(config.decoder_layers))
        self.encoder_norm = _final_norm(config)
        self.decoder_norm = _final_norm(config)
        self.output = nn.Linear(config.d_model, config.target_vocabulary, config.output_bias)
        self.output.weight = self.target_embedding.weight
        if config.shared_embeddings:
            self.source_embedding.weight = self.target_embedding.weight

    def encode(self, source: Tensor, source_mask: Tensor, positions: Tensor | None = None) -> list[KeysValues]:
        """[B, S] -> the keys and values that each decoder layer's cross-attention reads."""
        x = self.dropout(self.source_embedding(source, positions))
        for layer in self.encoder:
            x = layer(x, source_mask, positions)
        x = self.encoder_norm(x)
        return [layer.cross_attention.keys_values(x) for layer in self.decoder]  # type: ignore[operator, union-attr]

    def decode(
        self,
        target: Tensor,  # [B, T], shifted right: it begins with the start token.
        memories: Sequence[KeysValues],
        source_mask: Tensor,
        positions: Tensor | None = None,
        target_mask: Tensor | None = None,  # [B, 1, T, T]. By default causal, which also hides the padding at the end.
        caches: Sequence[KeyValueCache] | None = None,  # With them, `target` is only the newest token.
    ) -> Tensor:  # [B, T, D]
        x = self.dropout(self.target_embedding(target, positions))
        for index, layer in enumerate(self.decoder):
            cache = None if caches is None else caches[index]
            x = layer(x, memories[index], source_mask, target_mask, positions, cache)
        return self.decoder_norm(x)

    def states(self, source: Tensor, target: Tensor) -> Tensor:
        """[B, S] and [B, T] -> [B, T, D], the input of the output layer."""
        source_mask = padding_mask(source)
        return self.decode(target, self.encode(source, source_mask), source_mask)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """[B, S] and [B, T] -> [B, T, V], the logits of the next piece at each position."""
        return self.output(self.states(source, target))
