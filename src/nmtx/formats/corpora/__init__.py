"""Files of sentence pairs, one module a format. Each yields pairs."""

from collections.abc import Iterator
from pathlib import Path

from nmtx.formats.corpora import tsv, two_files

Pair = tuple[str, str]


def read_pairs(source: Path, target: Path | None, encoding: str, odd_rows: list[int]) -> Iterator[Pair]:
    """By the end, `odd_rows` holds the rows of a table that have more fields than most, counted from 0."""
    return two_files.read(source, target, encoding) if target else tsv.read(source, encoding, odd_rows)
