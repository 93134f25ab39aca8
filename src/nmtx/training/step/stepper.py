"""One update: the gradient of a few micro-batches, then the optimiser."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from nmtx.data.batches import Batch
from nmtx.errors import NmtxError
from nmtx.model.cuda_graphs import GraphedFunction
from nmtx.model.transformer import Transformer
from nmtx.system.workers import Threads
from nmtx.training.hardware import Hardware
from nmtx.training.optimizer import Optimizer, Spellings
from nmtx.training.plan import Recipe
from nmtx.training.step.dropout import MaskSupply
from nmtx.training.step.loss_scale import LossScale
from nmtx.training.step.objective import NarrowObjective, Objective

T = TypeVar("T")
_VALIDATION_BYTES = 1 << 29


class Stepper:
    def __init__(
        self, model: Transformer, recipe: Recipe, hardware: Hardware, seed: int, spellings: Spellings | None = None
    ) -> None:
        self._hardware, self._seed = hardware, seed
        dtype = hardware.precision(model.config)
        self.optimizer = Optimizer(model.to(hardware.device), recipe, spellings, dtype)
        hardware.copy_from_leader(self.optimizer.weights)
        self._masks = MaskSupply(recipe.dropout, seed)
        self._objective = objective = Objective(model, recipe.label_smoothing)
        self._loss = objective if dtype == torch.float32 else NarrowObjective(objective, dtype)
        self._loss_scale = LossScale(hardware.device) if dtype == torch.float16 else None
        self._splits = 1  # Of each micro-batch. Doubles when the device runs out of memory.
        self.threads = Threads(2) if hardware.side_by_side(recipe.micro_batches) == 2 else None
        if hardware.device.type == "cpu":
            self._masks.install(model)
        self._learn = self._learner()

    def update(self, batches: Sequence[Batch], step: int, rate: float) -> Tensor:
        """Returns this process's mean loss for a token, still on the device."""
        while True:
            try:
                loss = self._accumulate(batches, step)
                break
            except torch.OutOfMemoryError:
                self._splits *= 2
            self._learn = self._learner()  # Which frees the memory of the old recordings.
            self.optimizer.gradients.zero_()
            if self._splits >= 2 * max(len(batch.source) for batch in batches):
                raise NmtxError("the device has too little memory for this model.", "choose a smaller `--preset`.")
        # One exchange of the flat buffer. DDP's hooks would rule out replaying the step, and going back after an error.
        self._hardware.add_up(self.optimizer.gradients)
        if self._loss_scale:
            self._loss_scale.undo(self.optimizer.gradients)
        self.optimizer.step(step, rate, self._run_all)
        return loss

    def widen_if_overflowing(self) -> None:
        """Go on in float32 if no loss scale makes float16 work. This waits for the device."""
        if self._loss_scale and self._loss_scale.has_collapsed():
            self._loss, self._loss_scale = self._objective, None
            self._learn = self._learner()

    def _accumulate(self, batches: Sequence[Batch], step: int) -> Tensor:
        hardware = self._hardware
        scale = 1 / sum(batch.tokens for batch in batches)
        own = list(enumerate(batches))[hardware.rank :: hardware.processes]
        jobs = [
            partial(self._backward, part, scale, f"{self._seed} {step} {index}")
            for index, batch in own
            for part in batch.split(self._splits)
        ]
        losses = self._run_all(jobs) if len(jobs) == 2 else [job() for job in jobs]
        return torch.stack(losses).sum() * hardware.processes

    def _backward(self, batch: Batch, scale: float, seed: str) -> Tensor:
        # Dropout depends on the step alone, so a checkpoint needs no random state.
        dice = self._masks.seed_thread(seed)
        if self._hardware.device.type != "cpu":
            torch.manual_seed(dice.getrandbits(63))
        return self._learn(*map(self._upload, [np.array(scale, np.float32), *batch.tables]))

    def _learner(self) -> Callable[..., Tensor]:
        learn = partial(_add_gradient, self._loss, self._loss_scale.value if self._loss_scale else None)
        if self._hardware.device.type != "cuda":
            return learn
        spare_bytes = 2 * self.optimizer.weights.nbytes + _VALIDATION_BYTES  # Twice for Muon.
        return GraphedFunction(learn, self._hardware.device, spare_bytes)

    def _upload(self, table: np.ndarray) -> Tensor:
        tensor, device = torch.from_numpy(table), self._hardware.device
        return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)

    def _run_all(self, jobs: Iterable[Callable[[], T]]) -> list[T]:
        return list((self.threads.map if self.threads else map)(lambda job: job(), jobs))


def _add_gradient(loss_of: Callable[..., Tensor], loss_scale: Tensor | None, scale: Tensor, *tables: Tensor) -> Tensor:
    loss = loss_of(*tables) * scale
    loss.backward(loss_scale)
    return loss.detach()
