"""Spans that stand between words: tags, escapes and emoji."""

import re

from nmtx.protect.spans import Span
from nmtx.text.tokens import Kind

_TAG = re.compile(r"[<\[{]|\]\(|\*\*")
_OPENING = re.compile(r"(?:<[A-Za-z0-9][^<>]*(?<!/)>|\[[a-z][^\[\]]*\]|\{\\[^{}]*[^0]\}|\[)$")
_CLOSING = re.compile(r"</|\[/|\{/|\{\\[^{}]*0\}|\\[nNt]|&(?!amp;)|<br|\]\(")


def mark(text: str) -> Span:
    """One that was found in plain text, where only its spelling says what it is."""
    closes = _CLOSING.match(text) is not None
    opens = not closes and _OPENING.search(text) is not None
    return Span(Kind.MARK, text, text, ordered=True, is_tag=_TAG.search(text) is not None, opens=opens, closes=closes)


def tag(text: str) -> Span:
    """One that a format knows to be a tag."""
    span = mark(text)
    return span._replace(is_tag=True, opens=not span.closes)
