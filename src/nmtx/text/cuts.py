"""Sharing a translation out over the places that its source stood in, such as rows, cues or runs."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from nmtx.text.languages import HAN, KANA

_CJK = f"[{HAN}{KANA}]"
_WORD_START = re.compile(f"(?<=\\s)(?![\\s–—-])(?=.)|(?<={_CJK}|[，、。？！；：])(?={_CJK})", re.DOTALL)
_PAUSE = re.compile(r"[,;:.?!，、；：。？！]\s?$")
_COST_WITHOUT_A_PAUSE = 10  # Characters. A cut after punctuation may be this much further from its aim.


def word_starts(text: str) -> list[int]:
    """But the first. In Chinese and Japanese, each character counts as a word."""
    return [match.start() for match in _WORD_START.finditer(text)]


def cuts_in_proportion(text: str, places: Sequence[int], sizes: Sequence[int]) -> list[int]:
    """From `places`, a cut between each two of `sizes`. Where there are too few, the last parts are empty."""
    cuts, free, total = [], 0, max(1, sum(sizes))
    for number, size in enumerate(accumulate(sizes[:-1])):
        if free == len(places):
            cuts.append(len(text))
            continue
        aim, last = size * len(text) / total, max(free, len(places) - len(sizes) + 1 + number)
        near = min(max(bisect_left(places, aim), free), last)

        def distance(index: int, aim: float = aim) -> float:
            is_pause = _PAUSE.search(text, max(0, places[index] - 2), places[index])
            off = abs(places[index] - aim)
            return off + _COST_WITHOUT_A_PAUSE * (off > 0 and not is_pause)

        chosen = min(range(max(free, near - 3), min(last, near + 3) + 1), key=distance)
        cuts.append(places[chosen])
        free = chosen + 1
    return cuts


def cut_at(text: str, cuts: Sequence[int]) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
