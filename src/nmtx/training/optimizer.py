"""Muon for the layers' matrices and Adam for the rest, over one flat buffer of weights.

Muon (Jordan et al., 2024) orthogonalises each matrix's momentum, so that rare directions learn as
fast as common ones. torch has both optimisers, but steps one matrix at a time, in bfloat16, which
most CPUs emulate slowly. Here matrices of one shape go through as a batch.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from nmtx.model.transformer import Transformer
from nmtx.training.plan import Recipe
from nmtx.training.spelling import SpellingFeatures

_MOMENTUM = 0.85
_BETAS = (0.9, 0.98)
_EPSILON = 1e-9
# Muon's quintic Newton-Schulz step. A fifth one costs more time than it saves.
_NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 4

Spellings = Mapping[str, SpellingFeatures]  # By the name of an embedding table.
RunAll = Callable[[Iterable[Callable[[], None]]], object]


def orthogonalize(matrices: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """[G, rows, columns] -> the same, with singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT, dtype).mT
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(dtype)
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


@dataclass
class _Group:
    """Views of the same stretch of the flat buffers."""

    weights: Tensor
    gradients: Tensor
    momentum: Tensor


class _SpeltTable:
    """An embedding table, and Adam's moments for its spelling features."""

    def __init__(self, weights: Tensor, gradients: Tensor, features: SpellingFeatures) -> None:
        self.weights, self.gradients, self.features = weights, gradients, features
        self.momentum, self.variance = weights.new_zeros(2, features.count, weights.shape[1])


class Optimizer:
    def __init__(
        self, model: Transformer, recipe: Recipe, spellings: Spellings | None = None, dtype: torch.dtype = torch.float32
    ) -> None:
        """`dtype` is for Muon's products."""
        self._recipe, self._dtype = recipe, dtype
        in_layers = {*model.encoder.parameters(), *model.decoder.parameters()}
        by_shape: dict[torch.Size | None, list[nn.Parameter]] = defaultdict(list)
        for parameter in model.parameters():
            uses_muon = recipe.optimizer == "muon" and parameter.ndim == 2 and parameter in in_layers
            by_shape[parameter.shape if uses_muon else None].append(parameter)
        parameters = [parameter for group in by_shape.values() for parameter in group]
        self.weights = torch.cat([parameter.detach().flatten() for parameter in parameters])
        self.gradients, self._momentum = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        sizes = [parameter.numel() for parameter in parameters]
        views = zip(parameters, self.weights.split(sizes), self.gradients.split(sizes), strict=True)
        for parameter, weights, gradients in views:
            parameter.data, parameter.grad = weights.view_as(parameter), gradients.view_as(parameter)

        sizes = [sum(parameter.numel() for parameter in group) for group in by_shape.values()]
        stretches = zip(*(flat.split(sizes) for flat in (self.weights, self.gradients, self._momentum)), strict=True)
        self._muon = []
        for shape, flats in zip(by_shape, stretches, strict=True):
            if shape is None:
                self._adam = _Group(*flats)
            else:
                self._muon.append(_Group(*(flat.view(-1, *shape) for flat in flats)))
        self._variance = torch.zeros_like(self._adam.weights)
        names = {parameter: name for name, parameter in model.named_parameters()}
        self._shapes = {names[parameter]: parameter.shape for parameter in parameters}
        self._adam_shapes = {names[parameter]: parameter.shape for parameter in by_shape[None]}
        weights, gradients = (
            _views(flat, self._adam_shapes, "") for flat in (self._adam.weights, self._adam.gradients)
        )
        self._tables = {
            name: _SpeltTable(weights[f"/{name}"], gradients[f"/{name}"], features)
            for name, features in (spellings or {}).items()
        }

    def by_name(self, flat: Tensor, prefix: str) -> dict[str, Tensor]:
        """Views of a buffer laid out as `weights`, so that a checkpoint does not depend on the layout."""
        return _views(flat, self._shapes, prefix)

    def state(self) -> dict[str, Tensor]:
        """Views of the live buffers. Copy into them to resume."""
        variances = _views(self._variance, self._adam_shapes, "variance")
        for name, table in self._tables.items():
            variances |= {f"momentum/{name}/features": table.momentum, f"variance/{name}/features": table.variance}
        return self.by_name(self.weights, "weights") | self.by_name(self._momentum, "momentum") | variances

    def step(self, step: int, rate: float, run_all: RunAll) -> None:
        """Update number `step`, from 1, at `rate` times the peak learning rates. Clears the gradients."""
        norm = self.gradients.norm()
        # A non-finite gradient becomes zero without asking the device, which would make the host wait.
        self.gradients.mul_((1.0 / norm).clamp(max=1.0)).nan_to_num_(0.0, 0.0, 0.0)
        run_all(
            [
                *(partial(self._muon_step, group, rate) for group in self._muon),
                partial(self._adam_step, step, rate),
            ]
        )
        self.gradients.zero_()

    def _muon_step(self, group: _Group, rate: float) -> None:
        rate *= self._recipe.learning_rate
        group.momentum.lerp_(group.gradients, 1 - _MOMENTUM)
        update = orthogonalize(group.gradients.lerp_(group.momentum, _MOMENTUM), self._dtype)  # Nesterov.
        _, rows, columns = update.shape
        group.weights.mul_(1 - rate * self._recipe.weight_decay)
        group.weights.sub_(update, alpha=rate * max(1, rows / columns) ** 0.5)

    def _adam_step(self, step: int, rate: float) -> None:
        rate *= self._recipe.adam_rate
        group, (first, second) = self._adam, _BETAS
        size = rate * (1 - second**step) ** 0.5 / (1 - first**step)
        group.weights.mul_(1 - rate * self._recipe.weight_decay)
        for table in self._tables.values():
            update = _adam_direction(table.features.to_features(table.gradients), table.momentum, table.variance, step)
            table.weights.sub_(table.features.to_pieces(update), alpha=size)
        _adam_direction(group.gradients, group.momentum, self._variance, step)
        for table in self._tables.values():
            table.gradients.mul_(table.features.own_shares)
        group.weights.sub_(group.gradients, alpha=size)


def _adam_direction(gradients: Tensor, momentum: Tensor, variance: Tensor, step: int) -> Tensor:
    """Update the moments, and replace the gradients by momentum over the root of the variance."""
    first, second = _BETAS
    momentum.lerp_(gradients, 1 - first)
    variance.lerp_(gradients.square_(), 1 - second)
    spread = torch.sqrt(variance, out=gradients).add_(_EPSILON * (1 - second**step) ** 0.5)
    return torch.div(momentum, spread, out=gradients)


def _views(flat: Tensor, shapes: dict[str, torch.Size], prefix: str) -> dict[str, Tensor]:
    parts = flat.split([shape.numel() for shape in shapes.values()])
    return {f"{prefix}/{name}": part.view(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}
