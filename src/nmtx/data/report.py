"""What `prep` kept and dropped, and why."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nmtx.data.chunks import CHUNK_PAIRS, ChunkedInput
from nmtx.data.clean import REASONS, Fate
from nmtx.data.misalignment import find_slip, seem_unrelated
from nmtx.formats.corpora.request import preview

_EXAMPLES = 3


def write_report(path: Path, inputs: Sequence[ChunkedInput], facts: Sequence[np.ndarray]) -> list[str]:
    """Write the whole report, with every dropped line's number, and return its summary."""
    summary = []
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for given, rows in zip(inputs, facts, strict=True):
            for line, details in _sections(given, rows):
                summary.append(line)
                file.write(line + "\n")
                file.writelines(detail + "\n" for detail in details)
    return summary


def _sections(given: ChunkedInput, facts: np.ndarray) -> Iterator[tuple[str, Iterator[str]]]:
    counts = np.bincount(facts["fate"], minlength=len(Fate))
    held_out = f", held out {counts[Fate.HELD_OUT]:,} for validation" if counts[Fate.HELD_OUT] else ""
    yield f"{given.files}: read {len(facts):,} pairs, kept {counts[Fate.KEPT]:,}{held_out}", iter(())
    yield from ((f"  {note}", iter(())) for note in given.notes)
    for fate, reason in REASONS.items():
        rows = np.flatnonzero(facts["fate"] == fate)
        if len(rows):
            line = f"  dropped {len(rows):,}: {reason}, as at line {given.line_of(rows[0])}: {_show(given, rows[0])}"
            yield line, _details(given, rows)
    if slip := find_slip(facts):
        line_number = given.line_of(min(slip.line, len(facts)) - 1)
        distance = f"{abs(slip.shift)} line{'s' * (abs(slip.shift) > 1)}"
        warning = (
            f"  warning: the two sides seem to slip out of alignment near line {line_number}; from there, "
            f"translations stand {distance} {'late' if slip.shift > 0 else 'early'}. "
            "Look there for a missing or split line."
        )
        yield warning, iter(())
    elif seem_unrelated(facts):
        warning = (
            "  warning: the lines do not seem to be translations of each other, as their lengths are unrelated. "
            "Check that both sides are from the same corpus, and in the same order."
        )
        yield warning, iter(())


def _details(given: ChunkedInput, rows: np.ndarray) -> Iterator[str]:
    for row in rows[1 : 1 + _EXAMPLES]:
        yield f"    line {given.line_of(row)}: {_show(given, row)}"
    for start in range(0, len(rows), 20):
        yield "    lines: " + " ".join(str(given.line_of(row)) for row in rows[start : start + 20])


def _show(given: ChunkedInput, row: int) -> str:
    pair = given.chunks[row // CHUNK_PAIRS].read()[row % CHUNK_PAIRS]
    return preview(pair)
