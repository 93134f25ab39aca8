"""TMX translation memories. Each language is a column."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from nmtx.formats import xml_elements
from nmtx.formats.corpora.request import Request, Table
from nmtx.formats.xliff_units import NATIVE_CODE
from nmtx.text.language_codes import canonical

_language = cache(canonical)


def tables(request: Request) -> Iterator[Table]:
    yield Table.of_records(_records(request))


def _records(request: Request) -> Iterator[tuple[int, dict[str, str]]]:
    without, first = frozenset() if request.keeps_markup else NATIVE_CODE, ""
    for unit, _ in xml_elements.stream(request.path, request.encoding, ("header", "tu")):
        if unit.name == "header":
            first = _language(unit.attributes.get("srclang", ""))
            continue
        texts = {
            variant.attributes.get("xml:lang") or variant.attributes.get("lang", ""): segment.text(without)
            for variant in unit.children
            if (segment := variant.child("seg"))
        }
        # One memory often mixes en-US and en-GB. A region names a column only where a unit has two.
        counts = Counter(map(_language, texts))
        tags = sorted(texts, key=lambda tag: _language(tag) != first)
        yield unit.line, {tag if counts[_language(tag)] > 1 else _language(tag): texts[tag] for tag in tags}
