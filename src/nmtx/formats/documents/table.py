"""CSV and TSV files: the cells in the source language, or those of the columns that the user names."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import StringIO

from nmtx.errors import NmtxError
from nmtx.formats import headers
from nmtx.formats.delimited import Delimited, Row
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Edit, Escape, Slot, Template, edited, split_at
from nmtx.protect.spans import Marked, as_string, respelt
from nmtx.text.language_codes import has_script_of
from nmtx.text.languages import UNDETERMINED

_LINE_BREAK = re.compile(r"([\r\n]+)")
_OPENS_A_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]")
_SIDES: tuple[headers.Role, ...] = ("source", "target")
_KEY = re.compile(r"[a-z][a-zA-Z0-9_.]*")


def extract(source: Source) -> Template:
    text = source.read()
    lines = StringIO(text.removeprefix("\ufeff"), newline="")
    file = Delimited(lines, source.name, "\t" if source.format == "tsv" else None)
    rows = list(file)
    first, columns = _chosen([row.cells for row in rows], source)
    filled = [into for column, into in (columns or {}).items() if into != column]
    spelt = partial(_spelt, source.script_for(rows[first - 1].cells[filled[0]].strip()) if filled else str)
    edits, place = list[Edit](), int(text.startswith("\ufeff"))
    for number, row in enumerate(rows):
        places = list(_places(row, file.delimiter)) if number >= first else []
        for column, cell in enumerate(row.cells if places else ()):
            into = column if columns is None else columns.get(column)
            if into is None or not _is_text(cell, source.languages[0]):
                continue
            missing = max(0, into + 1 - len(places))  # A row may leave out its last empty cells.
            was, (start, end) = ("", (places[-1][1],) * 2) if missing else (row.cells[into], places[into])
            if into == column or not was.strip():
                parts = [each if isinstance(each, str) else Slot(each, spelt) for each in split_at(_LINE_BREAK, [cell])]
                write = partial(_written, was=was, is_quoted=end - start > len(was), delimiter=file.delimiter)
                edits.append((place + start, place + end, Template([file.delimiter * missing, Template(parts, write)])))
        place += len(row.written)
    return edited(text, edits)


def _chosen(rows: Sequence[list[str]], source: Source) -> tuple[int, dict[int, int] | None]:
    """The first row to translate, and unless all are, the columns, each with the one that gets its translation.

    A header stays if a program may look for its names.
    """
    number = headers.find(rows[: headers.SAMPLE_ROWS], source.columns)
    header, first = ([], 0) if number is None else (rows[number], number + 1)
    if source.columns:
        width = max(map(len, rows), default=0)
        named = [headers.column_named(each, header or rows[0], width, source.name) for each in source.columns if rows]
        return first, {column: column for column in named}
    labels = list(map(headers.label, header))
    sources, targets = (
        [n for n, each in enumerate(labels) if each.language == code or each == headers.Label(role)]
        for code, role in zip(source.languages, _SIDES, strict=True)
    )
    if sources and targets:
        return first, {sources[0]: targets[0]}
    if len({each.language for each in labels} - {""}) > 1 and source.languages[0] != UNDETERMINED:
        if not sources:
            raise NmtxError(f"{source.name} has no column in {source.languages[0]}.", headers.choose_from(header))
        return first, {sources[0]: sources[0]}
    return int(len(rows) > 1 and len(rows[0]) > 1 and all(map(_KEY.fullmatch, rows[0]))), None


def _places(row: Row, delimiter: str) -> Iterator[tuple[int, int]]:
    """Of each cell in the row as it is written, with any quotes."""
    place = 0
    for cell in row.cells:
        while row.has_quoting and delimiter != "\t" and row.written.startswith(" ", place):
            place += 1
        is_quoted = row.has_quoting and row.written.startswith('"', place)
        end = place + len(cell) + is_quoted * (2 + cell.count('"'))
        yield place, end
        place = end + 1


def _is_text(cell: str, language: str) -> bool:
    return has_script_of(language, cell) and headers.has_words(cell) and not cell.startswith(("=", "sep="))


def _spelt(respell: Escape, text: Marked) -> str:
    return as_string(respelt(text, respell))


def _written(text: str, was: str, is_quoted: bool, delimiter: str) -> str:
    if (sign := _OPENS_A_FORMULA.match(text)) and not was.startswith(sign[0]):
        text = "'" + text  # A spreadsheet then shows it as text.
    gains_a_quote = text.startswith('"') > was.startswith('"') or (delimiter != "\t" and ('"' in text) > ('"' in was))
    return (
        '"' + text.replace('"', '""') + '"' if is_quoted or gains_a_quote or delimiter in text or "\n" in text else text
    )
