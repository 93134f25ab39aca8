"""A large input is shared among worker processes, since text handling and search hold Python's lock."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import suppress
from functools import partial
from itertools import chain

from nmtx.decode.engine import Engine
from nmtx.decode.search import Search
from nmtx.model.config import ModelConfig
from nmtx.protect.spans import Marked, length_of
from nmtx.system.cpu import usable_cores
from nmtx.system.memory import collection_paused
from nmtx.system.workers import groups_of, processes
from nmtx.translate.pipeline import Choices, Pipeline

# In characters. Starting takes half a second, which only a long job repays.
_WORTH_STARTING, _LARGE_CALL = 80_000, 8_000
_SMALLEST_SHARE, _LARGEST_SHARE = 1_500, 8_000  # An interrupt waits for the shares that have begun.
_MOST_WORKERS = 16  # On more cores, each has several threads.
_MOST_MULTIPLICATIONS = 20e6  # A larger network leaves Python little of the time, and its copies take much memory.

_work: "partial[list[Choices]]"  # In a worker.


class Processes:
    def __init__(self, pipeline: Pipeline, network: ModelConfig) -> None:
        self._pipeline, self._network = pipeline, network
        self._pool: Executor | None = None
        self._count, self._characters, self._owner = min(usable_cores(), _MOST_WORKERS), 0, os.getpid()
        is_python = not getattr(sys, "frozen", False)  # A packaged program's executable would start it again.
        self._is_usable = is_python and self._count > 1 and network.multiplications <= _MOST_MULTIPLICATIONS
        self._lock = threading.Lock()

    def translate(self, lines: Sequence[Marked], engine: Engine, search: Search, n_best: int) -> list[Choices]:
        """As the pipeline does, and by it where processes would not pay, or cannot start."""
        sizes = list(map(length_of, lines))
        if sum(sizes) >= _LARGE_CALL and (pool := self._pool_for(engine, sum(sizes))):
            shares = list(_shares(sizes, self._count))
            try:
                found = pool.map(partial(_translate, search, n_best), ([lines[n] for n in each] for each in shares))
                by_number = dict(zip(chain.from_iterable(shares), chain.from_iterable(found), strict=True))
                return [by_number[number] for number in range(len(lines))]
            except (BrokenExecutor, OSError):
                self.close()
            except (CancelledError, RuntimeError):
                if self._is_usable:  # Otherwise another thread has closed the pool.
                    raise
        return self._pipeline.translate(lines, engine, search, n_best)

    def close(self) -> None:
        self._is_usable = False
        if self._pool and self._owner == os.getpid():
            self._pool.shutdown(cancel_futures=True)

    def _pool_for(self, engine: Engine, characters: int) -> Executor | None:
        self._characters += characters
        key = engine.cache_key
        if not (key and self._is_usable and self._characters >= _WORTH_STARTING and self._owner == os.getpid()):
            return None
        import multiprocessing

        with self._lock, suppress(OSError, NotImplementedError):  # Some systems have no semaphores.
            # A program that has workers of its own is using the cores already.
            if not self._pool and not multiprocessing.parent_process():
                self._pool = processes(self._count, partial(_set_up, self._pipeline, self._network, key))
        return self._pool


def _shares(sizes: Sequence[int], workers: int) -> Iterator[list[int]]:
    """The lines' numbers, with like lengths together. Shares shrink, so that the workers end together."""
    longest_first = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    return groups_of(longest_first, sizes, lambda left: min(max(_SMALLEST_SHARE, left / (2 * workers)), _LARGEST_SHARE))


def _set_up(pipeline: Pipeline, network: ModelConfig, key: str) -> None:
    """From the cache, and not from the model's folder, where training may have saved other weights by now."""
    from nmtx.decode.onnx.cache import cached_graphs
    from nmtx.decode.onnx.engine import OnnxEngine

    global _work
    if not (graphs := cached_graphs(key)):
        os._exit(1)  # The parent then carries on alone.
    _work = partial(pipeline.translate, engine=OnnxEngine(graphs, network, workers=-(-usable_cores() // _MOST_WORKERS)))


def _translate(search: Search, n_best: int, lines: list[Marked]) -> list[Choices]:
    with collection_paused():
        return _work(lines, search=search, n_best=n_best)
