"""A glossary file: a term and its translation on each line, with a tab between them."""

from collections.abc import Iterator
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.formats.lines import read_lines
from nmtx.protect.glossary import FIX, Entry


def read_glossary(path: Path, encoding: str = "utf-8") -> Iterator[Entry]:
    """The file may have further columns, such as notes."""
    columns = 0
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        fields, place = line.split("\t"), f"{path}, line {number}"
        columns = columns or max(2, len(fields))
        # A tab inside a term would otherwise cut its translation short.
        if len(fields) < 2 or any(field.strip() for field in fields[columns:]):
            raise NmtxError(f"{place}: found {len(fields) - 1} tabs, not {columns - 1}.", FIX)
        yield Entry(_unquote(fields[0].strip()), _unquote(fields[1].strip()), place)


def _unquote(field: str) -> str:
    """Spreadsheets put quotes around some cells, or all."""
    if len(field) > 1 and field[0] == field[-1] == '"':
        return field[1:-1].replace('""', '"').strip()
    return field
