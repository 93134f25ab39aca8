"""The order of training: an endless, seeded stream of batches that can start again anywhere."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmtx.arrays import Ints, Ragged
from nmtx.data.batches import Batch, by_length
from nmtx.data.corpus import Corpus
from nmtx.data.lessons import Lessons
from nmtx.parallel import in_order

_POOL_PAIRS = 100_000  # Arranged into batches together. Only a few pools are in memory at a time.
POOLS_AHEAD = 4  # With helpers.


class Position(NamedTuple):
    epoch: int = 0
    pool: int = 0
    batch: int = 0


@dataclass(frozen=True)
class Pools:
    """Each epoch's pairs, shuffled and cut into pools, and each pool's batches."""

    corpus: Corpus
    lessons: Lessons | None
    tokens: int  # In a batch.
    seed: int
    arrange: Callable[[Ragged, Ragged, int, np.random.Generator], Iterator[Batch]] = by_length

    def onward(self, start: Position) -> Iterator[tuple[Position, Ints]]:
        """Each pool's first batch to take, and its rows of the corpus."""
        for epoch in itertools.count(start.epoch):
            rows = self._epoch_rows(np.random.default_rng([self.seed, epoch]))
            for pool, part in enumerate(np.array_split(rows, -(-len(rows) // _POOL_PAIRS))):
                if (epoch, pool) >= start[:2]:
                    yield max(Position(epoch, pool), start), part

    def batches(self, start: Position, rows: Ints) -> Iterator[tuple[Batch, Position]]:
        """The rest of a pool. Each batch comes with the position after it."""
        dice = np.random.default_rng([self.seed, start.epoch, start.pool + 1])
        source, target = self.corpus.read(rows)
        if self.lessons:
            source, target = self.lessons.apply(source, target, seed=int(dice.integers(1 << 62)))
        for taken, batch in enumerate(self.arrange(source, target, self.tokens, dice), start=1):
            if taken > start.batch:
                yield batch, start._replace(batch=taken)

    def listed(self, start: Position, rows: Ints) -> list[tuple[Batch, Position]]:
        return list(self.batches(start, rows))

    def _epoch_rows(self, dice: np.random.Generator) -> Ints:
        chosen, start = [], 0
        for part in self.corpus.manifest.parts:
            rows = np.arange(start, start + part.pairs, dtype=np.uint32)
            passes, rest = divmod(max(1, round(part.weight * part.pairs)), max(1, part.pairs))
            chosen += [rows] * passes + ([dice.choice(rows, rest, replace=False)] if rest else [])
            start += part.pairs
        rows = np.concatenate(chosen)
        dice.shuffle(rows)
        return rows


class BatchStream:
    def __init__(self, pools: Pools, position: Position, helpers: Executor | None = None) -> None:
        """`helpers` make batches ahead, since a GPU can use them up faster than one core makes them."""
        self.position = position  # Of the next batch.
        self._batches = self._generate(pools, helpers)

    def take(self, count: int) -> list[Batch]:
        return list(itertools.islice(self._batches, count))

    def _generate(self, pools: Pools, helpers: Executor | None) -> Iterator[Batch]:
        # A scheduler's signal kills the helpers too, and the step must still end, so that the run is saved.
        with suppress(BrokenExecutor):
            if helpers:
                yield from self._noted(in_order(helpers, pools.listed, pools.onward(self.position), POOLS_AHEAD))
        yield from self._noted(itertools.starmap(pools.batches, pools.onward(self.position)))

    def _noted(self, pools: Iterable[Iterable[tuple[Batch, Position]]]) -> Iterator[Batch]:
        for batch, position in itertools.chain.from_iterable(pools):
            self.position = position
            yield batch
