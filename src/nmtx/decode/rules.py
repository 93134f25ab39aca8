"""What a hypothesis may do next: each placeholder once, no empty output, no loops, and an end in time.

Shapes are those of `search`, with P placeholders and L loop lengths.
"""

from typing import TYPE_CHECKING

import numpy as np

from nmtx import limits
from nmtx.arrays import Floats, Ints
from nmtx.text.tokens import END, FIRST_ORDINARY, FIRST_PLACEHOLDER

if TYPE_CHECKING:
    from nmtx.decode.search import Decoding

_PLACEHOLDERS = np.arange(FIRST_PLACEHOLDER, FIRST_ORDINARY)
# A block of 1 to 12 tokens may come round again for this many tokens, and no more.
_PERIODS = np.arange(1, 13)
_ALLOWED_RUN = np.array([3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15])


class Rules:
    """The rules for one batch, with the state that they need for each live hypothesis."""

    def __init__(self, sources: Ints, longest: Ints) -> None:
        """`longest` [B] limits each translation's tokens, without its end."""
        self._longest = np.minimum(longest, limits.POSITIONS - 1)
        self._shortest_limit = int(self._longest.min())
        self.steps = int(self._longest.max()) + 1
        self._owed = None  # [N, P]: placeholders in the source that are not yet in the hypothesis.
        if ((sources >= FIRST_PLACEHOLDER) & (sources < FIRST_ORDINARY)).any():
            self._owed = (sources[:, :, None] == _PLACEHOLDERS).any(axis=1)
        self._runs = np.zeros((len(sources), len(_PERIODS)), np.int16)  # [N, L]

    def candidates(self, decoding: "Decoding", sentences: Ints, history: Ints, count: int) -> tuple[Floats, Ints]:
        """Log-probabilities and ids, each [N, C], of allowed next tokens. Unused places score -inf."""
        length = history.shape[1]
        if self._owed is None and length < self._shortest_limit:
            return decoding.best(count, self._banned(history))
        owed = np.zeros((len(history), len(_PLACEHOLDERS)), bool) if self._owed is None else self._owed
        debts = owed.sum(axis=1)
        # Near its limit a hypothesis must place what it owes, and then end.
        closing = length + debts >= self._longest[sentences]
        asked = np.broadcast_to(np.append(_PLACEHOLDERS, END), (len(history), len(_PLACEHOLDERS) + 1))
        allowed = np.column_stack([owed, closing & (debts == 0)])
        asked_scores = np.where(allowed, decoding.scores(asked), -np.inf)
        # The wish to end passes to the placeholders, or the model would ramble to avoid placing them.
        in_debt = debts.nonzero()[0]
        wish = decoding.scores(asked[:, -1:])[in_debt]
        asked_scores[in_debt] = np.where(allowed[in_debt], np.maximum(asked_scores[in_debt], wish - 1), -np.inf)
        scores, tokens = decoding.best(count, self._banned(history, in_debt))
        scores[closing] = -np.inf
        return np.hstack([scores, asked_scores]), np.hstack([tokens, asked])

    def advance(self, parents: Ints, history: Ints) -> None:
        """Follow the hypotheses, of which `history` [N, T] now holds the newest token too."""
        newest = history[:, -1:]
        if self._owed is not None:
            self._owed = self._owed[parents] & (newest != _PLACEHOLDERS)
        earlier = history[:, -2 : -2 - len(_PERIODS) : -1]  # 1, 2, 3... tokens back.
        self._runs = self._runs[parents]
        runs = self._runs[:, : earlier.shape[1]]
        runs += 1
        runs *= earlier == newest

    def _banned(self, history: Ints, may_not_end: Ints | None = None) -> tuple[Ints, Ints] | None:
        if history.shape[1] == 0:
            return np.arange(len(history)), np.full(len(history), END)
        rows, periods = (self._runs >= _ALLOWED_RUN).nonzero()
        if may_not_end is None and not len(rows):
            return None
        tokens = history[rows, -_PERIODS[periods]]
        if may_not_end is None:
            return rows, tokens
        return np.append(rows, may_not_end), np.append(tokens, np.full(len(may_not_end), END))
