"""Constrained search: rules that make a published model write given phrases."""

from collections.abc import Sequence

from nmtx import limits
from nmtx.decode.rules import PRICE_OF_DEBT, History, Rules
from nmtx.text import stand_ins
from nmtx.text.subwords import Subwords
from nmtx.text.tokens import END, UNKNOWN

# In log-probability. A phrase is taken up wherever the model half wants it. The bonus grows with the share
# already written, since a first piece such as "the" may have been meant for something else.
_BONUS_TO_BEGIN, _BONUS_WHEN_WHOLE = 2.0, 10.0


class PhraseRules(Rules):
    """The end is forbidden until each phrase has been written. Whether it has is read from the text."""

    __slots__ = ("_debts", "_forced", "_overtime", "_phrases", "_spellings", "_subwords")

    def __init__(self, source: Sequence[int], longest: int, phrases: Sequence[str], subwords: Subwords) -> None:
        super().__init__(source, longest, may_repeat=True)
        self._spellings = dict(zip(phrases, map(tuple, subwords.encode(phrases)), strict=True))
        self._phrases = [phrase for phrase in phrases if UNKNOWN not in self._spellings[phrase]]
        self._subwords = subwords
        self._overtime = self.longest  # From this length on, only what is owed may be written.
        self.longest = min(self.longest + sum(len(self._spellings[each]) for each in phrases), limits.POSITIONS - 1)
        self.relaxed_until = 0
        self._debts: dict[History, list[History]] = {}
        self._forced: dict[History, History] = {}  # The rest of a phrase that began in place of the end.

    def asked(self) -> set[int]:
        return {END, *(token for phrase in self._phrases for token in self._spellings[phrase])}

    def allows(self, history: History, token: int) -> bool:
        """While anything is owed, every choice goes through `filter`."""
        return not self._owed(history) and super().allows(history, token)

    def filter(self, history: History, scores: dict[int, float]) -> dict[int, float]:
        owed, best = self._owed(history), max(scores.values())
        if not owed:
            return super().filter(history, scores)
        if rest := self._forced.get(history):
            self._forced[*history, rest[0]] = rest[1:]
            return {rest[0]: max(scores[rest[0]], best - PRICE_OF_DEBT)}
        overtime = len(history) >= self._overtime
        ordinary = super().allows
        allowed = {t: score for t, score in scores.items() if t != END and not overtime and ordinary(history, t)}
        for spelling in owed:
            done = next(n for n in reversed(range(len(spelling))) if history[len(history) - n :] == spelling[:n])
            token = spelling[done]
            written, whole = map(len, self._subwords.decode([list(spelling[:done]), list(spelling)]))
            bonus = _BONUS_TO_BEGIN + (_BONUS_WHEN_WHOLE - _BONUS_TO_BEGIN) * written / max(whole, 1)
            # Never far above the best, or a hypothesis would gain by beginning a phrase again and again.
            score = min(scores[token] + bonus, best * 0.999)
            if overtime or scores[END] - PRICE_OF_DEBT > score:
                score = max(score, scores[END] - PRICE_OF_DEBT)
                self._forced[*history, token] = spelling[done + 1 :]
            allowed[token] = max(score, allowed.get(token, score))
        return allowed

    def _owed(self, history: History) -> list[History]:
        if len(history) >= self.longest:
            return []  # Search must end. Joining adds what is still missing.
        if history not in self._debts:
            (text,) = self._subwords.decode([list(history)])
            self._debts[history] = [self._spellings[phrase] for phrase in stand_ins.owed(self._phrases, text)]
        return self._debts[history]
