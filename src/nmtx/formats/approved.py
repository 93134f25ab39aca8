"""A glossary or a translation memory, in any format of pairs."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.formats.corpora import Pair, PairFile, Request
from nmtx.formats.lines import too_large
from nmtx.formats.text_files import NotDecodableError
from nmtx.protect.glossary import FIX, Entry

_log = logging.getLogger("nmtx")


def read_glossary(path: Path, encoding: str, languages: tuple[str, str]) -> Iterator[Entry]:
    file, pairs = _read(Request(path, encoding, languages=languages, purpose="glossary"))
    if file.odd_rows:  # A tab inside a term would otherwise cut its translation short.
        raise NmtxError(f"{path}, line {file.lines[file.odd_rows[0]]}: found more cells than in the first row.", FIX)
    for line, (term, translation) in zip(file.lines, pairs, strict=True):
        if term.strip() or translation.strip():
            yield Entry(term.strip(), translation.strip(), f"{path}, line {line}")


def read_memory(path: Path, encoding: str, languages: tuple[str, str]) -> Iterator[Pair]:
    file, pairs = _read(Request(path, encoding, languages=languages, purpose="memory"))
    odd = set(file.odd_rows)
    return (pair for row, pair in enumerate(pairs) if row not in odd)


def _read(request: Request) -> tuple[PairFile, list[Pair]]:
    """`encoding` is only for a file that is not UTF-8, so that it need not be the input's."""
    for encoding in ("utf-8", request.encoding):
        file = PairFile(request._replace(encoding=encoding))
        try:
            pairs = list(islice(file, limits.MEMORY_SEGMENTS + 1))
        except NotDecodableError as error:
            problem = error.problem
            continue
        if len(pairs) > limits.MEMORY_SEGMENTS:
            raise too_large(request.name, limits.MEMORY_SEGMENTS, "pairs")
        for note in file.notes:
            _log.info(f"{request.name}: {note}")
        return file, pairs
    raise NmtxError(problem, "name its encoding, as in `--glossary-encoding gb18030`, or save it as UTF-8.")
