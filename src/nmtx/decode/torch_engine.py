"""The torch engine: for GPUs, for validation in training, and the reference in tests.

Shapes: R rows for hypotheses, S source positions, T target positions, D = d_model.
"""

import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nmtx.decode.engine import ArrayLibrary
from nmtx.model.cuda_graphs import GraphedFunction
from nmtx.model.transformer import KeyValueCache, Transformer, padding_mask
from nmtx.system.arrays import Ints
from nmtx.system.workers import Threads

_MOST_ROWS = 65_535  # That CUDA's attention kernels take in one call.
# R, S and T. A batch that fits one of these waits on kernel launches, so its steps are recorded at that fixed shape.
_RECORDED_SHAPES = [(8, 64, 192), (128, 64, 192)]

Step = Callable[..., Tensor]

if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not survive a fork, and a child that waited for them would hang.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class _TorchArrays:
    xp: Any = torch

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def array(self, values: Sequence[Any] | Ints) -> Tensor:
        return torch.tensor(values, device=self._device)

    def arange(self, count: int) -> Tensor:
        return torch.arange(count, device=self._device)

    def likeliest(self, scores: Tensor, count: int, margin: float) -> tuple[Tensor, Tensor]:
        columns = scores.topk(min(count, scores.shape[1])).indices
        return self.arange(columns.numel()) // columns.shape[1], columns.flatten()


class TorchEngine:
    def __init__(
        self, model: Transformer, threads: Threads | None = None, record: Callable[[Step], Step] | None = None
    ) -> None:
        """`record` makes a replayable form of a step whose shapes and buffers never change."""
        self.model, self.threads, self._record = model, threads, record
        self.batch_tokens = 1024
        weight, config = model.output.weight, model.config
        self.arrays: ArrayLibrary = _TorchArrays(weight.device)
        self._recorded: dict[tuple[int, int, int], TorchDecoding] = {}
        if weight.is_cuda:
            # A source token may bring 4 hypotheses of 4 cached positions, and a share of their scores.
            size = 64 * config.decoder_layers * config.d_model * weight.element_size() + 8 * len(weight)
            free, _ = torch.cuda.mem_get_info(weight.device)
            self.batch_tokens = max(256, min(_MOST_ROWS // 4, free // 4 // size))

    @classmethod
    def on(cls, device: torch.device, model: Transformer) -> "TorchEngine":
        if device.type != "cuda":
            return cls(model.to(device, torch.float32))
        return cls(model.to(device, torch.float16), record=partial(GraphedFunction, spare_bytes=0))

    def start(self, sources: Ints, beam: int, steps: int) -> "TorchDecoding":
        shape = (len(sources) * beam, sources.shape[1], steps)
        fixed = next((each for each in _RECORDED_SHAPES if all(map(int.__le__, shape, each))), None)
        # Recording stops the whole device, so only the main thread does it.
        if self._record and fixed and threading.current_thread() is threading.main_thread():
            if fixed not in self._recorded:
                self._recorded[fixed] = TorchDecoding(self.model, *fixed, self._record)
            decoding = self._recorded[fixed]
        else:
            decoding = TorchDecoding(self.model, *shape)
        decoding.encode(self.arrays.array(sources))
        return decoding


class TorchDecoding:
    """Each row of its buffers belongs to one hypothesis."""

    def __init__(
        self, model: Transformer, rows: int, length: int, steps: int, record: Callable[[Step], Step] | None = None
    ) -> None:
        self._model, weight, config = model, model.output.weight, model.config
        self._past = weight.new_empty(rows, config.decoder_layers, 2, steps, config.d_model)
        self._memories = weight.new_empty(rows, config.decoder_layers, 2, length, config.d_model)
        self._mask = weight.new_ones(rows, 1, 1, length, dtype=torch.bool)
        self._numbers = torch.arange(max(rows, steps, len(weight)), device=weight.device)
        self.pieces = self._numbers[: len(weight)].expand(rows, -1)
        self._replay = record and record(self._whole_step)
        self._length = 0

    @torch.no_grad()
    def encode(self, source: Tensor) -> None:
        (count, length), mask = source.shape, padding_mask(source)
        if self._replay:  # Unused rows and positions are computed too, so they must be finite.
            self._past.zero_()
            self._memories.zero_()
            self._mask[:count] = False
        self._mask[:count, :, :, :length] = mask
        memories = [torch.stack(pair, dim=1) for pair in self._model.encode(source, mask)]
        self._memories[:count, :, :, :length] = torch.stack(memories, dim=1)
        self._length = 0

    @torch.no_grad()
    def step(self, parents: Tensor, tokens: Tensor, sentences: Tensor, ranks: Tensor) -> Tensor:
        count, length = len(parents), self._length
        (movers,) = torch.where(parents != self._numbers[:count])
        if len(movers):
            parents = parents[movers]
            for buffer in (self._past[:, :, :, :length], self._memories, self._mask):
                buffer[movers] = buffer[parents]
        self._length += 1
        position = self._numbers[length : length + 1]
        if self._replay:
            # A recording writes later inputs into its first ones, so these are new tensors.
            every_row = torch.cat([tokens, tokens.new_zeros(len(self._past) - count)])
            return self._replay(every_row, position.clone())[:count]
        return self._scores(tokens, position, self._past[:count, :, :, : length + 1], None)

    def _whole_step(self, tokens: Tensor, position: Tensor) -> Tensor:
        """No shape here depends on the step, and nothing waits for the device."""
        is_written = self._numbers[: self._past.shape[3]] <= position
        return self._scores(tokens, position, self._past, is_written[None, None, None])

    def _scores(self, tokens: Tensor, position: Tensor, past: Tensor, is_written: Tensor | None) -> Tensor:
        caches = [KeyValueCache(layer[:, 0], layer[:, 1], position) for layer in past.unbind(1)]
        memories = [(layer[:, 0], layer[:, 1]) for layer in self._memories[: len(tokens)].unbind(1)]
        states = self._model.decode(tokens[:, None], memories, self._mask[: len(tokens)], position, is_written, caches)
        return self._model.output(states[:, 0]).log_softmax(dim=1, dtype=torch.float32)
