"""When each request's lines are decoded.

Short requests share a queue. Whenever their thread is free, it takes all that are waiting as one batch, so none waits
for company. The engine spreads a batch over the cores; a second such thread would only make batches smaller.
Long work has a thread of its own, and takes turns there in small parts, so it holds up nothing and can be dropped.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from threading import Event
from typing import NamedTuple, TypeVar

from nmtx.decode.engine import Decoding, Engine, EngineWrapper
from nmtx.protect.spans import Marked, length_of
from nmtx.system.arrays import Ints
from nmtx.system.cpu import usable_cores
from nmtx.system.workers import Threads, groups_of
from nmtx.translate.pipeline import Choices
from nmtx.translate.translator import Translator

T = TypeVar("T")

_SHORT, _BATCH, _TURN = 1_000, 2_000, 6_000  # Characters, times the translations asked for each.


class _Job(NamedTuple):
    translator: Translator
    n: int
    lines: Sequence[Marked]
    size: int
    result: "asyncio.Future[list[Choices]]"


class _LongWork(EngineWrapper):
    """An engine with other threads than short work waits for. It stops between batches once its request is over."""

    def __init__(self, threads: Threads, over: Event, engine: Engine) -> None:
        super().__init__(engine)
        self.threads, self._over = engine.threads and threads, over

    def start(self, sources: Ints, beam: int, steps: int) -> Decoding:
        if self._over.is_set():
            raise CancelledError
        return self._engine.start(sources, beam, steps)


class Scheduler:
    def __init__(self) -> None:
        self._short, self._long = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._long_threads = Threads(usable_cores())
        self._waiting, self._is_decoding = deque[_Job](), False

    async def translate(
        self,
        translator: Translator,
        lines: Sequence[Marked],
        n: int = 1,
        progress: Callable[[float], None] | None = None,
    ) -> list[Choices]:
        sizes = [n * (length_of(line) + 1) for line in lines]
        if sum(sizes) <= _SHORT:
            job = _Job(translator, n, lines, sum(sizes), asyncio.get_running_loop().create_future())
            self._waiting.append(job)
            self._start_a_batch()
            return await job.result
        found, done, total = dict[int, Choices](), 0, sum(sizes)
        translate = partial(
            translator.translate_marked, n=n, wrap=partial(_LongWork, self._long_threads, over := Event())
        )
        try:
            for turn in _turns(sizes):
                found.update(zip(turn, await self.in_turn(translate, [lines[number] for number in turn]), strict=True))
                done += sum(sizes[number] for number in turn)
                if progress:
                    progress(done / total)
        finally:
            over.set()
        return [found[number] for number in range(len(lines))]

    async def in_turn(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._long, work, *arguments)

    def close(self) -> None:
        for threads in (self._short, self._long, self._long_threads):
            threads.shutdown(cancel_futures=True)

    def _start_a_batch(self) -> None:
        if self._is_decoding:
            return
        batch, size, others = list[_Job](), 0, list[_Job]()
        while self._waiting and size < _BATCH:
            job = self._waiting.popleft()
            if batch and job[:2] != batch[0][:2]:
                others.append(job)
            elif not job.result.cancelled():
                batch.append(job)
                size += job.size
        self._waiting.extendleft(reversed(others))
        if batch:
            self._is_decoding = True
            decoded = asyncio.get_running_loop().run_in_executor(self._short, _decode, batch)
            decoded.add_done_callback(lambda _: self._finish(batch, decoded.result()))

    def _finish(self, batch: Sequence[_Job], outcomes: Sequence[list[Choices] | Exception]) -> None:
        self._is_decoding = False
        self._start_a_batch()
        for job, outcome in zip(batch, outcomes, strict=True):
            if not job.result.cancelled():
                job.result.set_exception(outcome) if isinstance(outcome, Exception) else job.result.set_result(outcome)


def _decode(batch: Sequence[_Job]) -> list[list[Choices] | Exception]:
    """If the batch fails, each job is tried alone, so that only the one at fault fails."""
    try:
        lines = list(chain.from_iterable(job.lines for job in batch))
        found = iter(batch[0].translator.translate_marked(lines, batch[0].n))
    except Exception as error:
        return [error] if len(batch) == 1 else [outcome for job in batch for outcome in _decode([job])]
    return [list(islice(found, len(job.lines))) for job in batch]


def _turns(sizes: Sequence[int]) -> Iterator[list[int]]:
    """The lines' numbers, with those of like lengths together."""
    return groups_of(sorted(range(len(sizes)), key=sizes.__getitem__), sizes, lambda _: _TURN)
