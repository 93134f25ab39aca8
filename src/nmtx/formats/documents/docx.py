"""Word documents. Only what stands in `w:t` elements changes, so every run, style, image, field and link stays."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise

from nmtx.formats.archives import damaged
from nmtx.formats.documents.docx_runs import Look, Run, sentences_of
from nmtx.formats.documents.escaping import Spelt, between, enclosing
from nmtx.formats.documents.package import Package
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Edit, Template, edited, has_words, prose_and_markup, shares
from nmtx.formats.documents.xml_text import TEXT, declared_as_utf8, with_attributes
from nmtx.protect.arguments import argument
from nmtx.protect.spans import Marked, Span
from nmtx.text.cuts import cut_at, cuts_in_proportion, word_starts

_KIND = "a DOCX file"
_WITH_TEXT = re.compile(r"wordprocessingml\.(?:\w+\.main|header|footer|footnotes|endnotes|comments)\+xml")


def extract(source: Source) -> Package:
    document = Package(source, _KIND)
    for part in document.parse("[Content_Types].xml")[1].find("Override"):
        member = part.attributes.get("PartName", "").lstrip("/")
        if _WITH_TEXT.search(part.attributes.get("ContentType", "")) and member.lower() in document.members:
            text, root = document.parse(member)
            edits = [edit for runs in sentences_of(root) for edit in _edits(runs, text)]
            document.templates[member] = edited(text, [*declared_as_utf8(text), *edits])
    if not document.templates:
        raise damaged(source.name, _KIND)
    return document


def _edits(runs: Sequence[Run], document: str) -> Iterator[Edit]:
    """Runs that look alike are one stretch of text. Between two stretches stands a span."""
    spelt = [Spelt([document[run.element.inner_start : run.element.inner_end]], TEXT) for run in runs]
    if any("<" in document[run.element.inner_start : run.element.inner_end] for run in runs):
        return
    texts = [run.element.text() for run in runs]
    starts = [n for n, run in enumerate(runs) if n == 0 or run.after or run.look != runs[n - 1].look]
    stretches = [texts[start:end] for start, end in pairwise([*starts, len(runs)])]
    usual = _usual_look(runs, texts)
    items: list[str | Span] = ["".join(stretches[0])]
    for start, stretch in zip(starts[1:], stretches[1:], strict=True):
        items += [_boundary(runs[start - 1], runs[start], usual), "".join(stretch)]
    if not has_words(items):
        return
    parts = shares(tuple(filter(None, items)), partial(_shared_out, stretches=stretches), len(runs))
    for run, each, part in zip(runs, spelt, parts, strict=True):
        element = run.element
        write = partial(_written, tag=document[element.start : element.inner_start], spelt=each, was=element.text())
        yield element.start, element.inner_end, Template([part], write)


def _usual_look(runs: Sequence[Run], texts: Sequence[str]) -> Look:
    """That with the fewest properties, and of those, with the most text."""
    sizes = Counter[Look]()
    for run, text in zip(runs, texts, strict=True):
        sizes[run.look] += len(text)
    return min(sizes, key=lambda look: (len(look), -sizes[look]))


def _boundary(before: Run, run: Run, usual: Look) -> Span:
    if run.after == "word":
        return argument("{}", ordered=True)._replace(from_format=True)
    if run.look == before.look:
        return between("<mark/>", closes=run.after == "note")
    opens = before.look == usual
    name = f"<{'/' * (not opens)}{sorted(map(str, run.look if opens else before.look))}>"
    return enclosing(name, opens)._replace(may_move=False)  # The runs stay where they are.


def _shared_out(translation: Marked, stretches: Sequence[Sequence[str]]) -> list[str]:
    texts = [""]
    for item in prose_and_markup(translation):
        texts[-1:] = [item] if isinstance(item, str) else [texts[-1], ""]
    shared = []
    for text, sources in zip(texts, stretches, strict=True):
        sizes = list(map(len, sources))
        # Word also ends runs inside words. Where the source has no such run, the translation gets none.
        is_by_words = set(accumulate(sizes[:-1])) <= set(word_starts("".join(sources))) if sizes[1:] else True
        places = word_starts(text) if is_by_words else range(1, len(text))
        shared += cut_at(text, cuts_in_proportion(text, places, sizes)) if sizes[1:] else [text]
    return shared


def _written(text: str, tag: str, spelt: Spelt, was: str) -> str:
    """Word drops spaces at the ends of a run unless it is told to keep them."""
    gains_a_space = text != text.strip(" ") and was == was.strip(" ")
    return (with_attributes(tag, {"xml:space": "preserve"}) if gains_a_space else tag) + spelt.write((text,))
