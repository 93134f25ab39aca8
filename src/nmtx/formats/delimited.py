"""The rows of a CSV or TSV file."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from nmtx import limits
from nmtx.errors import NmtxError

_SAMPLE_LINES = 1_000
_DELIMITER_LINE = re.compile(r"sep=(.)\s*")  # Excel reads this.


class Row(NamedTuple):
    line: int
    cells: list[str]
    written: str  # With its line end.
    has_quoting: bool  # Whether a quote that opens a cell is syntax, and not text.


class Delimited:
    """`lines` keep their ends. Without a `delimiter`, it is the one that gives the most regular rows.

    In CSV, quotes are always syntax. Many TSV corpora have no quoting, and many of their sentences open with a quote.
    So there it counts only in a file, or failing that a row, that a spreadsheet must have written.
    """

    def __init__(self, lines: Iterable[str], name: str, delimiter: str | None, has_quoting: bool = False) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
        remaining = iter(lines)
        sample = list(islice(remaining, _SAMPLE_LINES))
        named = _DELIMITER_LINE.fullmatch(sample[0]) if sample else None
        self.delimiter = named[1] if named else delimiter or max(",;\t|", key=lambda each: _regularity(sample, each))
        self._name, self._lines, self._is_tsv = name, chain(sample, remaining), self.delimiter == "\t"
        self._has_quoting = has_quoting or not self._is_tsv or _is_from_a_spreadsheet(sample)
        self._width = Counter(line.count("\t") + 1 for line in sample or [""]).most_common(1)[0][0]

    def __iter__(self) -> Iterator[Row]:
        put_back, number = deque[str](), 1

        def take() -> str | None:
            return put_back.popleft() if put_back else next(self._lines, None)

        for line in iter(take, None):
            taken = [line]
            cells = self._unquoted(taken, iter(take, None), number) if '"' in line else None
            if cells is None:
                put_back.extendleft(reversed(taken[1:]))
                yield Row(number, line.rstrip("\r\n").split(self.delimiter), line, has_quoting=False)
            else:
                yield Row(number, cells, "".join(taken), has_quoting=True)
            number += 1 if cells is None else len(taken)

    def _unquoted(self, taken: list[str], lines: Iterator[str], number: int) -> list[str] | None:
        """The cells of the row that `taken` begins, or None if its quotes are text. Further lines join `taken`."""

        def row_lines() -> Iterator[str]:
            yield taken[0]
            for line in lines:
                taken.append(line)
                yield line

        try:
            reader = csv.reader(row_lines(), delimiter=self.delimiter, strict=True, skipinitialspace=not self._is_tsv)
            cells = next(reader)
        except csv.Error:
            if self._is_tsv:
                return None
            raise NmtxError(
                f"{self._name}, line {number}: a cell opens with a quote, and does not end with one "
                f"within {limits.LINE_CHARACTERS:,} characters.",
                'put the whole cell in quotes, and write each quote inside it twice: "a ""b"" c".',
            ) from None
        if self._is_tsv and len(taken) > 1 and all(line.count("\t") + 1 == self._width > 1 for line in taken):
            return None  # Each line is a row in itself, as when a speech runs over several.
        if self._has_quoting:
            return cells
        is_whole = len(cells) == self._width and not any("\t" in cell for cell in cells)
        return cells if is_whole and (len(taken) > 1 or '""' in taken[0]) else None


def _regularity(sample: Sequence[str], delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest number of cells above one, less any that cut a sentence at its comma."""
    rows = []
    with suppress(csv.Error):  # With the wrong delimiter, quotes soon stand where they cannot.
        for row in csv.reader(sample, delimiter=delimiter, strict=True):
            rows.append(row)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    count = max(widths.values(), default=0)
    is_usual = delimiter == "," or count > len(rows) / 2
    return count * is_usual, -sum(cell.startswith(" ") for row in rows for cell in row)


def _is_from_a_spreadsheet(sample: Sequence[str]) -> bool:
    """There, no bare cell has a quote, and either all text is quoted or just the cells that need it."""
    cells = re.findall(r'(?<![^\t\n])(?:"(?:[^"]|"")*+"(?![^\t\r\n])|[^\t\r\n]+)', "".join(sample))
    quoted = [cell[1:-1] for cell in cells if len(cell) > 1 and cell[0] == cell[-1] == '"']
    bare = [cell for cell in cells if not (len(cell) > 1 and cell[0] == cell[-1] == '"')]
    # The sample may end inside a cell.
    if not quoted or sum('"' in cell for cell in bare) > (len(sample) == _SAMPLE_LINES):
        return False
    quotes_all_text = sum(any(map(str.isalpha, cell)) for cell in bare) < len(quoted) / 2
    return quotes_all_text or all(re.search('[",;\n\t]', cell) for cell in quoted)
