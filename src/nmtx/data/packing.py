"""Batches for a GPU: pairs laid end to end in rows of one size.

Little of such a batch is padding, it holds pairs of all lengths, and the next one has the same shape, so
that a recorded step can be replayed. On a CPU, attention over the longer rows would cost more than it saves.
"""

import math
from collections.abc import Iterator

import numpy as np

from nmtx.data.batches import Batch
from nmtx.system.arrays import Ints, Ragged
from nmtx.text.tokens import END, PAD, START

_PAIRS_IN_A_ROW = 8  # At least. The gap at the end of a row is about one pair long.


def packed(source: Ragged, target: Ragged, tokens: int, dice: np.random.Generator) -> Iterator[Batch]:
    """Shuffled batches of one shape. Each holds about `tokens` a side, padding included."""
    order = dice.permutation(len(source))
    source, target = source.take(order), _ended(target.take(order))
    source_width, target_width = _widths(source.lengths, target.lengths)
    firsts = _row_starts(np.minimum(_reach(source, source_width), _reach(target, target_width)))
    rows = min(max(1, round(2 * tokens / (source_width + target_width))), len(source))
    batches = math.ceil(len(firsts) / rows)
    bounds = np.pad(firsts, (0, batches * rows + 1 - len(firsts)), constant_values=len(source))

    def table(side: Ragged, values: Ints, width: int, fill: int) -> Ints:
        return Ragged(values, side.offsets[bounds]).padded(fill, width)

    tables = [
        table(source, source.values, source_width, PAD),
        np.insert(table(target, target.values, target_width, PAD), 0, START, axis=1),
        table(source, _positions(source), source_width, 0),
        table(target, _positions(target), target_width, 0),
    ]
    for batch in range(batches):
        # Dealt like cards, so that all batches share the empty rows at the end.
        yield Batch.from_tables([each[batch::batches].copy() for each in tables])


def _ended(rows: Ragged) -> Ragged:
    return Ragged(np.insert(rows.values, rows.offsets[1:], END), rows.offsets + np.arange(len(rows) + 1))


def _positions(rows: Ragged) -> Ints:
    return np.arange(len(rows.values)) - np.repeat(rows.offsets[:-1], rows.lengths)


def _widths(source: Ints, target: Ints) -> tuple[int, int]:
    """From the lengths. Both sides fill at about the same pace, and rounding keeps the shapes of a run few."""
    ratio = source.sum() / target.sum()
    width = 64 * math.ceil(max(target.max(), source.max() / ratio, _PAIRS_IN_A_ROW * target.mean()) / 64)
    return 16 * math.ceil(max(width * ratio, source.max()) / 16), width


def _reach(rows: Ragged, width: int) -> Ints:
    """For each pair, the first that would not fit in a row that began with it."""
    return np.searchsorted(rows.offsets, rows.offsets[:-1] + width, "right") - 1


def _row_starts(reach: Ints) -> list[int]:
    firsts = [0]
    while (following := int(reach[firsts[-1]])) < len(reach):
        firsts.append(following)
    return firsts
