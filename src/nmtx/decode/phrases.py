"""Lexically constrained decoding: the output must contain given phrases.

Whether a phrase has been written is read from the text, since a model may cut it into other pieces than we would.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nmtx.text import words
from nmtx.text.subwords import Subwords
from nmtx.text.tokens import END, UNKNOWN

# When the model would end before it has written every phrase or placeholder, the missing ones get the end token's
# log-probability, less this. Otherwise a model that has forgotten one would ramble rather than place it.
FORCING_PENALTY = 1.0
# Added to the log-probability of a missing phrase's next token, so that it wins where the model finds it fairly likely.
# The bonus grows with the share already written, since a first piece such as "the" may begin something else.
_BONUS_TO_BEGIN, _BONUS_WHEN_WHOLE = 2.0, 10.0

History = tuple[int, ...]


class Steering(NamedTuple):
    scores: dict[int, float]  # For the next tokens of the missing phrases.
    allows_others: bool


class Phrases:
    """For one sentence."""

    def __init__(self, phrases: Sequence[str], subwords: Subwords) -> None:
        self._spellings = dict(zip(phrases, map(tuple, subwords.encode(phrases)), strict=True))
        self._phrases = [phrase for phrase in phrases if UNKNOWN not in self._spellings[phrase]]
        self._subwords = subwords
        self._forced: dict[History, History] = {}  # The rest of a phrase that began in place of the end.
        self.length = sum(len(self._spellings[phrase]) for phrase in phrases)
        self.tokens = {token for phrase in self._phrases for token in self._spellings[phrase]}

    def were_forced(self, tokens: Sequence[int]) -> bool:
        """Whether the model would have ended this translation without one of them."""
        return any(tuple(tokens[: length + 1]) in self._forced for length in range(len(tokens)))

    def steer(self, history: History, scores: Mapping[int, float], best: float, room: int) -> Steering | None:
        """None once the hypothesis may end. `scores` has those of `tokens` and of the end; `room` is in tokens."""
        if room <= 0:
            return None  # Search must end. Joining adds what is still missing.
        if not (missing := words.missing(self._phrases, self._subwords.decode([list(history)])[0])):
            return None
        if rest := self._forced.get(history):
            self._forced[*history, rest[0]] = rest[1:]
            return Steering({rest[0]: max(scores[rest[0]], best - FORCING_PENALTY)}, allows_others=False)
        forcing, raised = room <= self.length, dict[int, float]()
        for spelling in map(self._spellings.__getitem__, missing):
            done = next(n for n in reversed(range(len(spelling))) if history[len(history) - n :] == spelling[:n])
            token = spelling[done]
            written, whole = map(len, self._subwords.decode([list(spelling[:done]), list(spelling)]))
            bonus = _BONUS_TO_BEGIN + (_BONUS_WHEN_WHOLE - _BONUS_TO_BEGIN) * written / max(whole, 1)
            # Never far above the best, or a hypothesis would gain by beginning a phrase again and again.
            score = min(scores[token] + bonus, best * 0.999)
            if forcing or scores[END] - FORCING_PENALTY > score:
                score = max(score, scores[END] - FORCING_PENALTY)
                self._forced[*history, token] = spelling[done + 1 :]
            raised[token] = max(score, raised.get(token, score))
        return Steering(raised, allows_others=not forcing)
