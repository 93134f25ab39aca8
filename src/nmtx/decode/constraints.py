"""What one sentence's translation must and must not contain."""

from collections.abc import Sequence

from nmtx import limits
from nmtx.decode.phrases import Phrases
from nmtx.text.tokens import END, FIRST_ORDINARY


class Constraints:
    __slots__ = ("forbidden", "is_lone_word", "longest", "phrases", "placeholders", "repeats")

    def __init__(
        self,
        source: Sequence[int],
        longest: int,
        may_repeat: bool = False,
        forbidden: frozenset[int] = frozenset(),
        phrases: Phrases | None = None,
    ) -> None:
        """`longest` limits the translation's tokens, without its end and its phrases."""
        self.placeholders = {token for token in source if END < token < FIRST_ORDINARY}
        longest = max(longest, len(self.placeholders)) + (phrases.length if phrases else 0)
        self.longest = min(longest, limits.POSITIONS - 1)
        # A model is unsure where to stop after one word, and pads it: "water water", "family's house".
        self.is_lone_word = len(source) == 1
        self.repeats = may_repeat or len(set(source)) < len(source)
        self.forbidden, self.phrases = forbidden, phrases
