"""The CPU engine: int8 graphs in ONNX Runtime, one batch on each core.

Shapes are those of `export.py`. The decoder's cache has one slot for each live hypothesis. A
hypothesis keeps its parent's slot when it can, so that a step copies only the few that branch.
"""

import math
import threading
from collections.abc import Iterable, Sequence

import numpy as np
import onnxruntime

from nmtx import limits
from nmtx.decode.engine import Candidate
from nmtx.model.config import ModelConfig
from nmtx.system.arrays import Floats, Ints
from nmtx.system.workers import Threads
from nmtx.text.tokens import PAD

_POSITIONS = np.arange(limits.POSITIONS, dtype=np.int64)
_share = onnxruntime.OrtValue.ortvalue_from_numpy  # On a CPU it makes no copy.


class OnnxEngine:
    batch_tokens = 1024

    def __init__(self, graphs: tuple[bytes, bytes], config: ModelConfig, workers: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # Shapes change at every step.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.encoder, self.decoder = (
            onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]) for graph in graphs
        )
        self.config = config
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
        memories = engine.encoder.run(None, {"source": sources, "mask": mask, "positions": _POSITIONS[:length]})
        # Few translations need all their steps, and a short cache stays in the processor's own.
        shape = (len(engine.names), count * beam, config.heads, min(steps, 2 * length + 4), config.d_k)
        self._past = engine.buffer("past", shape)
        self._scores = engine.buffer("scores", (count * beam, config.target_vocabulary))
        self._binding = engine.decoder.io_binding()
        self._position = np.full(1, -1, np.int32)
        self._binding.bind_cpu_input("positions", self._position)
        self._bind_sentences(mask, memories)
        self._bound_rows = 0
        self._slots = list(range(count))  # Of each live hypothesis...
        self._owners = self._slots  # ...and its sentence's row in the memories.
        self._length = 0

    def step(self, parents: list[int], tokens: list[int]) -> None:
        count = len(parents)
        self._assign_slots(parents)
        if self._length == self._past.shape[3]:
            self._lengthen_cache(count)
        # The int8 kernel takes four rows as quickly as one, and binding again is slow.
        rows = min(count + -count % 4, len(self._scores))
        if rows != self._bound_rows:
            self._bind_rows(rows)
        self._owners = [self._owners[parent] for parent in parents]
        # A finished sentence still costs its cross-attention, but removing it costs a copy of the rest.
        if len(self._mask) > 2 and len(unfinished := set(self._owners)) < 0.75 * len(self._mask):
            self._keep_sentences(sorted(unfinished))
        self._place(tokens)
        self._position[0] = self._length
        self._engine.decoder.run_with_iobinding(self._binding)
        self._length += 1

    def best(self, count: int, margin: float) -> Iterable[Candidate]:
        scores = self._scores[: len(self._slots)]
        pieces, flat = scores.shape[1], scores.reshape(-1)
        places = scores.argmax(axis=1) + self._row_starts[: len(scores)]
        if count > 1:
            # Two vectorised passes beat any top-k, unless the model is unsure of nearly everything.
            places = (scores >= (flat[places] - margin)[:, None]).reshape(-1).nonzero()[0]
            if len(places) > 16 * count * len(scores) or margin == math.inf:
                tokens = scores.argpartition(-min(count, pieces), axis=1)[:, -count:]
                places = (tokens + self._row_starts[: len(scores), None]).reshape(-1)
        numbers = self._numbers
        found = zip(places.tolist(), flat[places].tolist(), strict=True)
        return [(numbers[place // pieces], place % pieces, score) for place, score in found]

    def reconsider(self, hypotheses: list[int], count: int, asked: Sequence[int]) -> list[dict[int, float]]:
        found = []
        for hypothesis in hypotheses:
            scores = self._scores[self._slots[hypothesis]]
            tokens = [*scores.argpartition(-min(count, len(scores)))[-count:].tolist(), *asked]
            found.append(dict(zip(tokens, scores[tokens].tolist(), strict=True)))
        return found

    def _lengthen_cache(self, count: int) -> None:
        """By now few sentences are left, so it needs few rows."""
        layers, _, heads, length, d_k = self._past.shape
        rows = min(len(self._mask) * self._beam + 3, len(self._scores))
        longer = np.zeros((layers, rows, heads, 2 * length, d_k), np.float32)
        longer[:, :count, :, :length] = self._past[:, :count]
        self._past, self._bound_rows = longer, 0

    def _assign_slots(self, parents: list[int]) -> None:
        """Give the N hypotheses the first N slots."""
        count, slots = len(parents), [self._slots[parent] for parent in parents]
        numbers, movers = [-1] * count, []  # The hypothesis in each slot, and those that found theirs taken.
        for number, slot in enumerate(slots):
            if slot < count and numbers[slot] < 0:
                numbers[slot] = number
            else:
                movers.append(number)
        if movers:
            free = [slot for slot, number in enumerate(numbers) if number < 0]
            seen = self._past[:, :, :, : self._length].swapaxes(0, 1)
            for number, slot in zip(movers, free, strict=True):
                seen[slot] = seen[slots[number]]  # No parent's slot is free, so none is written before it is read.
                slots[number], numbers[slot] = slot, number
        self._slots, self._numbers = slots, numbers

    def _place(self, tokens: list[int]) -> None:
        """Fill the step's inputs, by slot. Search keeps a sentence's hypotheses next to each other."""
        spread, collect = [0] * self._spread.size, [0] * self._bound_rows
        previous = place = -1
        for owner, slot in zip(self._owners, self._slots, strict=True):
            place = place + 1 if owner == previous else owner * self._beam
            spread[place], collect[slot], previous = slot, place, owner
        self._spread[:], self._collect[:] = spread, collect
        self._tokens[: len(tokens)] = [tokens[number] for number in self._numbers]

    def _keep_sentences(self, kept: list[int]) -> None:
        rows = {owner: row for row, owner in enumerate(kept)}
        self._owners = [rows[owner] for owner in self._owners]
        self._bind_sentences(self._mask[kept], [memory[kept] for memory in self._memories])

    def _bind_sentences(self, mask: Ints, memories: list[Floats]) -> None:
        self._mask, self._memories = mask, memories
        self._spread = np.zeros(len(mask) * self._beam, np.int64)
        self._binding.bind_cpu_input("mask", mask)
        self._binding.bind_cpu_input("spread", self._spread.reshape(-1, self._beam))
        for name, memory in zip(self._engine.names, memories, strict=True):
            self._binding.bind_cpu_input(f"memory_{name}", memory)

    def _bind_rows(self, rows: int) -> None:
        binding, pieces = self._binding, self._scores.shape[1]
        self._bound_rows, self._row_starts = rows, np.arange(0, rows * pieces, pieces)
        self._tokens, self._collect = np.zeros((2, rows), np.int64)
        binding.bind_cpu_input("tokens", self._tokens.reshape(rows, 1))
        binding.bind_cpu_input("collect", self._collect.reshape(rows, 1))
        binding.bind_ortvalue_output("scores", _share(self._scores[:rows].reshape(rows, 1, pieces)))
        for name, past in zip(self._engine.names, self._past, strict=True):
            shared = _share(past[:rows])
            binding.bind_ortvalue_input(f"past_{name}", shared)
            binding.bind_ortvalue_output(f"present_{name}", shared)
