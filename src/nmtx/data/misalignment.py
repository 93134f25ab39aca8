"""Finding where two files slip out of alignment.

A sentence and its translation agree in length and in being a question. After a lost or split line
they stop agreeing, and each line agrees with a neighbour on the other side instead.
"""

from typing import NamedTuple

import numpy as np

from nmtx.system.arrays import Floats

_BLOCK = 10  # Lines.
_SHIFTS = [shift for size in range(1, 6) for shift in (size, -size)]
_SWITCH_COST = 3.0  # In blocks' worth of full agreement.
_PIECE = 200_000
_FEWEST_LINES, _LEAST_AGREEMENT = 300, 0.1


class Slip(NamedTuple):
    line: int
    shift: int  # From `line` on, a source line's translation seems to stand this many lines later.


def find_slip(facts: np.ndarray) -> Slip | None:
    for start in range(0, len(facts), _PIECE):
        piece = facts[start : start + _PIECE]
        if len(piece) < 4 * _BLOCK:
            break
        source, target = (_features(piece, side) for side in (0, 1))
        aligned = _agreement(source, target)
        found = []
        for shift in _SHIFTS:
            gain = _agreement(source, np.roll(target, -shift, axis=0)) - aligned
            # The stretch over which this shift gains most, as in the maximum subarray problem.
            total = np.concatenate([[0], np.cumsum(gain - 0.15)])
            rise = total - np.minimum.accumulate(total)
            if rise.max() > _SWITCH_COST:
                end = int(np.argmax(rise > _SWITCH_COST))
                found.append(Slip(start + int(np.argmin(total[:end])) * _BLOCK + 1, shift))
        if found:
            return min(found)
    return None


def seem_unrelated(facts: np.ndarray) -> bool:
    """Whether lines agree with their partners no more than with any others, as in two different texts."""
    if len(piece := facts[:_PIECE]) < _FEWEST_LINES:
        return False
    source, target = (_features(piece, side) for side in (0, 1))
    full = min(_agreement(source, source).mean(), _agreement(target, target).mean())
    return bool(full and _agreement(source, target).mean() < _LEAST_AGREEMENT * full)


def _features(facts: np.ndarray, side: int) -> Floats:
    """[lines, 2], standardised, and clipped so that no single line can make a case."""
    columns = np.stack([np.log1p(facts["length"][:, side]), facts["question"][:, side]], axis=1, dtype=float)
    blocks = columns[: len(columns) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, 2)
    local = (blocks - blocks.mean(axis=1, keepdims=True)).reshape(-1, 2)  # A file may be sorted by length.
    return np.clip(local / (local.std(axis=0) + 1e-6), -1.5, 1.5)


def _agreement(source: Floats, target: Floats) -> Floats:
    return (source * target).sum(axis=1).reshape(-1, _BLOCK).mean(axis=1)
