"""Standing placeholders in for protected spans, and putting the spans back in a translation."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from nmtx.text import numbers
from nmtx.text.languages import SPACED_CHARACTER, is_cjk
from nmtx.text.spans import GAP, Span
from nmtx.text.tokens import PLACEHOLDERS, Kind

_PLACEHOLDER = re.compile(f"([{PLACEHOLDERS}])")
SPACED_LETTER = re.compile(SPACED_CHARACTER)
_MARK_BEFORE_WORD = re.compile(f"(?<=[{Kind.MARK.value}])(?=\\w)")
_JOINS_TO_NEXT = re.compile(r"(?:[\s(\[{“‘„«¿¡$€£¥#/\-–—]|[0-9][:+=*×]|(?:^|\W)[a-zA-Z]?')$")
_BOLD = "**"
_NUMBER_ENDING = re.compile(r"(?:(st|nd|rd|th)|s|am|pm|er|e)\b")


def fit(spans: Sequence[Span]) -> bool:
    """Whether one sentence has placeholders enough for these spans."""
    return all(count <= len(kind.value) for kind, count in Counter(span.kind for span in spans).items())


def assign(spans: Sequence[Span], first: int = 0) -> list[str]:
    """A placeholder for each span. Training varies `first`, so that every placeholder is learned."""
    used: Counter[Kind] = Counter()
    symbols = []
    for span in spans:
        symbols.append(span.kind.value[(first + used[span.kind]) % len(span.kind.value)])
        used[span.kind] += 1
    return symbols


def fill(text: str, fillers: Sequence[str]) -> str:
    """Put one filler in each gap."""
    parts = text.split(GAP)
    return "".join(part + filler for part, filler in zip(parts, [*fillers, ""], strict=True))


def tighten(text: str, language: str) -> str:
    """A placeholder holds the space before it, as a word's first piece does, and so is one token."""
    if is_cjk(language):
        return re.sub(f" ?([{PLACEHOLDERS}]) ?", r"\1", text)
    return _MARK_BEFORE_WORD.sub(" ", re.sub(f" (?=[{PLACEHOLDERS}])", "", text))


def keeps_arguments_in_order(translation: str, spans: Sequence[Span]) -> bool:
    places = [translation.find(symbol) for symbol, span in zip(assign(spans), spans, strict=True) if span.is_argument]
    return places == sorted(places)


def resolve(translation: str, spans: Sequence[Span]) -> list[str | Span]:
    """The translation's text, with a span for each placeholder. Search gives each exactly once."""
    by_symbol = dict(zip(assign(spans), spans, strict=True))
    in_order = {kind: iter([span for span in spans if span.ordered and span.kind is kind]) for kind in Kind}
    items: list[str | Span] = []
    for index, part in enumerate(_PLACEHOLDER.split(translation)):
        if index % 2 == 0:
            items.append(part)
        elif span := by_symbol.pop(part, None):
            items.append(next(in_order[span.kind]) if span.ordered else span)
    return items


def write(items: Iterable[str | Span], language: str) -> str:
    """Join text and spans, with the spaces that the language puts around a word."""
    parts: list[str] = []
    tail, quotes, previous = "", 0, None  # `previous` is the span just written, if no text has followed.
    bold = False  # Markdown opens and closes it with the same mark.
    for item in items:
        attached = previous is not None and (previous.opens or (previous.target == _BOLD and bold))
        if isinstance(item, Span):
            closes = item.target == _BOLD and bold
            bold ^= item.target.count(_BOLD) % 2 == 1
            space = not (attached or closes) and _needs_space_before(tail, quotes % 2 == 1, item, language)
            text, previous = " " * space + item.target, item
        else:
            text = item.lstrip() if attached or tail.endswith(" ") else item
            if not text:
                continue
            text, previous = _set_apart(previous, text, language) if previous else text, None
            quotes += text.count('"')
        parts.append(text)
        tail = (tail + text[-3:])[-3:]
    return "".join(parts).strip()


def _needs_space_before(text: str, in_quotes: bool, span: Span, language: str) -> bool:
    if not text or span.closes:
        return False
    if is_cjk(language):
        runs_on = SPACED_LETTER.match(text[-1]) or re.search(r"[0-9][.,]$|[/=%}`]$", text[-2:])
        return span.kind is not Kind.MARK and bool(runs_on) and span.target[0].isascii()
    if text[-1] == '"':
        return not in_quotes
    if text[-1] == "-" and span.kind is Kind.NUMBER:  # A dash that stands alone would read as a minus.
        return not text[-2:-1].isalnum()
    return not _JOINS_TO_NEXT.search(text)


def _set_apart(span: Span, following: str, language: str) -> str:
    """Keep what follows from running into the span, which would change a value or an address."""
    if span.kind is Kind.MARK:
        return following
    if span.kind is Kind.NUMBER and (ending := _NUMBER_ENDING.match(following)):
        if ending[1] and language == "en":
            return numbers.ordinal_suffix(span.target) + following[2:]
        return following
    if SPACED_LETTER.match(following):
        return " " + following
    return re.sub(r"^([.,])(?=[0-9A-Za-z])", r"\1 ", following)
