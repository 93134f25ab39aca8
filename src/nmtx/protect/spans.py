"""Marked text: plain strings, and spans that must arrive unchanged, such as a number, an address or a tag."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from nmtx.protect.numbers.expression import Expression
from nmtx.text.tokens import Kind

GAP = "\ufdee"  # Stands where a span was cut out. A noncharacter, as the placeholders are.


class Span(NamedTuple):
    kind: Kind
    source: str
    target: str  # What the translation gets.
    ordered: bool = False  # Keeps its order among its kind, as tags and `%s` must.
    is_tag: bool = False  # Markup that has a partner to enclose text with; not an emoji or a line break.
    opens: bool = False  # Belongs to the text after it, with no space.
    closes: bool = False  # Belongs to the text before it, with no space.
    may_move: bool = False  # With its partner, it may change places with another pair of tags.
    from_format: bool = False  # It is a format's own markup, which is never escaped.
    number: Expression | None = None  # What it says, if it is a numeric expression.
    model_reads_text: bool = False  # The model reads it as text, and its translation is checked for the value.
    is_worded: bool = False  # nmtx wrote its target in words of the target language.
    parts: "Marked" = ()  # If it was joined from neighbours.

    @property
    def is_argument(self) -> bool:
        """Such as `%s`, which a program fills in by its place."""
        return self.ordered and self.kind is not Kind.MARK

    @property
    def holds_markup(self) -> bool:
        return self.from_format or any(isinstance(part, Span) and part.holds_markup for part in self.parts)


Marked = tuple[str | Span, ...]
Found = tuple[int, int, Span]  # With its start and end.


class Masked(NamedTuple):
    """Marked text in the form that regular expressions and the sentence splitter can work on."""

    text: str  # With a GAP for each span.
    spans: Sequence[Span] = ()

    def fill(self, fillers: Sequence[str]) -> str:
        """The text with one filler in each gap."""
        return "".join(part + filler for part, filler in zip(self.text.split(GAP), [*fillers, ""], strict=True))

    def as_typed(self) -> str:
        return self.fill([span.source for span in self.spans]) if self.spans else self.text

    def for_model(self) -> "Masked":
        """With the spans that the model reads as text put back."""
        if not any(span.model_reads_text for span in self.spans):
            return self
        text = self.fill([span.source if span.model_reads_text else GAP for span in self.spans])
        return Masked(text, [span for span in self.spans if not span.model_reads_text])

    def items(self) -> list[str | Span]:
        """Strings and spans in turn, beginning and ending with a string."""
        first, *rest = self.text.split(GAP)
        return [first, *(item for pair in zip(self.spans, rest, strict=True) for item in pair)]

    def cut(self, found: Iterable[Found]) -> "Masked":
        """With gaps for what was found too. A new span that covers earlier ones keeps them as its parts."""
        earlier, spans, kept, place = iter(self.spans), [], [], 0
        for start, end, span in found:
            kept.append(self.text[place:start])
            spans += [next(earlier) for _ in range(kept[-1].count(GAP))]
            if self.spans and GAP in (covered := self.text[start:end]):
                span = _joined(span, Masked(covered, [next(earlier) for _ in range(covered.count(GAP))]))
            spans.append(span)
            place = end
        return Masked(GAP.join([*kept, self.text[place:]]), [*spans, *earlier])


def as_string(text: Iterable[str | Span]) -> str:
    return "".join([item if isinstance(item, str) else item.target for item in text])


def respelt(text: Marked, respell: Callable[[str], str]) -> Marked:
    """As into Traditional characters. What was copied from the source, or given in a glossary, stays."""

    def change(span: Span) -> Span:
        return span._replace(target=respell(span.target)) if span.is_worded else span

    return text if respell is str else tuple(respell(item) if isinstance(item, str) else change(item) for item in text)


def length_of(text: Marked) -> int:
    """In characters, without its spans."""
    return sum([len(item) for item in text if isinstance(item, str)])


def flattened(items: Iterable[str | Span]) -> Marked:
    """As the caller gets it back: with its own spans on their own again, and no two strings side by side."""
    marked: list[str | Span] = []
    for is_text, group in groupby(_parts(items), key=lambda item: isinstance(item, str)):
        run = list(group)
        marked += filter(None, [as_string(run)]) if is_text else run
    return tuple(marked)


def _parts(items: Iterable[str | Span]) -> Iterator[str | Span]:
    for item in items:
        if isinstance(item, Span) and item.parts:
            yield from _parts(
                Span(item.kind, part, part) if isinstance(part, str) and part else part for part in item.parts
            )
        else:
            yield item


def _joined(span: Span, covered: Masked) -> Span:
    parts, first, last = tuple(covered.items()), covered.spans[0], covered.spans[-1]
    return span._replace(
        source=covered.as_typed(),
        target=as_string(parts),
        ordered=any(each.ordered for each in covered.spans),
        is_tag=any(each.is_tag for each in covered.spans),
        opens=last.opens and not first.closes,
        closes=first.closes,
        may_move=all(each.may_move and each.opens == first.opens for each in covered.spans),
        parts=parts,
    )
