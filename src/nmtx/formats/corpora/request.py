"""What a reader of pairs is given, and what it gives back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple

from nmtx.formats.text_files import name_of
from nmtx.formats.xliff_units import NATIVE_CODE

Pair = tuple[str, str]
Row = tuple[int, Sequence[str]]  # Its line, and its cells.
_SAMPLE_RECORDS = 5_000


class Request(NamedTuple):
    path: Path
    encoding: str = "utf-8"
    format: str | None = None
    columns: Sequence[str] = ()
    languages: tuple[str, str] | None = None  # Those that are wanted, if that is known.
    purpose: Literal["corpus", "validation", "memory", "glossary"] = "corpus"

    @property
    def left_out(self) -> frozenset[str]:
        """The original format's markup, which TMX and XLIFF carry along, helps a memory to match and harms training."""
        return frozenset() if self.purpose == "memory" else NATIVE_CODE

    @property
    def is_for_training(self) -> bool:
        return self.purpose in ("corpus", "validation")

    @property
    def name(self) -> str:
        return name_of(self.path)


@dataclass
class Table:
    rows: Iterable[Row]
    header: Sequence[str] | None = None  # None if it may be among the rows.
    part: str = ""  # Such as a sheet's name, if the file has several tables.
    may_have_odd_rows: bool = False  # A stray delimiter moves the cells after it.
    unfinished: Sequence[int] = ()  # The lines of translations left out as not yet checked.

    @classmethod
    def of_records(cls, records: Iterable[tuple[int, Mapping[str, str]]], unfinished: Sequence[int] = ()) -> "Table":
        """Each with its line. The columns are the keys that the opening records have."""
        remaining: Iterator[tuple[int, Mapping[str, str]]] = iter(records)
        sample = list(islice(remaining, _SAMPLE_RECORDS))
        header = list(dict.fromkeys(key for _, record in sample for key in record))
        rows = ((line, [record.get(key, "") for key in header]) for line, record in chain(sample, remaining))
        return cls(rows, header, unfinished=unfinished)


def flat_record(record: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    """The keys of Hugging Face's `translation` are columns. Those of any other inner object are `outer.inner`."""
    flat: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= flat_record(value, "" if key == "translation" else f"{prefix}{key}.")
        else:
            flat[prefix + key] = as_cell(value)
    return flat


def as_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return ""
    return f"{value:.15g}"  # A spreadsheet holds 1984 as 1984.0.


def preview(pair: Sequence[str]) -> str:
    return " -> ".join(repr(side[:40] + "…" * (len(side) > 40)) for side in pair)
