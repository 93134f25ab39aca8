"""Lexically constrained decoding: the output must contain given phrases."""

from collections.abc import Sequence

from nmtx import limits
from nmtx.decode.constraints import FORCING_PENALTY, Constraints, History
from nmtx.text import words
from nmtx.text.subwords import Subwords
from nmtx.text.tokens import END, UNKNOWN

# Added to the log-probability of a missing phrase's next token, so that it wins where the model finds it fairly likely.
# The bonus grows with the share already written, since a first piece such as "the" may begin something else.
_BONUS_TO_BEGIN, _BONUS_WHEN_WHOLE = 2.0, 10.0


class PhraseConstraints(Constraints):
    """The end is forbidden until each phrase has been written. Whether it has is read from the text."""

    __slots__ = ("_forced", "_forcing_from", "_missing_after", "_phrases", "_spellings", "_subwords")

    def __init__(self, source: Sequence[int], longest: int, phrases: Sequence[str], subwords: Subwords) -> None:
        super().__init__(source, longest, may_repeat=True)
        self._spellings = dict(zip(phrases, map(tuple, subwords.encode(phrases)), strict=True))
        self._phrases = [phrase for phrase in phrases if UNKNOWN not in self._spellings[phrase]]
        self._subwords = subwords
        self._forcing_from = self.longest  # From this length on, only missing phrases may be written.
        self.longest = min(self.longest + sum(len(self._spellings[each]) for each in phrases), limits.POSITIONS - 1)
        self.relaxed_until = 0
        self._missing_after: dict[History, list[History]] = {}
        self._forced: dict[History, History] = {}  # The rest of a phrase that began in place of the end.

    def needed_tokens(self) -> set[int]:
        return {END, *(token for phrase in self._phrases for token in self._spellings[phrase])}

    def allows(self, history: History, token: int) -> bool:
        """While a phrase is missing, every choice goes through `filter`."""
        return not self._missing_phrases(history) and super().allows(history, token)

    def filter(self, history: History, scores: dict[int, float]) -> dict[int, float]:
        missing, best = self._missing_phrases(history), max(scores.values())
        if not missing:
            return super().filter(history, scores)
        if rest := self._forced.get(history):
            self._forced[*history, rest[0]] = rest[1:]
            return {rest[0]: max(scores[rest[0]], best - FORCING_PENALTY)}
        forcing = len(history) >= self._forcing_from
        ordinary = super().allows
        allmissing = {t: score for t, score in scores.items() if t != END and not forcing and ordinary(history, t)}
        for spelling in missing:
            done = next(n for n in reversed(range(len(spelling))) if history[len(history) - n :] == spelling[:n])
            token = spelling[done]
            written, whole = map(len, self._subwords.decode([list(spelling[:done]), list(spelling)]))
            bonus = _BONUS_TO_BEGIN + (_BONUS_WHEN_WHOLE - _BONUS_TO_BEGIN) * written / max(whole, 1)
            # Never far above the best, or a hypothesis would gain by beginning a phrase again and again.
            score = min(scores[token] + bonus, best * 0.999)
            if forcing or scores[END] - FORCING_PENALTY > score:
                score = max(score, scores[END] - FORCING_PENALTY)
                self._forced[*history, token] = spelling[done + 1 :]
            allmissing[token] = max(score, allmissing.get(token, score))
        return allmissing

    def _missing_phrases(self, history: History) -> list[History]:
        if len(history) >= self.longest:
            return []  # Search must end. Joining adds what is still missing.
        if history not in self._missing_after:
            (text,) = self._subwords.decode([list(history)])
            self._missing_after[history] = [self._spellings[phrase] for phrase in words.missing(self._phrases, text)]
        return self._missing_after[history]
