"""A batch's loss, as a module, so that it can also run on 16-bit copies of the weights."""

import copy
import math
import threading
from itertools import chain

import torch
from torch import Tensor, nn

from nmtx.model.loss import smoothed_cross_entropy
from nmtx.model.transformer import Transformer
from nmtx.text.tokens import PAD, START


class Objective(nn.Module):
    def __init__(self, model: Transformer, smoothing: float) -> None:
        super().__init__()
        self.model = model
        self.smoothing = smoothing

    def forward(self, source: Tensor, target: Tensor, *positions: Tensor) -> Tensor:
        """From the tables of a `Batch`."""
        # Teacher forcing: each position reads the true pieces before it, and predicts the next.
        states = self._packed(source, target, *positions) if positions else self.model.states(source, target[:, :-1])
        return smoothed_cross_entropy(states, self.model.output, target[:, 1:], self.smoothing)

    def _packed(self, source: Tensor, target: Tensor, source_positions: Tensor, target_positions: Tensor) -> Tensor:
        """As `Transformer.states`, with masks that keep the pairs of a row apart."""
        # [B, 1, positions]: which pair of its row a token belongs to. Each piece of padding counts as one more.
        sources, targets = ((each == 0).cumsum(1)[:, None] for each in (source_positions, target_positions))
        is_padding = (target[:, None, 1:] == PAD)[..., None]  # It must attend to something.
        encoder, decoder, cross = (
            # Attention would make this of a boolean mask again in every layer.
            torch.full_like(allowed, -math.inf, dtype=self.model.output.weight.dtype).masked_fill_(allowed, 0)
            for allowed in (
                _same(sources, sources),
                _same(targets, targets).tril(),
                _same(targets, sources) | is_padding,
            )
        )
        shifted = target[:, :-1].masked_fill(target_positions == 0, START)
        memories = self.model.encode(source, encoder, source_positions)
        return self.model.decode(shifted, memories, cross, target_positions, target_mask=decoder)


class NarrowObjective:
    """Runs on 16-bit copies of the weights. Autocast would widen again at every norm, which is slower."""

    def __init__(self, objective: Objective, dtype: torch.dtype) -> None:
        self._objective, self._dtype = objective, dtype
        self._local = threading.local()

    def __call__(self, *tables: Tensor) -> Tensor:
        """Gradients still reach the float32 weights."""
        tensors = dict(chain(self._objective.named_parameters(), self._objective.named_buffers()))
        if not hasattr(self._local, "modules"):  # A call swaps their tensors, so each thread needs its own.
            dropouts = (each for each in self._objective.modules() if isinstance(each, nn.Dropout))
            shared = {id(each): each for each in chain(tensors.values(), dropouts)}
            self._local.modules = copy.deepcopy(self._objective, shared)
        narrow = {name: each.to(self._dtype) for name, each in tensors.items()}
        return torch.func.functional_call(self._local.modules, narrow, tables)


def _same(queries: Tensor, keys: Tensor) -> Tensor:
    """[B, 1, T] and [B, 1, S] -> [B, 1, T, S]"""
    return queries[..., None] == keys[:, :, None]
