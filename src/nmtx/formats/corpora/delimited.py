"""TSV and CSV files of pairs."""

from collections.abc import Iterator

from nmtx.formats.corpora.request import Request, Table
from nmtx.formats.delimited import Delimited
from nmtx.formats.lines import read_lines


def tables(request: Request) -> Iterator[Table]:
    lines = (line + "\n" for line in read_lines(request.path, request.encoding))
    file = Delimited(
        lines, request.name, "\t" if request.format == "tsv" else None, has_quoting=request.purpose == "glossary"
    )
    rows = ((row.line, row.cells) for row in file if row.line > 1 or not row.written.startswith("sep="))
    yield Table(rows, may_have_odd_rows=True)
