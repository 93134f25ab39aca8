"""Spans that stand between words: tags, escapes and emoji, and where they land."""

import re
from collections.abc import Iterable, Sequence

from nmtx.protect.spans import GAP, Masked, Span
from nmtx.text.tokens import Kind

_TAG = re.compile(r"[<\[{]|\]\(|\*\*")
_OPENING = re.compile(r"(?:<[A-Za-z0-9][^<>]*(?<!/)>|\[[a-z][^\[\]]*\]|\{\\[^{}]*[^0]\}|\[)$")
_CLOSING = re.compile(r"</|\[[/0-9]|\{/|\{\\[^{}]*0\}|\\[nNt]|&(?!amp;)|<br|\]\(")
_LETTERS_TO_JUDGE_BY, _LEAST_SHARE = 4, 0.6  # Of the size that the rest of the translation leads us to expect.


def mark(text: str) -> Span:
    """One that was found in plain text, where only its spelling says what it is."""
    closes = _CLOSING.match(text) is not None
    opens = not closes and _OPENING.search(text) is not None
    return Span(Kind.MARK, text, text, ordered=True, is_tag=_TAG.search(text) is not None, opens=opens, closes=closes)


def tag(text: str) -> Span:
    """One that a format knows to be a tag."""
    span = mark(text)
    return span._replace(is_tag=True, opens=not span.closes)


def placed(items: Sequence[str | Span], spans: Sequence[Span]) -> list[str | Span]:
    """The model says where spans go. Those that are ordered fill its places in the source's order, so that they nest.

    Whole pairs of tags that may move stay where it put them, since words change places.
    """
    marks = _marks(spans)
    if all(span.may_move for span in marks) and _are_swapped(_marks(items), marks):
        marks = _marks(items)
    in_order = {kind: iter([span for span in spans if span.ordered and span.kind is kind]) for kind in Kind}
    in_order[Kind.MARK] = iter(marks)
    return [next(in_order[item.kind]) if isinstance(item, Span) and item.ordered else item for item in items]


def cuts_to_land(masked: Masked, translation: Sequence[str | Span]) -> list[int]:
    """Where to cut the source, if a document's tags would enclose too little, or another pair's words."""
    spans = [span for span in masked.spans if not span.model_reads_text]
    items, written, marks = placed(translation, spans), _marks(translation), _marks(spans)
    is_emptied = _loses_words(masked.for_model().items(), items)
    is_stuck = _are_swapped(written, marks) and [each.target for each in _marks(items)] != [w.target for w in written]
    gaps = zip(re.finditer(GAP, masked.text), masked.spans, strict=True) if is_emptied or is_stuck else ()
    return [gap.start() if span.opens else gap.end() for gap, span in gaps if span.is_tag and is_emptied >= span.opens]


def _marks(items: Iterable[str | Span]) -> list[Span]:
    return [item for item in items if isinstance(item, Span) and item.ordered and item.kind is Kind.MARK]


def _are_swapped(written: Sequence[Span], marks: Sequence[Span]) -> bool:
    """Whether the marks are pairs side by side, and the model wrote the same pairs in another order."""
    if len(marks) < 4 or len(marks) % 2 or len(written) != len(marks):
        return False
    pairs = list(zip(marks[::2], marks[1::2], strict=True))
    are_pairs = all(start.opens and end.closes and len(start.parts) == len(end.parts) for start, end in pairs)
    found = [(id(start), id(end)) for start, end in zip(written[::2], written[1::2], strict=True)]
    expected = [(id(start), id(end)) for start, end in pairs]
    return are_pairs and found != expected and set(found) == set(expected)


def _loses_words(source: Sequence[str | Span], translation: Sequence[str | Span]) -> bool:
    """Whether a pair encloses no word now, or far less of the translation than it did of the source."""
    before, after = _enclosed(source), _enclosed(translation)
    growth = sum(map(_size, translation)) / max(1, sum(map(_size, source)))
    return any(
        after[pair] <= (size >= _LETTERS_TO_JUDGE_BY) * size * growth * _LEAST_SHARE
        for pair, size in before.items()
        if size and pair in after
    )


def _enclosed(items: Iterable[str | Span]) -> dict[int, int]:
    """The letters inside each innermost pair, by its opening tag."""
    sizes, opening, size = {}, None, 0
    for item in items:
        if not isinstance(item, Span) or not item.is_tag:
            size += _size(item)
            continue
        if opening and item.closes:
            sizes[id(opening)] = size
        opening, size = item if item.opens else None, 0
    return sizes


def _size(item: str | Span) -> int:
    return sum(map(str.isalnum, item)) if isinstance(item, str) else 2
