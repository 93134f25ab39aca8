"""The order of training: an endless, seeded stream of batches that can start again anywhere."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from nmtx.arrays import Ints, Ragged
from nmtx.data.corpus import Corpus
from nmtx.data.lessons import Lessons
from nmtx.text.tokens import END, PAD, START

_POOL_PAIRS = 100_000  # Arranged into batches together. Only one pool is in memory at a time.


class Batch(NamedTuple):
    source: Ints  # [B, S]
    target: Ints  # [B, T + 1]: the start token, the pieces, the end token. Input and labels overlap in it.
    positions: Sequence[Ints] = ()  # If a row packs several pairs, each piece's place in its own: [B, S] and [B, T].

    @classmethod
    def from_tables(cls, tables: Sequence[Ints]) -> "Batch":
        return cls(tables[0], tables[1], tables[2:])

    @classmethod
    def of(cls, source: Ragged, target: Ragged) -> "Batch":
        framed = np.pad(target.padded(PAD), [(0, 0), (1, 1)], constant_values=PAD)
        framed[:, 0] = START
        framed[np.arange(len(target)), target.lengths + 1] = END
        return cls(source.padded(PAD), framed)

    @property
    def tables(self) -> list[Ints]:
        return [self.source, self.target, *self.positions]

    @property
    def tokens(self) -> int:
        return int(np.count_nonzero(self.target != PAD)) - len(self.target)

    def split(self, parts: int) -> list["Batch"]:
        parts = min(parts, len(self.source))
        return list(map(Batch.from_tables, zip(*(np.array_split(each, parts) for each in self.tables), strict=True)))


def by_length(source: Ragged, target: Ragged, tokens: int, dice: np.random.Generator) -> Iterator[Batch]:
    """Shuffled batches with one pair in each row."""
    for rows in _group_by_length(source.lengths, target.lengths, tokens, dice):
        yield Batch.of(source.take(rows), target.take(rows))


class Position(NamedTuple):
    epoch: int = 0
    pool: int = 0
    batch: int = 0


class BatchStream:
    def __init__(
        self,
        corpus: Corpus,
        lessons: Lessons | None,
        tokens: int,
        seed: int,
        position: Position,
        arrange: Callable[[Ragged, Ragged, int, np.random.Generator], Iterator[Batch]] = by_length,
    ) -> None:
        self._arrange = arrange
        self._corpus, self._lessons, self._tokens, self._seed = corpus, lessons, tokens, seed
        self.position = position  # Of the next batch.
        self._batches = self._generate()

    def take(self, count: int) -> list[Batch]:
        return [next(self._batches) for _ in range(count)]

    def _generate(self) -> Iterator[Batch]:
        epoch, first_pool, first_batch = self.position
        while True:
            rows = self._epoch_rows(np.random.default_rng([self._seed, epoch]))
            pools = np.array_split(rows, -(-len(rows) // _POOL_PAIRS))
            for pool in range(first_pool, len(pools)):
                dice = np.random.default_rng([self._seed, epoch, pool + 1])
                source, target = self._corpus.read(pools[pool])
                if self._lessons:
                    source, target = self._lessons.apply(source, target, seed=int(dice.integers(1 << 62)))
                batches = enumerate(self._arrange(source, target, self._tokens, dice), start=1)
                for taken, batch in islice(batches, first_batch, None):
                    self.position = Position(epoch, pool, taken)
                    yield batch
                first_batch = 0
            epoch, first_pool = epoch + 1, 0

    def _epoch_rows(self, dice: np.random.Generator) -> Ints:
        chosen, start = [], 0
        for part in self._corpus.manifest.parts:
            rows = np.arange(start, start + part.pairs, dtype=np.uint32)
            passes, rest = divmod(max(1, round(part.weight * part.pairs)), max(1, part.pairs))
            chosen += [rows] * passes + ([dice.choice(rows, rest, replace=False)] if rest else [])
            start += part.pairs
        rows = np.concatenate(chosen)
        dice.shuffle(rows)
        return rows


def _group_by_length(source: Ints, target: Ints, tokens: int, dice: np.random.Generator) -> list[Ints]:
    """Shuffled groups of pairs of like lengths. Each holds about `tokens` a side, padding included."""
    # Up the target lengths in one band of source lengths and down in the next, so neighbours stay alike.
    band = np.floor(np.log(source + 3) / np.log(1.2) + dice.random()).astype(int)
    order = np.lexsort((dice.random(len(source)), np.where(band % 2, target, -target), band))
    source, target = source[order] + 1, target[order] + 1
    groups, start = [], 0
    while start < len(order):
        ahead = slice(start, start + tokens)
        width = np.maximum.accumulate(source[ahead]) + np.maximum.accumulate(target[ahead])
        size = max(1, int(np.searchsorted(width * np.arange(1, len(width) + 1), 2 * tokens, "right")))
        groups.append(order[start : start + size])
        start += size
    return [groups[index] for index in dice.permutation(len(groups))]
