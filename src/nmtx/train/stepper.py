"""One update: the gradient of a few micro-batches, then the optimiser."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from nmtx.data.batches import Batch
from nmtx.errors import NmtxError
from nmtx.model.transformer import Transformer
from nmtx.train.dropout import MaskSupply
from nmtx.train.hardware import Hardware
from nmtx.train.objective import InBfloat16, Objective
from nmtx.train.optimizer import Optimizer
from nmtx.train.plan import Recipe
from nmtx.train.replay import Replayed

T = TypeVar("T")


class Stepper:
    def __init__(self, model: Transformer, recipe: Recipe, hardware: Hardware, seed: int) -> None:
        self._hardware, self._seed = hardware, seed
        self.optimizer = Optimizer(model.to(hardware.device), recipe)
        self._masks = MaskSupply(recipe.dropout, seed)
        self._objective: nn.Module = Objective(model, recipe.label_smoothing)
        self._splits = 1  # Of each micro-batch. Doubles when the device runs out of memory.
        self.threads = ThreadPoolExecutor(2) if hardware.side_by_side(recipe.micro_batches) == 2 else None
        if hardware.device.type == "cpu":
            self._masks.install(model)
        if hardware.bfloat16:
            self._objective = InBfloat16(self._objective)
        if hardware.processes > 1:
            self._objective = nn.parallel.DistributedDataParallel(self._objective, broadcast_buffers=False)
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
        self.optimizer.step(step, rate, self._run_all)
        return loss

    def _accumulate(self, batches: Sequence[Batch], step: int) -> Tensor:
        hardware = self._hardware
        scale = hardware.processes / sum(batch.tokens for batch in batches)  # DDP takes the mean.
        own = list(enumerate(batches))[hardware.rank :: hardware.processes]
        parts = [(part, index) for index, batch in own for part in batch.split(self._splits)]
        jobs = [
            partial(self._backward, part, scale, f"{self._seed} {step} {index}", last=number == len(parts))
            for number, (part, index) in enumerate(parts, start=1)
        ]
        losses = self._run_all(jobs) if len(jobs) == 2 else [job() for job in jobs]
        return torch.stack(losses).sum()

    def _backward(self, batch: Batch, scale: float, seed: str, last: bool) -> Tensor:
        device = self._hardware.device
        # Dropout depends on the step alone, so a checkpoint needs no random state.
        dice = self._masks.seed_thread(seed)
        if device.type != "cpu":
            torch.manual_seed(dice.getrandbits(63))
        ddp = self._objective if isinstance(self._objective, nn.parallel.DistributedDataParallel) else None
        with ddp.no_sync() if ddp and not last else nullcontext():
            return self._learn(*map(self._upload, [np.array(scale, np.float32), *batch.tables]))

    def _learner(self) -> Callable[..., Tensor]:
        # DDP's exchange of gradients is left unrecorded, since it happens for some micro-batches only.
        replays = self._hardware.device.type == "cuda" and self._hardware.processes == 1
        return Replayed(self._add_gradient) if replays else self._add_gradient

    def _add_gradient(self, scale: Tensor, *tables: Tensor) -> Tensor:
        loss = self._objective(*tables) * scale
        try:
            loss.backward()
        except torch.OutOfMemoryError:
            if getattr(self._objective, "require_backward_grad_sync", False):
                # The others have begun to exchange gradients, so we cannot go back alone.
                raise NmtxError("the GPU ran out of memory.", "raise `recipe.micro_batches`.") from None
            raise
        return loss.detach()

    def _upload(self, table: np.ndarray) -> Tensor:
        tensor, device = torch.from_numpy(table), self._hardware.device
        return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)

    def _run_all(self, jobs: Iterable[Callable[[], T]]) -> list[T]:
        return list((self.threads.map if self.threads else map)(lambda job: job(), jobs))
