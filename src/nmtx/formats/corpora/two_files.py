"""Two text files, in which line N of one translates line N of the other."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.formats.lines import read_lines


def read(source: Path, target: Path, encoding: str) -> Iterator[tuple[str, str]]:
    lines, with_text, blanks = [0, 0], [0, 0], 0
    sides = zip_longest(read_lines(source, encoding), read_lines(target, encoding))
    for number, (left, right) in enumerate(sides, start=1):
        if left is not None:
            lines[0] = number
            with_text[0] = number if left.strip() else with_text[0]
        if right is not None:
            lines[1] = number
            with_text[1] = number if right.strip() else with_text[1]
        if number not in with_text:
            blanks += 1  # Held back, since blank lines at the end are no pairs.
        elif left is not None and right is not None:
            if blanks:
                yield from [("", "")] * blanks
                blanks = 0
            yield left, right
    for path, count in zip((source, target), with_text, strict=True):
        if count == 0:
            raise NmtxError(f"{path} is empty.", "give a file with one sentence a line.")
    if max(with_text) > min(lines):
        raise NmtxError(
            f"{source} has {lines[0]:,} lines, but {target} has {lines[1]:,}.",
            "line N of one file must translate line N of the other; find the missing or split line.",
        )
