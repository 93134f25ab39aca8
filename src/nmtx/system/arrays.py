"""Array types, and rows of unequal length."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def padded(rows: Sequence[Sequence[int]], fill: int) -> Ints:
    """As `Ragged.padded`, and quicker for a few rows that are still lists."""
    longest = max(map(len, rows))
    return np.array([[*row, *[fill] * (longest - len(row))] for row in rows], np.int64)


@dataclass(frozen=True)
class Ragged:
    """Rows of unequal length, end to end: row i is `values[offsets[i]:offsets[i + 1]]`."""

    values: Ints
    offsets: Ints  # [rows + 1]

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        offsets = np.cumsum([0, *map(len, rows)])
        return cls(np.fromiter(chain.from_iterable(rows), np.int64, offsets[-1]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> list[int]:
        return self.values[self.offsets[row] : self.offsets[row + 1]].tolist()

    def __add__(self, other: "Ragged") -> "Ragged":
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return Ragged(np.concatenate([self.values, other.values]), offsets)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, rows: Ints) -> "Ragged":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Ragged(self.values[places].astype(np.int64), offsets)

    def padded(self, fill: int, width: int = 1) -> Ints:
        """Return [rows, `width` or the longest], with `fill` after the end of each row."""
        lengths = self.lengths
        table = np.full((len(self), lengths.max(initial=width)), fill, np.int64)
        table[np.arange(table.shape[1]) < lengths[:, None]] = self.values
        return table
