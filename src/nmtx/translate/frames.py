"""A line's frame: the white space that lays it out, which is kept as typed around the translated text."""

import re
from collections.abc import Iterator

from nmtx.protect.spans import Marked, Span

_SPACE = " \t\xa0\u3000"
_BETWEEN_CELLS = re.compile("(\t)")


def split_frame(line: Marked) -> Iterator[str | Marked]:
    """The frame's parts as strings, and between them the text of each cell."""
    cell: list[str | Span] = []
    for item in line:
        if isinstance(item, Span):
            cell.append(item)
            continue
        for part in filter(None, _BETWEEN_CELLS.split(item)):
            if part == "\t":
                yield from _framed(cell)
                yield part
                cell = []
            else:
                cell.append(part)
    yield from _framed(cell)


def _framed(cell: list[str | Span]) -> Iterator[str | Marked]:
    before = after = ""
    if cell and isinstance(first := cell[0], str):
        cell[0] = rest = first.lstrip(_SPACE)
        before = first[: len(first) - len(rest)]
    if cell and isinstance(last := cell[-1], str):
        cell[-1] = rest = last.rstrip(_SPACE)
        after = last[len(rest) :]
    return filter(None, (before, tuple(filter(None, cell)), after))
