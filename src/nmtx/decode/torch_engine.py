"""The torch engine: for GPUs, for validation in training, and the reference in tests."""

import os
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from nmtx.decode.engine import Candidate
from nmtx.model.transformer import KeyValueCache, Transformer, padding_mask
from nmtx.system.arrays import Ints
from nmtx.system.workers import Threads

_MOST_ROWS = 65_535  # That CUDA's attention kernels take in one call.

if hasattr(os, "register_at_fork"):
    # OpenMP's threads do not survive a fork, and a child that waited for them would hang.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class TorchEngine:
    def __init__(self, model: Transformer, threads: Threads | None = None) -> None:
        self.model, self.threads = model, threads
        self.batch_tokens = 1024
        weight, config = model.output.weight, model.config
        if weight.is_cuda:
            # A source token may bring 4 hypotheses of 4 cached positions, and a share of their scores.
            size = 64 * config.decoder_layers * config.d_model * weight.element_size() + 8 * len(weight)
            free, _ = torch.cuda.mem_get_info(weight.device)
            self.batch_tokens = max(256, min(_MOST_ROWS // 4, free // 4 // size))

    @classmethod
    def on(cls, device: torch.device, model: Transformer) -> "TorchEngine":
        return cls(model.to(device, torch.float16 if device.type == "cuda" else torch.float32))

    def start(self, sources: Ints, beam: int, steps: int) -> "TorchDecoding":
        return TorchDecoding(self.model, sources, beam, steps)


class TorchDecoding:
    @torch.inference_mode()
    def __init__(self, model: Transformer, sources: Ints, beam: int, steps: int) -> None:
        self._model = model
        self._weight = weight = model.output.weight
        source = self._to_device(sources)
        self._mask = padding_mask(source)
        self._memories = model.encode(source, self._mask)
        shape = (len(model.decoder), 2, len(sources) * beam, steps, model.config.d_model)
        self._past = weight.new_empty(shape)
        self._caches = [KeyValueCache(keys, values) for keys, values in self._past]
        self._position = 0

    @torch.inference_mode()
    def step(self, parents: list[int], tokens: list[int]) -> None:
        if parents != list(range(len(self._mask))):
            rows = self._to_device(parents)
            seen = self._past[:, :, :, : self._position]
            seen[:, :, : len(rows)] = seen.index_select(2, rows)
            self._mask = self._mask[rows]
            self._memories = [(keys[rows], values[rows]) for keys, values in self._memories]
        newest, position = self._to_device(tokens)[:, None], self._to_device([self._position])
        states = self._model.decode(newest, self._memories, self._mask, position, caches=self._caches)
        self._scores = self._model.output(states[:, 0]).log_softmax(dim=1, dtype=torch.float32)  # [N, V]
        self._position += 1

    @torch.inference_mode()
    def best(self, count: int, margin: float) -> Iterable[Candidate]:
        # Only the best few leave the device.
        scores, tokens = (top.cpu().numpy() for top in self._scores.topk(min(count, self._scores.shape[1])))
        near = scores >= scores[:, :1] - margin
        return zip(near.nonzero()[0].tolist(), tokens[near].tolist(), scores[near].tolist(), strict=True)

    @torch.inference_mode()
    def reconsider(self, hypotheses: list[int], count: int, asked: Sequence[int]) -> list[dict[int, float]]:
        scores = self._scores[self._to_device(hypotheses)]
        likeliest = scores.topk(min(count, scores.shape[1])).indices
        tokens = torch.cat([likeliest, self._to_device(asked).expand(len(scores), -1)], dim=1)
        rows = zip(tokens.tolist(), scores.gather(1, tokens).tolist(), strict=True)
        return [dict(zip(*row, strict=True)) for row in rows]

    def _to_device(self, values: Ints | Sequence[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.int64, device=self._weight.device)
