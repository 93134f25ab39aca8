"""The pieces that every vocabulary starts with: four controls, then the placeholders."""

from enum import Enum
from functools import cached_property

PAD, UNKNOWN, START, END = range(4)
FIRST_PLACEHOLDER = 4


class Kind(Enum):
    """What a placeholder stands for, and the characters that stand for it in masked text.

    These are Unicode noncharacters, which the standard sets aside for a program's own use.
    """

    NUMBER = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"
    NAME = "\ufdd6\ufdd7\ufdd8\ufdd9\ufdda\ufddb"  # Takes no article: a name, an address, a piece of code.
    TERM = "\ufddc\ufddd\ufdde\ufddf"  # An ordinary word, from a glossary.
    MARK = "\ufde0\ufde1\ufde2\ufde3"  # Stands between words: a tag or an emoji.

    @cached_property
    def ids(self) -> range:
        first = FIRST_PLACEHOLDER + PLACEHOLDERS.index(self.value)
        return range(first, first + len(self.value))


PLACEHOLDERS = "".join(kind.value for kind in Kind)
FIRST_ORDINARY = FIRST_PLACEHOLDER + len(PLACEHOLDERS)
