"""Finding given texts in a line as whole words or numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from nmtx.text.languages import SPACED_CHARACTER

SPACED_LETTER = re.compile(SPACED_CHARACTER)
_INSIDE_A_NUMBER = re.compile(r"(?<=[0-9])[.,:]?[0-9]|(?<=[0-9][.,:])[0-9]")

Match = tuple[int, int]  # Start and end.


def is_whole(text: str, start: int, end: int, plural: bool = False) -> bool:
    """Whether the stretch is not part of a longer word or number. A number may have an ending, as in 22nd and 5kg."""
    if not _is_edge(text, start) or _INSIDE_A_NUMBER.match(text, end):
        return False
    is_number = text[end - 1].isdigit() and not text[start].isalpha()
    is_plural = plural and end - start > 1 and text.startswith("s", end) and _is_edge(text, end + 1)
    return is_number or is_plural or _is_edge(text, end)


def longest_first(matches: Iterable[Match]) -> list[Match]:
    """In the order of the text. Where two overlap, the longer stays."""
    taken: set[int] = set()
    kept = []
    for start, end in sorted(matches, key=lambda match: (match[0] - match[1], match[0])):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            kept.append((start, end))
    return sorted(kept)


def find_whole(wanted: Iterable[str], text: str, plural: bool = False) -> list[Match]:
    matches = (match for each in set(wanted) for match in _occurrences(each, text))
    return longest_first(match for match in matches if is_whole(text, *match, plural))


def missing(wanted: Sequence[str], text: str) -> list[str]:
    """Those that the text lacks, as often as it lacks them. An English plural counts."""
    found = Counter(text[start:end] for start, end in find_whole(wanted, text, plural=True))
    return list((Counter(wanted) - found).elements())


def _occurrences(wanted: str, text: str) -> Iterator[Match]:
    start = -1
    while (start := text.find(wanted, start + 1)) >= 0:
        yield start, start + len(wanted)


def _is_edge(text: str, place: int) -> bool:
    inside_a_word = place and SPACED_LETTER.match(text, place - 1) and SPACED_LETTER.match(text, place)
    return not inside_a_word and not _INSIDE_A_NUMBER.match(text, place)
