"""The target pieces that a sentence can need, so that a step need not score the rest.

A sentence's list depends on that sentence alone, and so does its translation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmtx.system.arrays import Ints
from nmtx.text.tokens import PAD

_WIDTH_MULTIPLE = 16  # The int8 kernel's columns.


class Shortlist(NamedTuple):
    common: Ints  # For every sentence. Rising, and from the controls and placeholders, so that these keep their ids.
    partners: Ints  # [source pieces, n]: the other target pieces that each may bring, then padding. Or empty.

    @classmethod
    def of_only(cls, pieces: Sequence[int]) -> "Shortlist":
        """The same for all sentences."""
        return cls(np.array(pieces, np.int32), np.zeros((0, 0), np.int32))

    def rare_pieces(self, sources: Ints) -> Ints:
        """[B, S] -> [B, L]: each sentence's partners, once each, then padding."""
        pieces = np.sort(self.partners[sources].reshape(len(sources), -1))
        pieces[:, 1:][pieces[:, 1:] == pieces[:, :-1]] = PAD
        pieces = np.sort(pieces)[:, ::-1]  # Padding is 0, so it ends up last.
        longest = np.count_nonzero(pieces.any(axis=0)) or 1
        return pieces[:, : longest + -longest % _WIDTH_MULTIPLE].astype(np.int64)
