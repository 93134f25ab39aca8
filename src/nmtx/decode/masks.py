"""A batch's constraints, as masks and bonuses on each step's scores.

They keep each placeholder and phrase once, and rule out an empty output, loops, and too long a translation.
"""

import math
from collections.abc import Sequence

from nmtx.decode.constraints import Constraints
from nmtx.decode.engine import Array, ArrayLibrary
from nmtx.decode.phrases import FORCING_PENALTY, Steering
from nmtx.text.tokens import END, FIRST_ORDINARY, FIRST_PLACEHOLDER

_LONGEST_LOOP = 12  # Tokens.
_PLACEHOLDERS = range(FIRST_PLACEHOLDER, FIRST_ORDINARY)
_NEVER = -math.inf


class Masks:
    """A rule that no sentence needs is skipped: for one sentence, an array call costs more than its work."""

    def __init__(self, arrays: ArrayLibrary, pieces: Array, constraints: Sequence[Constraints]) -> None:
        self._arrays, self._xp, self._pieces = arrays, arrays.xp, pieces
        self._constraints, array = constraints, arrays.array
        self._longest = array([each.longest for each in constraints])
        self._first_limit = min(each.longest - len(each.placeholders) for each in constraints)
        self._allowed_repeats = array([2 if each.repeats else 0 for each in constraints])
        self._is_lone_word = self._flags([each.is_lone_word for each in constraints])
        self._has_phrases = self._flags([each.phrases is not None for each in constraints])
        self._forbidden = [  # Each [B, V].
            array([[each.forbidden == tokens] for each in constraints]) & arrays.xp.isin(pieces, array(list(tokens)))
            for tokens in {each.forbidden for each in constraints if each.forbidden}
        ]
        self._missing = None  # [N, placeholders]
        if any(each.placeholders for each in constraints):
            self._missing = array([[token in each.placeholders for token in _PLACEHOLDERS] for each in constraints])
            self._placeholders = array(_PLACEHOLDERS)
            # No two alike, since how a tie is broken depends on the rest of the batch.
            self._penalties = array([FORCING_PENALTY + 1e-5 * place for place in range(len(_PLACEHOLDERS))])

    def apply(self, scores: Array, parents: Array, histories: Array, sentences: Array) -> None:
        """Changes `scores`, [N, V]. `histories` begin with the start token."""
        length = histories.shape[1] - 1
        steerings = {} if self._has_phrases is None else self._steerings(scores, histories, sentences)
        scores[:, :END] = _NEVER
        if self._missing is None:
            scores[:, FIRST_PLACEHOLDER:FIRST_ORDINARY] = _NEVER
        else:
            self._missing = self._missing[parents] & (histories[:, -1:] != self._placeholders)
            self._keep_placeholders(scores, self._missing)
        if length:
            self._stop_loops(scores, histories, sentences)
        else:
            scores[:, END] = _NEVER
        if length >= self._first_limit:
            needed = length if self._missing is None else length + self._missing.sum(1)
            scores[self._longest[sentences] <= needed, FIRST_ORDINARY:] = _NEVER
        for is_forbidden in self._forbidden:
            scores[is_forbidden[sentences]] = _NEVER
        if steerings:
            self._steer(scores, steerings)

    def _keep_placeholders(self, scores: Array, missing: Array) -> None:
        own, xp = scores[:, FIRST_PLACEHOLDER:FIRST_ORDINARY], self._xp
        own[:] = xp.where(missing, xp.maximum(own, scores[:, END, None] - self._penalties), _NEVER)
        scores[:, END] = xp.where(missing.any(1), _NEVER, scores[:, END])

    def _stop_loops(self, scores: Array, histories: Array, sentences: Array) -> None:
        """One token may not come three times, nor a phrase more than twice. More, if the source repeats itself."""
        xp, last = self._xp, histories.shape[1] - 1
        if self._is_lone_word is not None:
            (rows,) = xp.where(self._is_lone_word[sentences])
            scores[rows, histories[rows, last]] = _NEVER
        first = max(0, last - _LONGEST_LOOP)
        rows, places = xp.where(histories[:, first:last] == histories[:, last:])
        if not len(rows):
            return
        # The last token came a period ago. It is a loop if enough of the tokens before it did too.
        places, back = places + first, self._arrays.arange(_LONGEST_LOOP + 3)
        periods = last - places
        needed = periods + (periods > 1) + self._allowed_repeats[sentences[rows]]
        recent, earlier = (histories[rows[:, None], (end - back).clip(0)] for end in (last, places[:, None]))
        is_loop = ((recent == earlier) | (back >= needed[:, None])).all(1)
        rows = rows[is_loop]
        scores[rows, histories[rows, places[is_loop] + 1]] = _NEVER

    def _steerings(self, scores: Array, histories: Array, sentences: Array) -> dict[int, Steering]:
        """By row, from the model's own scores."""
        (rows,) = self._xp.where(self._has_phrases[sentences])
        constraints = [self._constraints[sentence] for sentence in sentences[rows].tolist()]
        asked = sorted({END}.union(*(each.phrases.tokens for each in constraints if each.phrases)))
        scores, histories, steerings = scores[rows], self._pieces[0][histories[rows, 1:]], {}
        tables = (
            each.tolist() for each in (rows, histories, scores[:, self._columns(asked)], self._xp.amax(scores, 1))
        )
        for each, row, history, known, best in zip(constraints, *tables, strict=True):
            known, room = dict(zip(asked, known, strict=True)), each.longest - len(history)
            if each.phrases and (steering := each.phrases.steer(tuple(history), known, best, room)):
                steerings[row] = steering
        return steerings

    def _steer(self, scores: Array, steerings: dict[int, Steering]) -> None:
        array = self._arrays.array
        scores[array(list(steerings)), END] = _NEVER
        if closed := [row for row, steering in steerings.items() if not steering.allows_others]:
            scores[array(closed)] = _NEVER
        raised = [(row, *each) for row, steering in steerings.items() for each in steering.scores.items()]
        rows, tokens, values = zip(*raised, strict=True)
        scores[array(rows), self._columns(tokens)] = array(values)

    def _flags(self, flags: list[bool]) -> Array:
        return self._arrays.array(flags) if any(flags) else None

    def _columns(self, tokens: Sequence[int]) -> Array:
        """Only published models get phrases, and they score the same pieces, in rising order, for all sentences."""
        return self._xp.searchsorted(self._pieces[0], self._arrays.array(tokens))
