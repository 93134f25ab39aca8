"""The CPU engine: int8 graphs in ONNX Runtime, one batch on each core.

Shapes are those of `export.py`. The decoder's cache has one row for each live hypothesis.
"""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from nmtx import limits
from nmtx.decode.engine import ArrayLibrary
from nmtx.decode.onnx.graphs import Graphs
from nmtx.model.config import ModelConfig
from nmtx.system.arrays import Floats, Ints
from nmtx.system.workers import Threads
from nmtx.text.tokens import PAD

_POSITIONS = np.arange(limits.POSITIONS, dtype=np.int64)
_share = onnxruntime.OrtValue.ortvalue_from_numpy  # On a CPU it makes no copy.


class _NumpyArrays:
    xp: Any = np

    def array(self, values: Sequence[Any] | Ints) -> np.ndarray:
        array = np.array(values)
        return array.astype(np.float32) if array.dtype == np.float64 else array

    def arange(self, count: int) -> Ints:
        return np.arange(count)

    def likeliest(self, scores: Floats, count: int, margin: float) -> tuple[Ints, Ints]:
        rows, pieces = scores.shape
        if count == 1:
            return np.arange(rows), scores.argmax(axis=1)
        if margin < math.inf:
            # Two vectorised passes beat any top-k, unless the model is unsure of nearly everything.
            best = scores[np.arange(rows), scores.argmax(axis=1)]
            (places,) = (scores >= (best - margin)[:, None]).reshape(-1).nonzero()
            if len(places) <= 16 * count * rows:
                return np.divmod(places, pieces)
        columns = scores.argpartition(-min(count, pieces), axis=1)[:, -count:]
        return np.arange(rows).repeat(columns.shape[1]), columns.reshape(-1)


class OnnxEngine:
    arrays: ArrayLibrary = _NumpyArrays()
    batch_tokens = 1024

    def __init__(self, graphs: Graphs, config: ModelConfig, workers: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # Shapes change at every step.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.encoder, self.decoder = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]) for graph in graphs[:2]
        )
        self.config, self.shortlist, self.cache_key = config, graphs.shortlist, graphs.key
        self.memories = [output.name for output in self.encoder.get_outputs()]
        self.threads = Threads(workers) if workers > 1 else None
        self.names = [f"{name}{layer}" for layer in range(config.decoder_layers) for name in ("keys", "values")]
        self._local = threading.local()

    def start(self, sources: Ints, beam: int, steps: int) -> "OnnxDecoding":
        return OnnxDecoding(self, sources, beam, steps)

    def buffer(self, name: str, shape: tuple[int, ...]) -> Floats:
        """Memory that this thread uses again for each batch. Fresh memory would cost a page fault."""
        size, buffers = math.prod(shape), self._local.__dict__
        if len(buffers.get(name, ())) < size:
            buffers[name] = np.zeros(size, np.float32)
        return buffers[name][:size].reshape(shape)


class OnnxDecoding:
    def __init__(self, engine: OnnxEngine, sources: Ints, beam: int, steps: int) -> None:
        self._engine, self._beam = engine, beam
        config, (count, length) = engine.config, sources.shape
        mask = (sources != PAD).astype(np.int32)
        inputs = {"source": sources, "mask": mask, "positions": _POSITIONS[:length]}
        self.pieces = np.broadcast_to(engine.shortlist.common, (count, len(engine.shortlist.common)))
        if engine.shortlist.partners.size:
            inputs["rare"] = engine.shortlist.rare_pieces(sources)
            self.pieces = np.concatenate([self.pieces, inputs["rare"]], axis=1, dtype=np.int32)
        memories = engine.encoder.run(None, inputs)
        # Few translations need all their steps, and a short cache stays in the processor's own.
        shape = (len(engine.names), count * beam, config.heads, min(steps, 2 * length + 4), config.d_k)
        self._past = engine.buffer("past", shape)
        self._scores = engine.buffer("scores", (count * beam, self.pieces.shape[1]))
        self._binding = engine.decoder.io_binding()
        self._position = np.full(1, -1, np.int32)
        self._binding.bind_cpu_input("positions", self._position)
        self._bind_sentences(mask, memories)
        self._bound_rows = 0
        self._numbers = np.arange(count * beam)
        self._first_places = self._numbers[::beam].copy()  # Of each sentence's hypotheses, in `spread`.
        self._length = 0

    def step(self, parents: Ints, tokens: Ints, sentences: Ints, ranks: Ints) -> Floats:
        count, numbers = len(parents), self._numbers[: len(parents)]
        if len(movers := (parents != numbers).nonzero()[0]):
            seen = self._past[:, :, :, : self._length].swapaxes(0, 1)
            for row, parent in zip(movers.tolist(), parents[movers].tolist(), strict=True):
                seen[row] = seen[parent]  # Indexing with arrays would copy twice.
        if self._length == self._past.shape[3]:
            self._lengthen_cache(count)
        # The int8 kernel takes four rows as quickly as one, and binding again is slow.
        rows = min(count + -count % 4, len(self._scores))
        if rows != self._bound_rows:
            self._bind_rows(rows)
        # A finished sentence still costs its cross-attention, but removing it costs a copy of the rest.
        if len(self._mask) > 2 and len(unfinished := np.bincount(sentences).nonzero()[0]) < 0.75 * len(self._mask):
            self._keep_sentences(unfinished)
        places = self._first_places[sentences] + ranks
        self._collect[:count], self._spread[places] = places, numbers
        self._tokens[:count] = self.pieces[sentences, tokens]
        self._position[0] = self._length
        self._engine.decoder.run_with_iobinding(self._binding)
        self._length += 1
        return self._scores[:count]

    def _lengthen_cache(self, count: int) -> None:
        """By now few sentences are left, so it needs few rows."""
        layers, _, heads, length, d_k = self._past.shape
        rows = min(len(self._mask) * self._beam + 3, len(self._scores))
        longer = np.zeros((layers, rows, heads, 2 * length, d_k), np.float32)
        longer[:, :count, :, :length] = self._past[:, :count]
        self._past, self._bound_rows = longer, 0

    def _keep_sentences(self, kept: Ints) -> None:
        rows = self._first_places[kept] // self._beam
        self._first_places[kept] = self._numbers[: len(kept)] * self._beam
        self._collect[:] = 0
        self._bind_sentences(self._mask[rows], [memory[rows] for memory in self._memories])

    def _bind_sentences(self, mask: Ints, memories: list[Floats]) -> None:
        self._mask, self._memories = mask, memories
        self._spread = np.zeros(len(mask) * self._beam, np.int64)
        self._binding.bind_cpu_input("mask", mask)
        self._binding.bind_cpu_input("spread", self._spread.reshape(-1, self._beam))
        for name, memory in zip(self._engine.memories, memories, strict=True):
            self._binding.bind_cpu_input(name, memory)

    def _bind_rows(self, rows: int) -> None:
        binding, pieces = self._binding, self._scores.shape[1]
        self._bound_rows, self._spread[:] = rows, 0  # Its unused places must name rows that exist.
        self._tokens, self._collect = np.zeros((2, rows), np.int64)
        binding.bind_cpu_input("tokens", self._tokens.reshape(rows, 1))
        binding.bind_cpu_input("collect", self._collect.reshape(rows, 1))
        binding.bind_ortvalue_output("scores", _share(self._scores[:rows].reshape(rows, 1, pieces)))
        for name, past in zip(self._engine.names, self._past, strict=True):
            shared = _share(past[:rows])
            binding.bind_ortvalue_input(f"past_{name}", shared)
            binding.bind_ortvalue_output(f"present_{name}", shared)
