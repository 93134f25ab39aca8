"""The first pass of `prep`: read each input once, check that its sides line up, and cut it into chunks.

Later passes read the chunks, so a pipe works as well as a file, and each core can take its own.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path

from nmtx import limits
from nmtx.data.settings import Files
from nmtx.errors import NmtxError
from nmtx.text.lines import read_lines

CHUNK_PAIRS = 20_000
_SAMPLE_PAIRS = 2_000

Pair = tuple[str, str]


@dataclass(frozen=True)
class Chunk:
    path: Path

    def write(self, pairs: Iterable[Pair]) -> bytes:
        content = "".join(f"{source}\n{target}\n" for source, target in pairs).encode()
        self.path.write_bytes(content)
        return content

    def read(self) -> list[Pair]:
        lines = self.path.read_bytes().decode().split("\n")
        return list(zip(lines[:-1:2], lines[1::2], strict=True))


@dataclass
class Spool:
    files: Files
    chunks: list[Chunk] = field(default_factory=list)
    sample: list[Pair] = field(default_factory=list)
    lines: int = 0
    digest: str = ""
    # Rows of a TSV file whose count of fields is not the usual one, and the usual count.
    odd_rows: list[int] = field(default_factory=list)
    fields: int = 2


def spool(files: Files, encoding: str, folder: Path) -> Spool:
    result, digest = Spool(files), hashlib.sha256()
    folder.mkdir()
    field_counts = bytearray()
    if files.target:
        pairs = _two_files(files.source, files.target, encoding)
    else:
        pairs = _one_file(files.source, encoding, field_counts)
    # One character past the limit is enough to have the pair dropped.
    keep = limits.SENTENCE_CHARACTERS + 1
    while block := [(source[:keep], target[:keep]) for source, target in islice(pairs, CHUNK_PAIRS)]:
        if files.reverse:
            block = [(target, source) for source, target in block]
        result.chunks.append(Chunk(folder / str(len(result.chunks))))
        digest.update(result.chunks[-1].write(block))
        result.lines += len(block)
        whole = (pair for pair in block if pair[0].strip() and pair[1].strip())
        result.sample += islice(whole, _SAMPLE_PAIRS - len(result.sample))
    if not files.target:
        _check_fields(result, field_counts)
    if not result.sample:
        raise NmtxError(f"{files}: no line has text on both sides.", "give line-aligned parallel text.")
    result.digest = digest.hexdigest()
    return result


def _two_files(source: Path, target: Path, encoding: str) -> Iterator[Pair]:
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


def _one_file(path: Path, encoding: str, field_counts: bytearray) -> Iterator[Pair]:
    for line in read_lines(path, encoding):
        fields = line.rstrip().split("\t")
        field_counts.append(min(len(fields), 255) if line.strip() else 0)
        yield fields[0], fields[1] if len(fields) > 1 else ""


def _check_fields(result: Spool, field_counts: bytearray) -> None:
    usual = Counter(field_counts)
    del usual[0]
    if not usual:
        raise NmtxError(f"{result.files} is empty.", "give a file with one pair a line.")
    result.fields = min(usual, key=lambda count: (-usual[count], count == 1, count))
    if result.fields == 1:
        raise NmtxError(
            f"{result.files}, line {field_counts.index(1) + 1}: found no tab with a translation after it.",
            "give two files, one for each language, or one file whose columns are separated by tabs.",
        )
    result.odd_rows = [row for row, count in enumerate(field_counts) if count > result.fields]
