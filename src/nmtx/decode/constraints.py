"""Constrained decoding: each placeholder once, no empty output, no loops, and a limit on length."""

from collections.abc import Sequence

from nmtx import limits
from nmtx.text.tokens import END, FIRST_ORDINARY

LONGEST_LOOP = 12  # Tokens.
MOST_FORBIDDEN = FIRST_ORDINARY + LONGEST_LOOP
# When the model would end before it has written every placeholder, the missing ones get the end token's
# log-probability, less this. Otherwise a model that has forgotten one would ramble rather than place it.
FORCING_PENALTY = 1.0

History = tuple[int, ...]


class Constraints:
    """For one sentence."""

    __slots__ = ("forbidden", "is_lone_word", "longest", "placeholders", "relaxed_until", "repeats")

    def __init__(
        self, source: Sequence[int], longest: int, may_repeat: bool = False, forbidden: frozenset[int] = frozenset()
    ) -> None:
        """`longest` limits the translation's tokens, without its end."""
        self.placeholders = {token for token in source if END < token < FIRST_ORDINARY}
        self.longest = min(max(longest, len(self.placeholders)), limits.POSITIONS - 1)
        # A model is unsure where to stop after one word, and pads it: "water water", "family's house".
        self.is_lone_word = len(source) == 1
        self.repeats = may_repeat or len(set(source)) < len(source)
        # Before this length, any ordinary token that does not repeat a recent one is allowed.
        self.relaxed_until = 0 if forbidden else self.longest - len(self.placeholders)
        self.forbidden = forbidden

    def needed_tokens(self) -> set[int]:
        """The tokens whose scores `filter` needs, however unlikely they are."""
        return {END, *self.placeholders}

    def missing(self, history: History) -> list[int]:
        return sorted(self.placeholders.difference(history))

    def allows(self, history: History, token: int) -> bool:
        if token == END:
            return bool(history) and self.placeholders.issubset(history)
        if token < FIRST_ORDINARY:
            return token in self.placeholders and token not in history
        if token in self.forbidden or (self.is_lone_word and history[-1:] == (token,)):
            return False
        return len(history) + len(self.missing(history)) < self.longest and not _loops((*history, token), self.repeats)

    def filter(self, history: History, scores: dict[int, float]) -> dict[int, float]:
        """The allowed tokens among `scores`, which holds those of `needed_tokens`. There is always one."""
        for token in self.missing(history):
            scores[token] = max(scores[token], scores[END] - FORCING_PENALTY)
        allowed = {token: score for token, score in scores.items() if self.allows(history, token)}
        return allowed or {token: score for token, score in scores.items() if token in self.forbidden}


def _loops(tokens: History, source_repeats: bool) -> bool:
    """Whether the end repeats itself: one token three times, or a phrase over twice. More, if the source does."""
    for period in range(1, LONGEST_LOOP + 1):
        run = period + (period > 1) + (3 if source_repeats else 1)
        if len(tokens) < run + period:
            return False
        if tokens[-run:] == tokens[-run - period : -period]:
            return True
    return False
