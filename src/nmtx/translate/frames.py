"""A line's frame: indentation, tabs between cells, list markers and trailing spaces. The model never sees it."""

import re
from collections.abc import Iterator

from nmtx.protect.numbers import cldr, numerals
from nmtx.protect.spans import Marked, Span
from nmtx.text.languages import LETTER, is_cjk
from nmtx.text.normalize import in_form

_SPACE = " \t\xa0\u3000"
_BETWEEN_CELLS = re.compile("(\t)")
_NUMERAL = "[一二三四五六七八九十]"
_MARKERS = [
    rf"(?:[-+*–—·>]|#{{1,6}}|>{{2,9}}|\[[ xX]\])(?=[{_SPACE}])|[•◦▪●■□◆①-⒛]",
    r"\[[0-9]{1,3}(?::[0-9]{2}){1,2}(?:[.:][0-9]{1,3})?\]",  # The time of a line of lyrics.
    r"\d{1,3}(?:\.\d{1,3}){0,5}[.)．）、](?![\d.])|\[[0-9]{1,3}\](?![(:])",
    rf"[(（](?:\d{{1,2}}|[A-Za-z]|[ivx]{{2,4}}|{_NUMERAL}{{1,3}})[)）]|{_NUMERAL}{{1,3}}、(?!{_NUMERAL})",
    r"[A-Za-z][)）]|[a-z]\.(?= )|[A-Za-z][.．](?= ?[^\0-\u2fff])|(?:[A-Z]|[IVX]{2,4})\.(?= [A-Z])",
]
_MOST_MARKERS = 8  # One inside another, as in "> - [ ] ".
_MARKER = re.compile(f"(?:{'|'.join(_MARKERS)})[{_SPACE}]*")


def has_frame(text: str) -> bool:
    return "\t" in text or text.strip(_SPACE) != text or _MARKER.match(text) is not None


def split_frame(line: Marked, source: str, target: str) -> Iterator[str | Marked]:
    """The frame's parts as strings, and between them the text of each cell."""
    cell: list[str | Span] = []
    for item in line:
        for part in [item] if isinstance(item, Span) else filter(None, _BETWEEN_CELLS.split(item)):
            if part == "\t":
                yield from _framed(cell, source, target)
                yield "\t"
                cell = []
            else:
                cell.append(part)
    yield from _framed(cell, source, target)


def _framed(cell: list[str | Span], source: str, target: str) -> Iterator[str | Marked]:
    before = after = ""
    if cell and isinstance(first := cell[0], str):
        place = len(first) - len(first.lstrip(_SPACE))
        before = first[:place]
        for _ in range(_MOST_MARKERS):
            if not (marker := _MARKER.match(first, place)) or _begins_a_date(marker, source):
                break
            has_words = len(cell) > 1 or LETTER.search(first, marker.end())
            before += _in_target(marker[0]) if has_words and is_cjk(source) and not is_cjk(target) else marker[0]
            place = marker.end()
        cell[0] = first[place:]
    if cell and isinstance(last := cell[-1], str):
        cell[-1] = rest = last.rstrip(_SPACE)
        after = last[len(rest) :]
    return filter(None, (before, tuple(filter(None, cell)), after))


def _begins_a_date(marker: re.Match[str], language: str) -> bool:
    """As 3. does in the German 3. Oktober."""
    if language == "en" or is_cjk(language) or not re.fullmatch(r"[0-9]{1,2}\. ", marker[0]):
        return False
    word, *_ = re.split(r"\W", marker.string[marker.end() : marker.end() + 20])
    return word in cldr.months(language)


def _in_target(marker: str) -> str:
    """2、 becomes 2. and （一） becomes (1), with the space that a spaced language puts after them."""
    if marker[0] == "[" or not re.search(r"[.)．）、]", marker):
        return marker
    marker = re.sub(f"{_NUMERAL}+", lambda match: _in_digits(match[0]), marker.replace("、", "."))
    return in_form("NFKC", marker.rstrip(_SPACE)) + (marker[len(marker.rstrip(_SPACE)) :] or " ")


def _in_digits(numeral: str) -> str:
    amount = numerals.parse(numeral, "zh")
    return str(amount.value) if amount else numeral
