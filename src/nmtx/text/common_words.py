"""Telling languages of one script apart. Scripts cannot tell German from English, but their commonest words can."""

import re
from collections import Counter
from collections.abc import Iterable

from nmtx.text.languages import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W\d_]+")
_COMMON_WORDS = 100


def words_of(lines: Iterable[str]) -> Counter[str]:
    return Counter(_WORD.findall(" ".join(lines).lower()))


def likeness(words: Counter[str], known: Counter[str]) -> float:
    """The share of the running words that are among the commonest of `known`."""
    return sum(words[word] for word, _ in known.most_common(_COMMON_WORDS)) / max(1, words.total())
