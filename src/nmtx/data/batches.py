"""A batch of pairs as tables of ids, and batches of pairs of like lengths."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nmtx.system.arrays import Ints, Ragged
from nmtx.text.tokens import END, PAD, START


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


def _with_lone_words_spread(source: Ints, target: Ints, dice: np.random.Generator) -> tuple[Ints, Ints]:
    """The lengths to sort by. A few lone words would share one batch, and so be taught in only one step of an epoch."""
    is_lone, others = source == 1, dice.integers(len(source), size=len(source))
    if is_lone.mean() > 0.05:  # They fill batches enough, and would only add padding to the rest.
        return source, target
    return np.where(is_lone, source[others], source), np.where(is_lone, np.maximum(target, target[others]), target)


def _group_by_length(source: Ints, target: Ints, tokens: int, dice: np.random.Generator) -> list[Ints]:
    """Shuffled groups of pairs of like lengths. Each holds about `tokens` a side, padding included."""
    source, target = _with_lone_words_spread(source, target, dice)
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
