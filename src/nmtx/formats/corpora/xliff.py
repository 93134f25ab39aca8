"""The finished translations of an XLIFF 1.2 or 2 file."""

from collections.abc import Iterator

from nmtx.formats import xml_elements
from nmtx.formats.corpora.request import Request, Table
from nmtx.formats.xliff_units import UNITS, checked_target, languages_of, segments_of
from nmtx.formats.xml_elements import Element
from nmtx.text.language_codes import canonical


def tables(request: Request) -> Iterator[Table]:
    unfinished: list[int] = []
    yield Table.of_records(_records(request, unfinished), unfinished)


def _records(request: Request, unfinished: list[int]) -> Iterator[tuple[int, dict[str, str]]]:
    for unit, around in xml_elements.stream(request.path, request.encoding, UNITS):
        source, target = unit.child("seg-source") or unit.child("source"), checked_target(unit)
        if not source or not target:
            unfinished.append(unit.line)
            continue
        languages = max(map(languages_of, around), default=("", ""))
        names = [
            f"{side} {canonical(code)}".strip() for side, code in zip(("source", "target"), languages, strict=True)
        ]
        sources, targets = _segments(source), _segments(target)
        pairs = [(sources[key], targets[key]) for key in sources if key in targets] or [(source, target)]
        for pair in pairs:
            yield unit.line, {name: side.text(request.left_out) for name, side in zip(names, pair, strict=True)}


def _segments(side: Element) -> dict[str | None, Element]:
    return {each.attributes.get("mid"): each for each in segments_of(side)}
