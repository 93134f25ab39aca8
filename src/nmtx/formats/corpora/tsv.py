"""One file with a pair on each line, in its first two tab-separated fields."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.formats.lines import read_lines


def read(path: Path, encoding: str, odd_rows: list[int]) -> Iterator[tuple[str, str]]:
    field_counts = bytearray()
    for line in read_lines(path, encoding):
        fields = line.rstrip().split("\t")
        field_counts.append(min(len(fields), 255) if line.strip() else 0)
        yield fields[0], fields[1] if len(fields) > 1 else ""
    rows_with = Counter(filter(None, field_counts))
    if not rows_with:
        raise NmtxError(f"{path} is empty.", "give a file with one pair a line.")
    usual = min(rows_with, key=lambda count: (-rows_with[count], count == 1, count))
    if usual == 1:
        raise NmtxError(
            f"{path}, line {field_counts.index(1) + 1}: found no tab with a translation after it.",
            "give two files, one for each language, or one file whose columns are separated by tabs.",
        )
    odd_rows += [row for row, count in enumerate(field_counts) if count > usual]
