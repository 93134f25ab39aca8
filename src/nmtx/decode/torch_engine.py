"""The torch engine: for GPUs, for validation in training, and the reference in tests.

Shapes: R rows for hypotheses, S source positions, T target positions, D = d_model.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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
    cache_key = ""

    def __init__(
        self, model: Transformer, threads: Threads | None = None, record: Callable[[Step], Step] | None = None
    ) -> None:
        """`record` makes a replayable form of a step whose shapes and buffers never change."""
        self.model, self.threads, self._record = model, threads, record
        self.batch_tokens = 1024
        weight, config = model.output.weight, model.config
        self.arrays: ArrayLibrary = _TorchArrays(weight.device)
        self._recorded: dict[tuple[int, int, int], tuple[_Buffers, Step]] = {}
        if weight.is_cuda:
            # A source token may bring 4 hypotheses of 4 cached positions, and a share of their scores.
            size = 64 * config.decoder_layers * config.d_model * weight.element_size() + 8 * len(weight)
            free, _ = torch.cuda.mem_get_info(weight.device)
            self.batch_tokens = max(256, min(_MOST_ROWS // 4, free // 4 // size))

    @classmethod
    def on(cls, device: torch.device, model: Transformer) -> "TorchEngine":
        if device.type != "cuda":
            return cls(model.to(device, torch.float32))
        return cls(model.to(device, torch.float16), record=partial(GraphedFunction, device=device))

    def start(self, sources: Ints, beam: int, steps: int) -> "TorchDecoding":
        shape = (len(sources) * beam, sources.shape[1], steps)
        fixed = next((each for each in _RECORDED_SHAPES if all(map(int.__le__, shape, each))), None)
        with _plain_inference(self.model.output.weight.device):
            source = self.arrays.array(sources)
            # The fixed buffers serve one batch at a time, so only the main thread has them.
            if not (self._record and fixed and threading.current_thread() is threading.main_thread()):
                return TorchDecoding(_Buffers(self.model, *shape), source)
            if fixed not in self._recorded:
                buffers = _Buffers(self.model, *fixed)
                self._recorded[fixed] = buffers, self._record(buffers.whole_step)
            buffers, replay = self._recorded[fixed]
            return TorchDecoding(buffers, source, replay)


@contextmanager
def _plain_inference(device: torch.device) -> Iterator[None]:
    """Whatever modes the caller is in. Buffers outlive a call, and search changes the scores in place."""
    with torch.inference_mode(False), torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield


class _Buffers:
    """Each row belongs to one hypothesis."""

    def __init__(self, model: Transformer, rows: int, length: int, steps: int) -> None:
        self.model, weight, config = model, model.output.weight, model.config
        self.past = weight.new_empty(rows, config.decoder_layers, 2, steps, config.d_model)
        self.memories = weight.new_empty(rows, config.decoder_layers, 2, length, config.d_model)
        self.mask = weight.new_ones(rows, 1, 1, length, dtype=torch.bool)
        self.numbers = torch.arange(max(rows, steps, len(weight)), device=weight.device)

    def whole_step(self, tokens: Tensor, position: Tensor) -> Tensor:
        """No shape here depends on the step, and nothing waits for the device."""
        steps = self.past.shape[3]
        return self.scores(tokens, position, steps, (self.numbers[:steps] <= position)[None, None, None])

    def scores(self, tokens: Tensor, position: Tensor, steps: int, is_written: Tensor | None = None) -> Tensor:
        rows = len(tokens)
        caches = [KeyValueCache(each[:, 0], each[:, 1], position) for each in self.past[:rows, :, :, :steps].unbind(1)]
        memories = [(each[:, 0], each[:, 1]) for each in self.memories[:rows].unbind(1)]
        states = self.model.decode(tokens[:, None], memories, self.mask[:rows], position, is_written, caches)
        return self.model.output(states[:, 0]).log_softmax(dim=1, dtype=torch.float32)


class TorchDecoding:
    def __init__(self, buffers: _Buffers, source: Tensor, replay: Step | None = None) -> None:
        self._buffers, self._replay, self._length = buffers, replay, 0
        (count, length), mask = source.shape, padding_mask(source)
        self.pieces = buffers.numbers[: buffers.model.config.target_vocabulary].expand(count, -1)
        if replay:  # Unused rows and positions are computed too, so they must be finite.
            buffers.past.zero_()
            buffers.memories.zero_()
            buffers.mask[:count] = False
        buffers.mask[:count, :, :, :length] = mask
        memories = [torch.stack(pair, dim=1) for pair in buffers.model.encode(source, mask)]
        buffers.memories[:count, :, :, :length] = torch.stack(memories, dim=1)

    def step(self, parents: Tensor, tokens: Tensor, sentences: Tensor, ranks: Tensor) -> Tensor:
        buffers, count, length = self._buffers, len(parents), self._length
        self._length += 1
        with _plain_inference(tokens.device):
            (movers,) = torch.where(parents != buffers.numbers[:count])
            if len(movers):
                parents = parents[movers]
                for buffer in (buffers.past[:, :, :, :length], buffers.memories, buffers.mask):
                    buffer[movers] = buffer[parents]
            position = buffers.numbers[length : length + 1]
            if not self._replay:
                return buffers.scores(tokens, position, length + 1)
            # A recording writes later inputs into its first ones, so these are new tensors.
            every_row = torch.cat([tokens, tokens.new_zeros(len(buffers.past) - count)])
            return self._replay(every_row, position.clone())[:count]
