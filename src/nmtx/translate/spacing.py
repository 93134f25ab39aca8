"""Putting text and spans side by side, with the spaces that the language puts around a word."""

import re
from collections.abc import Iterable

from nmtx.protect.numbers import writer
from nmtx.protect.spans import Span
from nmtx.text.languages import is_cjk
from nmtx.text.tokens import Kind
from nmtx.text.words import SPACED_LETTER

_JOINS_TO_NEXT = re.compile(r"(?:[\s(\[{“‘„«¿¡$€£¥#/\-–—]|[0-9][:+=*×]|(?:^|\W)[a-zA-Z]?')$")
_BOLD = "**"
_NUMBER_ENDING = re.compile(r"(?:(st|nd|rd|th)|s|am|pm|er|e)\b")


def spaced(items: Iterable[str | Span], language: str) -> list[str | Span]:
    parts: list[str | Span] = []
    tail, quotes, previous = "", 0, None  # `previous` is the span just written, if no text has followed.
    bold = False  # Markdown opens and closes it with the same mark.
    for item in items:
        attached = previous is not None and (previous.opens or (previous.target == _BOLD and bold))
        if isinstance(item, Span):
            closes = item.target == _BOLD and bold
            bold ^= item.target.count(_BOLD) % 2 == 1
            space = not (attached or closes) and _needs_space_before(tail, quotes % 2 == 1, item, language)
            text, previous = " " * space + item.target, item
            parts += [" " * space, item]
        else:
            text = item.lstrip() if attached or not tail or tail.endswith(" ") else item
            if not text:
                continue
            text, previous = _set_apart(previous, text, language) if previous else text, None
            quotes += text.count('"')
            parts.append(text)
        tail = (tail + text[-3:])[-3:]
    if parts and isinstance(parts[-1], str):
        parts[-1] = parts[-1].rstrip()
    return parts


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
            is_whole = re.fullmatch("[0-9,]+", span.target)
            return (writer.ordinal_suffix(span.target) if is_whole else "") + following[2:]
        return following
    if SPACED_LETTER.match(following):
        return " " + following
    return re.sub(r"^([.,])(?=[0-9A-Za-z])", r"\1 ", following)
