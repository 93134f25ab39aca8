"""Dropout for CPUs, where drawing a random number costs more than the layer that it masks."""

import random
import threading

import numpy as np
import torch
from torch import Tensor, nn

_SPARE = 1 << 16  # How many different masks of one size there are.


class MaskSupply:
    """One long mask, drawn ahead. Each use takes a stretch of it from a random place."""

    def __init__(self, probability: float, seed: int) -> None:
        self._probability, self._seed = probability, seed
        self._mask = torch.empty(0)
        self._local = threading.local()

    def seed_thread(self, seed: str) -> random.Random:
        self._local.dice = random.Random(seed)
        return self._local.dice

    def like(self, x: Tensor) -> Tensor:
        mask = self._mask
        if len(mask) < x.numel() + _SPARE:
            # numpy's stream is the same however much is drawn, so a resumed run sees the same masks.
            kept = np.random.default_rng(self._seed).random(2 * x.numel() + _SPARE) >= self._probability
            mask = self._mask = (torch.from_numpy(kept) / (1 - self._probability)).to(x.dtype)
        start = self._local.dice.randrange(_SPARE)
        return mask[start : start + x.numel()].view(x.shape)

    def install(self, model: nn.Module) -> None:
        for module in list(model.modules()):
            for name, child in module.named_children():
                if isinstance(child, nn.Dropout) and child.p:
                    setattr(module, name, _DrawnDropout(self))


class _DrawnDropout(nn.Dropout):
    def __init__(self, supply: MaskSupply) -> None:
        super().__init__()
        self.supply = supply

    def forward(self, input: Tensor) -> Tensor:
        return input * self.supply.like(input) if self.training else input
