"""The torch engine: for GPUs, for validation in training, and the reference in tests."""

import math
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from nmtx.arrays import Floats, Ints
from nmtx.model.transformer import KeyValueCache, Transformer, padding_mask
from nmtx.text.tokens import END, FIRST_ORDINARY


class TorchEngine:
    margin = math.inf

    def __init__(self, model: Transformer, threads: ThreadPoolExecutor | None = None, workers: int = 1) -> None:
        self.model, self.threads, self.workers = model, threads, workers
        self.batch_tokens = 1024
        weight, config = model.output.weight, model.config
        if weight.is_cuda:
            # A source token may bring 4 hypotheses of 4 cached positions, and a share of their scores.
            size = 64 * config.decoder_layers * config.d_model * weight.element_size() + 8 * len(weight)
            free, _ = torch.cuda.mem_get_info(weight.device)
            self.batch_tokens = max(256, min(32_768, free // 4 // size))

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
    def step(self, parents: Ints, tokens: Ints) -> None:
        rows = self._to_device(parents)
        seen = self._past[:, :, :, : self._position]
        seen[:, :, : len(rows)] = seen.index_select(2, rows)
        self._mask = self._mask[rows]
        self._memories = [(keys[rows], values[rows]) for keys, values in self._memories]
        newest = self._to_device(tokens)[:, None]
        states = self._model.decode(newest, self._memories, self._mask, self._caches, self._position)
        self._scores = self._model.output(states[:, 0]).log_softmax(dim=1, dtype=torch.float32)  # [N, V]
        self._position += 1

    @torch.inference_mode()
    def scores(self, tokens: Ints) -> Floats:
        return self._scores.gather(1, self._to_device(tokens)).cpu().numpy()

    @torch.inference_mode()
    def best(self, count: int, banned: tuple[Ints, Ints] | None) -> tuple[Floats, Ints]:
        self._scores[:, :END] = self._scores[:, END + 1 : FIRST_ORDINARY] = -torch.inf
        if banned is not None:
            self._scores[self._to_device(banned[0]), self._to_device(banned[1])] = -torch.inf
        # Only the best few leave the device.
        scores, tokens = self._scores.topk(min(count, self._scores.shape[1]))
        return scores.cpu().numpy(), tokens.cpu().numpy()

    def _to_device(self, values: Ints) -> Tensor:
        return torch.tensor(values, dtype=torch.int64, device=self._weight.device)
