"""Subword dropout: now and then a piece is replaced by its two halves, so the model learns what it is made of.

This is BPE dropout (Provilkov et al., 2020), done on the ids so that the corpus is encoded only once.
"""

import numpy as np

from nmtx.system.arrays import Ragged
from nmtx.text.subwords import Subwords


class SubwordDropout:
    def __init__(self, subwords: Subwords, chance: float) -> None:
        self._chance = chance
        self._halves = np.full((len(subwords), 2), -1)
        ids = {piece: index for index, piece in enumerate(subwords.pieces) if piece[0] != "<"} if chance else {}
        for piece, index in ids.items():
            cuts = [(piece[:n], piece[n:]) for n in range(1, len(piece)) if piece[:n] in ids and piece[n:] in ids]
            if cuts:
                # Merged pieces are numbered in the order learned, so this is the cut that BPE could have joined first.
                best = min(cuts, key=lambda halves: max(ids[half] * (len(half) > 1) for half in halves))
                self._halves[index] = [ids[half] for half in best]

    def __call__(self, rows: Ragged, dice: np.random.Generator) -> Ragged:
        split = (dice.random(len(rows.values)) < self._chance) & (self._halves[rows.values, 0] >= 0)
        values, ends = np.repeat(rows.values, 1 + split), np.cumsum(1 + split)
        values[ends[split] - 2], values[ends[split] - 1] = self._halves[rows.values[split]].T
        return Ragged(values, np.append(0, ends)[rows.offsets])
