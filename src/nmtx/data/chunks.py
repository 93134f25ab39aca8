"""The first pass of `prep`: read each input once, and cut it into chunks.

Later passes read the chunks, so a pipe works as well as a file, and each core can take its own.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from nmtx import limits
from nmtx.data.settings import Files, WeightedFiles
from nmtx.errors import NmtxError
from nmtx.formats.corpora import Pair, PairFile, Request

CHUNK_PAIRS = 20_000
_LINE_BREAK = re.compile(r"(?<!\s)\s*\n\s*")
_SAMPLE_PAIRS = 2_000


@dataclass(frozen=True)
class Chunk:
    path: Path

    def write(self, pairs: Iterable[Pair]) -> bytes:
        self.path.write_bytes(content := self.content_for(pairs))
        return content

    @staticmethod
    def content_for(pairs: Iterable[Pair]) -> bytes:
        """A line break inside a sentence becomes a space."""
        sides = [_LINE_BREAK.sub(" ", side) if "\n" in side else side for pair in pairs for side in pair]
        return "\n".join([*sides, ""]).encode()

    def read(self) -> list[Pair]:
        lines = self.path.read_bytes().decode().split("\n")
        return list(zip(lines[:-1:2], lines[1::2], strict=True))


@dataclass
class ChunkedInput:
    files: Files
    chunks: list[Chunk] = field(default_factory=list)
    sample: list[Pair] = field(default_factory=list)
    lines: int = 0
    digest: str = ""
    odd_rows: list[int] = field(default_factory=list)  # Of a table, with more fields than most rows have.
    line_numbers: Sequence[int] = ()  # Of each pair of a table.
    named_languages: Sequence[str] = ("", "")  # By a table's header.
    notes: Sequence[str] = ()  # On what was taken from a table.

    @property
    def weight(self) -> float:
        return self.files.weight if isinstance(self.files, WeightedFiles) else 1.0

    def line_of(self, row: int) -> int:
        return self.line_numbers[row] if self.line_numbers else row + 1

    def pairs(self) -> Iterator[Pair]:
        rows, odd = enumerate(pair for chunk in self.chunks for pair in chunk.read()), set(self.odd_rows)
        return (pair for row, pair in rows if row not in odd)


def read_in_chunks(
    files: Files, encoding: str, folder: Path, languages: tuple[str, str] | None, is_validation: bool = False
) -> ChunkedInput:
    """`languages` help to choose a table's columns."""
    turned = (languages[1], languages[0]) if languages and files.reverse else languages
    columns = tuple(map(str, files.columns or ()))
    file = PairFile(
        Request(files.source, encoding, files.format, columns, turned, "validation" if is_validation else "corpus"),
        files.target,
    )
    read = in_chunks(file, files, folder)
    named = file.languages[::-1] if files.reverse else file.languages
    return replace(read, odd_rows=file.odd_rows, line_numbers=file.lines, named_languages=named, notes=file.notes)


def in_chunks(given: Iterable[Pair], files: Files, folder: Path) -> ChunkedInput:
    """`files` names the pairs in messages."""
    result, digest, pairs = ChunkedInput(files), hashlib.sha256(), iter(given)
    folder.mkdir()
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
    if not result.sample:
        raise NmtxError(f"{files}: no line has text on both sides.", "give line-aligned parallel text.")
    result.digest = digest.hexdigest()
    return result
