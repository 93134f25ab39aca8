"""The order of training: an endless, seeded stream of batches that can start again anywhere."""

import itertools
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from nmtx.data.augmentation import Augmentation
from nmtx.data.batches import Batch, by_length
from nmtx.data.corpus import Corpus
from nmtx.system.arrays import Ints, Ragged
from nmtx.system.workers import in_order, processes

_POOL_PAIRS = 100_000  # Arranged into batches together. Only a few pools are in memory at a time.
_HELPERS = 4
_TOKENS_WORTH_HELP = 100_000  # In an epoch.


class Position(NamedTuple):
    epoch: int = 0
    pool: int = 0
    batch: int = 0


@dataclass(frozen=True)
class Pools:
    """Each epoch's pairs, shuffled and cut into pools, and each pool's batches."""

    corpus: Corpus
    augmentation: Augmentation | None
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
        if self.augmentation:
            source, target = self.augmentation.apply(source, target, seed=int(dice.integers(1 << 62)))
        for taken, batch in enumerate(self.arrange(source, target, self.tokens, dice), start=1):
            if taken > start.batch:
                yield batch, start._replace(batch=taken)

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
    def __init__(self, pools: Pools, position: Position, helped: bool = False) -> None:
        """If `helped`, other processes make batches ahead, since a GPU can use them faster than a core makes them."""
        self.position = position  # Of the next batch.
        self._batches = self._generate(pools, helped and pools.corpus.manifest.epoch_tokens >= _TOKENS_WORTH_HELP)

    def take(self, count: int) -> list[Batch]:
        return list(itertools.islice(self._batches, count))

    def close(self) -> None:
        self._batches.close()

    def _generate(self, pools: Pools, helped: bool) -> Generator[Batch, None, None]:
        if helped:
            # If a signal kills the helpers, or their disk is full, this process carries on alone.
            with suppress(BrokenExecutor, OSError), TemporaryDirectory() as folder, processes(_HELPERS) as helpers:
                save = partial(_save, pools, Path(folder))
                yield from self._noted(map(_load, in_order(helpers, save, pools.onward(self.position), _HELPERS)))
        yield from self._noted(itertools.starmap(pools.batches, pools.onward(self.position)))

    def _noted(self, pools: Iterable[Iterable[tuple[Batch, Position]]]) -> Iterator[Batch]:
        for batch, position in itertools.chain.from_iterable(pools):
            self.position = position
            yield batch


def _save(pools: Pools, folder: Path, start: Position, rows: Ints) -> Path:
    """Through a file, since an executor hangs if its worker is killed part way through a long reply."""
    path = folder / f"{start.epoch}-{start.pool}"
    path.write_bytes(pickle.dumps(list(pools.batches(start, rows))))
    return path


def _load(path: Path) -> list[tuple[Batch, Position]]:
    batches = pickle.loads(path.read_bytes())
    path.unlink()
    return batches
