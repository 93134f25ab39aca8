"""The CPU engine: int8 graphs in ONNX Runtime, one batch on each core.

Shapes are those of `onnx_export`. The decoder's cache has one slot for each live hypothesis. A
hypothesis keeps its parent's slot when it can, so that a step copies only the few that branch.
"""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from nmtx.arrays import Floats, Ints
from nmtx.model.config import ModelConfig
from nmtx.text.tokens import END, FIRST_ORDINARY, PAD

_FLOAT = 1  # ONNX's number for float32.


class OnnxEngine:
    batch_tokens = 1024
    margin = 1.5

    def __init__(self, graphs: tuple[bytes, bytes], config: ModelConfig, workers: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # Shapes change at every step.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.encoder, self.decoder = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]) for graph in graphs
        )
        self.config, self.workers = config, workers
        self.threads = ThreadPoolExecutor(workers) if workers > 1 else None
        self.names = [f"{name}{layer}" for layer in range(config.decoder_layers) for name in ("keys", "values")]
        self._local = threading.local()

    def start(self, sources: Ints, beam: int, steps: int) -> "OnnxDecoding":
        return OnnxDecoding(self, sources, beam, steps)

    def buffer(self, name: str, shape: tuple[int, ...]) -> Floats:
        """Memory that this thread uses again for each batch. Fresh memory would cost a page fault."""
        size, buffers = math.prod(shape), self._local.__dict__
        if len(buffers.get(name, ())) < size:
            buffers[name] = np.empty(size, np.float32)
        return buffers[name][:size].reshape(shape)


class OnnxDecoding:
    def __init__(self, engine: OnnxEngine, sources: Ints, beam: int, steps: int) -> None:
        self._engine, config = engine, engine.config
        count, length = sources.shape
        self._mask = (sources != PAD).astype(np.int32)
        inputs = {"source": sources, "mask": self._mask, "positions": np.arange(length, dtype=np.int64)}
        self._memories = engine.encoder.run(None, inputs)
        self._past = engine.buffer("past", (len(engine.names), count * beam, config.heads, steps, config.d_k))
        self._all_scores = engine.buffer("scores", (count * beam, config.target_vocabulary))
        self._addresses = self._past.ctypes.data, self._all_scores.ctypes.data
        self._binding = engine.decoder.io_binding()
        self._position = np.full(1, -1, np.int32)
        self._binding.bind_cpu_input("positions", self._position)
        self._bind_memories()
        self._slots: Ints = np.arange(count)  # [N]
        self._owners: Ints = self._slots  # [N]: each hypothesis's row in the memories.
        self._bound_rows = 0

    def step(self, parents: Ints, tokens: Ints) -> None:
        self._position += 1
        self._assign_slots(parents)
        if len(parents) != self._bound_rows:
            self._bind_rows(len(parents))
        self._tokens[self._slots, 0] = tokens
        self._group_by_sentence(parents)
        self._engine.decoder.run_with_iobinding(self._binding)

    def scores(self, tokens: Ints) -> Floats:
        return self._scores[self._slots[:, None], tokens]

    def best(self, count: int, banned: tuple[Ints, Ints] | None) -> tuple[Floats, Ints]:
        scores, flat = self._scores, self._scores.reshape(-1)
        scores[:, :END] = scores[:, END + 1 : FIRST_ORDINARY] = -np.inf
        if banned is not None:
            scores[self._slots[banned[0]], banned[1]] = -np.inf
        # For a few tokens, numpy's vectorised argmax again and again beats any top-k.
        found, tokens = np.empty((count, len(scores)), np.float32), np.empty((count, len(scores)), np.int64)
        for rank in range(count):
            places = scores.argmax(axis=1, out=tokens[rank]) + self._row_starts
            found[rank] = flat[places]
            flat[places] = -np.inf
        return found.T[self._slots], tokens.T[self._slots]

    def _assign_slots(self, parents: Ints) -> None:
        """Give the N hypotheses the first N slots."""
        count, slots = len(parents), self._slots[parents]
        hypotheses = np.arange(count)
        heirs = np.full(max(count, len(self._slots)), -1)
        heirs[slots] = hypotheses
        heirs[count:] = -1
        movers = (heirs[slots] != hypotheses).nonzero()[0]
        if len(movers):
            free = (heirs[:count] < 0).nonzero()[0]
            seen = self._past[:, :, :, : self._position[0]]
            seen[:, free] = seen[:, slots[movers]]
            slots[movers] = free
        self._slots = slots

    def _group_by_sentence(self, parents: Ints) -> None:
        owners = self._owners[parents]
        ranks = np.arange(len(owners)) - owners.searchsorted(owners)
        live = owners[ranks == 0]
        # A finished sentence still costs its cross-attention, but removing it costs a copy of the rest.
        if len(live) < 0.7 * len(self._mask):
            self._mask, self._memories = self._mask[live], [memory[live] for memory in self._memories]
            self._bind_memories()
            owners = live.searchsorted(owners)
        self._owners, width = owners, int(ranks.max()) + 1
        self._spread = np.zeros((len(self._mask), width), np.int64)
        self._spread[owners, ranks] = self._slots
        self._collect[self._slots, 0] = owners * width + ranks
        self._binding.bind_cpu_input("spread", self._spread)

    def _bind_memories(self) -> None:
        self._binding.bind_cpu_input("mask", self._mask)
        for name, memory in zip(self._engine.names, self._memories, strict=True):
            self._binding.bind_cpu_input(f"memory_{name}", memory)

    def _bind_rows(self, count: int) -> None:
        binding, (past, scores) = self._binding, self._addresses
        self._bound_rows, self._scores = count, self._all_scores[:count]
        self._row_starts = np.arange(0, self._scores.size, self._scores.shape[1])
        self._tokens, self._collect = np.empty((2, count, 1), np.int64)
        binding.bind_cpu_input("tokens", self._tokens)
        binding.bind_cpu_input("collect", self._collect)
        binding.bind_output("scores", "cpu", 0, _FLOAT, (count, 1, self._scores.shape[1]), scores)
        shape = (count, *self._past.shape[2:])
        for index, name in enumerate(self._engine.names):
            address = past + index * self._past.strides[0]
            binding.bind_input(f"past_{name}", "cpu", 0, _FLOAT, shape, address)
            binding.bind_output(f"present_{name}", "cpu", 0, _FLOAT, shape, address)
