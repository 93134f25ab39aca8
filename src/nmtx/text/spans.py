"""A span of a line that must arrive unchanged: a number, an address, a tag and the like."""

import re
from typing import NamedTuple

from nmtx.text.tokens import Kind

GAP = "\ufdee"  # Stands where a span was cut out. A noncharacter, as the placeholders are.
_TAG = re.compile(r"[<\[{]|\]\(|\*\*")
_OPENING_TAG = re.compile(r"(?:<[A-Za-z][^<>]*(?<!/)>|\[[a-z][^\[\]]*\]|\{\\[^{}]*[^0]\}|\[)$")
_CLOSING_TAG = re.compile(r"</|\[/|\{\\[^{}]*0\}|\\[nNt]|&(?!amp;)|<br|\]\(")


class Span(NamedTuple):
    kind: Kind
    source: str
    target: str  # What the translation gets.
    ordered: bool = False  # Keeps its order among its kind, as tags and `%s` must.

    @property
    def is_tag(self) -> bool:
        """Markup, which has a partner to enclose text with; not an emoji or a line break."""
        return self.kind is Kind.MARK and _TAG.search(self.source) is not None

    @property
    def is_argument(self) -> bool:
        """Such as `%s`, which a program fills in by its place."""
        return self.ordered and self.kind is not Kind.MARK

    @property
    def opens(self) -> bool:
        """Whether it is a mark that belongs to the text after it, with no space."""
        return self.kind is Kind.MARK and _OPENING_TAG.search(self.target) is not None and not self.closes

    @property
    def closes(self) -> bool:
        """Whether it is a mark that belongs to the text before it, with no space."""
        return self.kind is Kind.MARK and _CLOSING_TAG.match(self.target) is not None


Found = tuple[int, int, Span]  # With its start and end.
