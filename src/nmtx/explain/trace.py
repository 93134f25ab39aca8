"""What passes through the network for one pair of sentences, read off the model itself with hooks.

Shapes are those of `model/transformer.py`, without the batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from nmtx.model.transformer import (
    AddNorm,
    Embedding,
    FeedForward,
    MultiHeadAttention,
    Transformer,
    attention,
    causal_mask,
    split_heads,
)


@dataclass(frozen=True)
class Embedded:
    pieces: Tensor  # [T, D], scaled.
    positions: Tensor | None  # A rotary decoder adds none.
    total: Tensor


@dataclass(frozen=True)
class Residual:
    before: Tensor  # [T, D]
    change: Tensor  # The sublayer's output.
    after: Tensor


@dataclass(frozen=True)
class Attended:
    queries: Tensor  # [H, T, d_k], after any rotation.
    keys: Tensor  # [H, S, d_k]
    values: Tensor
    scores: Tensor  # [H, T, S], scaled and masked.
    weights: Tensor
    joined: Tensor  # [T, D]
    residual: Residual


@dataclass(frozen=True)
class Fed:
    inner: Tensor  # [T, d_ff], after the activation.
    residual: Residual


@dataclass(frozen=True)
class Trace:
    source: Embedded
    target: Embedded
    encoder: list[Attended]  # One for each layer, as are the next four.
    decoder: list[Attended]
    cross: list[Attended]
    encoder_fed: list[Fed]
    decoder_fed: list[Fed]
    log_probabilities: Tensor  # [T, V]


@torch.inference_mode()
def trace(model: Transformer, source: Sequence[int], target: Sequence[int]) -> Trace:
    """`target` is the decoder's input, and begins with the start token."""
    seen = _Seen()
    hooks = [module.register_forward_hook(seen.record) for module in model.modules()]
    try:
        logits = model(torch.tensor([source]), torch.tensor([target]))[0]
    finally:
        for hook in hooks:
            hook.remove()
    encoder: list[Any] = list(model.encoder)
    decoder: list[Any] = list(model.decoder)
    return Trace(
        source=seen.embedded(model.source_embedding),
        target=seen.embedded(model.target_embedding),
        encoder=[seen.attended(layer.self_attention, layer.add_self) for layer in encoder],
        decoder=[seen.attended(layer.self_attention, layer.add_self) for layer in decoder],
        cross=[seen.attended(layer.cross_attention, layer.add_cross) for layer in decoder],
        encoder_fed=[seen.fed(layer.feed_forward, layer.add_feed_forward) for layer in encoder],
        decoder_fed=[seen.fed(layer.feed_forward, layer.add_feed_forward) for layer in decoder],
        log_probabilities=logits.log_softmax(dim=1),
    )


class _Seen:
    def __init__(self) -> None:
        self._inputs: dict[nn.Module, list[Tensor]] = {}
        self._output: dict[nn.Module, Tensor] = {}

    def record(self, module: nn.Module, inputs: tuple[Any, ...], output: Tensor) -> None:
        self._inputs[module] = [each[0] for each in inputs if isinstance(each, Tensor)]
        self._output[module] = output[0]

    def embedded(self, embedding: Embedding) -> Embedded:
        tokens = self._inputs[embedding][0]
        pieces = embedding.weight[tokens] * embedding.scale
        encodings = embedding.position_encodings
        return Embedded(pieces, None if encodings is None else encodings[: len(tokens)], self._output[embedding])

    def attended(self, sublayer: MultiHeadAttention, add: AddNorm) -> Attended:
        attend = sublayer.attend
        q, k, v = (split_heads(x, attend.heads) for x in self._inputs[attend][:3])
        # The fused kernel never holds the weights, so equation 1 is taken in steps on its own inputs.
        scores, weights, _ = attention(q, k, v, causal_mask(q.shape[1]) if attend.causal else None)
        return Attended(q, k, v, scores, weights, self._output[attend], self._residual(sublayer, add))

    def fed(self, feed_forward: FeedForward, add: AddNorm) -> Fed:
        return Fed(self._output[feed_forward.activation], self._residual(feed_forward, add))

    def _residual(self, sublayer: nn.Module, add: AddNorm) -> Residual:
        return Residual(self._inputs[add][0], self._output[sublayer], self._output[add])
