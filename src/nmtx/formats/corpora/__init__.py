"""Files of sentence pairs: corpora, translation memories and glossaries.

A format is one module here and one row in `FORMATS`. Its `tables(request)` yields rows of cells, and `columns.py`
chooses the two that are the pair.
"""

from array import array
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path

from nmtx.errors import NmtxError, UsageError
from nmtx.formats import documents
from nmtx.formats.corpora import two_files
from nmtx.formats.corpora.request import Pair, Request
from nmtx.formats.lines import read_lines
from nmtx.formats.text_files import check_readable, name_of, suffix_of
from nmtx.formats.unsupported import AS_LINES, refuse_unsupported

__all__ = ["FORMATS", "Pair", "PairFile", "Request", "format_of", "has_columns", "is_table", "refuse_all_but_lines"]

_OPENING_LINES = 100
# By the name that `--format` takes: its module and its suffixes.
FORMATS = {
    "tsv": ("delimited", (".tsv",)),
    "csv": ("delimited", (".csv",)),
    "xlsx": ("spreadsheet", (".xlsx", ".xlsm", ".ods")),
    "tmx": ("tmx", (".tmx",)),
    "xliff": ("xliff", documents.FORMATS["xliff"][1]),
    "po": ("gettext", (".po",)),
    "jsonl": ("json_lines", (".jsonl", ".ndjson", ".json")),
    "parquet": ("parquet", (".parquet",)),
}


def format_of(path: Path) -> str | None:
    return next((name for name, (_, suffixes) in FORMATS.items() if suffix_of(path) in suffixes), None)


class PairFile:
    """The pairs of one table, or of two files of lines. Its attributes fill as it is read."""

    def __init__(self, request: Request, target: Path | None = None) -> None:
        self._request, self._target = request, target
        self.lines = array("I")  # Of each pair of a table.
        self.odd_rows: list[int] = []  # Pairs, counted from 0, whose row has more cells than most.
        self.languages = ("", "")  # As a header names them.
        self.notes: list[str] = []  # For the user: what was taken.

    def __iter__(self) -> Iterator[Pair]:
        request = self._request
        if request.format not in (None, "text", *FORMATS):
            raise UsageError(
                f"{request.format!r} is not a format of pairs.", f"choose from text, {', '.join(FORMATS)}."
            )
        if self._target:
            if request.columns or request.format not in (None, "text"):
                raise UsageError("`--columns` and `--format` are for one file that holds both languages.", "give one.")
            for path in (request.path, self._target) if not request.format else ():
                refuse_all_but_lines(path)
            return two_files.read(request.path, self._target, request.encoding)
        check_readable(request.path)
        if not (name := request.format or format_of(request.path)):
            refuse_all_but_lines(request.path, f"give a table of pairs: {', '.join(FORMATS)}.")
        return self._pairs(request._replace(format=name if name in FORMATS else "tsv"))

    def _pairs(self, request: Request) -> Iterator[Pair]:
        from nmtx.formats.corpora.columns import Columns

        refusal = None
        for table in import_module(f"{__name__}.{FORMATS[request.format or ''][0]}").tables(request):
            try:
                columns = Columns(table, request, is_further=bool(self.lines))
            except NmtxError as error:
                if not table.part:
                    raise
                refusal = refusal or error
                self.notes.append(f"passed over {error.problem.removeprefix(request.name).strip(', .')}")
                continue
            request, self.languages = request._replace(languages=columns.found), columns.named
            yield from columns.pairs(self.lines, self.odd_rows)
            self.notes += columns.notes()
        if not self.lines and (refusal or request.purpose != "glossary"):
            raise refusal or NmtxError(f"{name_of(request.path)} is empty.", "give a file with one pair a row.")


def is_table(path: Path, named_format: str | None, encoding: str) -> bool:
    """Or else it is text in one language. A pipe cannot be looked at twice, and counts as text."""
    if (name := named_format or format_of(path)) not in (None, "tsv"):
        return name != "text"
    refuse_all_but_lines(path)
    return path.is_file() and has_columns(list(islice(read_lines(path, encoding), _OPENING_LINES)))


def has_columns(lines: Sequence[str]) -> bool:
    return sum("\t" in line.strip() for line in lines) > len(lines) / 2


def refuse_all_but_lines(path: Path, fix: str | None = None) -> None:
    """Anything else would be learned with its markup."""
    if (name := format_of(path) or documents.format_of(path)) and name not in documents.TABLES:
        advice = "give it alone, as it holds both languages; " if format_of(path) else "take its sentences out first; "
        raise NmtxError(f"{path} is {name.upper()}, and not one sentence a line.", fix or advice + AS_LINES)
    try:
        refuse_unsupported(path)
    except NmtxError as error:
        raise NmtxError(error.problem, fix or error.fix) from None
