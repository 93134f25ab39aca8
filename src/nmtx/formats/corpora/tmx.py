"""TMX translation memories. Each language is a column."""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from nmtx.errors import NmtxError
from nmtx.formats import xml_elements
from nmtx.formats.corpora.request import Request, Table
from nmtx.formats.headers import label
from nmtx.text.language_codes import canonical
from nmtx.text.languages import UNDETERMINED

_language = cache(canonical)


def tables(request: Request) -> Iterator[Table]:
    yield Table.of_records(_records(request))


def _records(request: Request) -> Iterator[tuple[int, dict[str, str]]]:
    """Once the languages are known, units that lack them are passed over, as a merged memory has many."""
    first, seen, has_found = "", set[str](), False
    wanted = {label(each).language for each in request.columns} or set(request.languages or ())
    wanted -= {"", UNDETERMINED}
    for unit, _ in xml_elements.stream(request.path, request.encoding, ("header", "tu")):
        if unit.name == "header":
            first = _language(unit.attributes.get("srclang", ""))
            continue
        texts = {
            variant.attributes.get("xml:lang") or variant.attributes.get("lang", ""): segment.text(request.left_out)
            for variant in unit.children
            if (segment := variant.child("seg"))
        }
        # One memory often mixes en-US and en-GB. A region names a column only where a unit has two.
        counts = Counter(map(_language, texts))
        seen |= counts.keys()
        if not wanted <= counts.keys():
            continue
        has_found, tags = True, sorted(texts, key=lambda tag: _language(tag) != first)
        yield unit.line, {tag if counts[_language(tag)] > 1 else _language(tag): texts[tag] for tag in tags}
    if seen and not has_found:
        raise NmtxError(
            f"{request.name} has no unit in {' and '.join(sorted(wanted))}; it has {', '.join(sorted(seen))}.",
            "give a file in those languages, or choose two of its own.",
        )
