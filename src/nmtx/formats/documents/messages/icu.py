"""ICU messages with choices, such as {count, plural, one {# book} other {# books}}. Each branch is translated apart."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence

from nmtx import limits
from nmtx.formats.documents.escaping import kept
from nmtx.formats.documents.messages.directives import Syntax, UnreadableError, quote_braces
from nmtx.formats.documents.template import Part, Template, escaped
from nmtx.protect.spans import Found, Marked, Span
from nmtx.text.tokens import Kind

Build = Callable[[Marked, Mapping[Span, Part]], Template]

_CHOICE = re.compile(r"\{\s*[\w.]{1,100}\s*,\s*(plural|selectordinal|select)\s*,")
_ARGUMENT = re.compile(r"\{\{[^{}]{1,200}\}\}|\{[^{}]{1,200}\}")
_SPACE = r"(?:\s|\\[nt])*+"  # A catalogue writes a line break as an escape.
_BRANCH = re.compile(rf"{_SPACE}(?:offset:\s*[0-9]+{_SPACE})?(?:=[0-9.]+|[\w-]+){_SPACE}\{{")
_END = re.compile(rf"{_SPACE}\}}")
# An apostrophe starts a quotation only before a character that has a meaning.
_TEXT = re.compile(r"(?:[^{}#']|'(?![{}#'])|'')++|'(?P<quoted>[{}#](?:[^']|'')*+)'|#")


class _Icu(Syntax):
    def quote(self, text: Marked) -> Marked:
        return escaped(super().quote(text), quote_braces) if self.doubled else escaped(text, _quoted)


def syntax_of(text: str) -> Syntax:
    """A message that doubles its apostrophes may be for a program that needs them all so."""
    return _Icu(doubled="'" * bool(re.search(r"\w''\w", text)))


def has_choices(text: str) -> bool:
    return bool(_CHOICE.search(text))


def template(text: str, markup: Sequence[Found], build: Build) -> Template:
    found, end = _Parser(text, markup, build).message(0, in_plural=False, depth=0)
    if end < len(text):
        raise UnreadableError
    return found


class _Parser:
    def __init__(self, text: str, markup: Sequence[Found], build: Build) -> None:
        self._text, self._build = text, build
        self._markup = {start: (end, span) for start, end, span in markup}
        self._stops = [*self._markup, len(text)]

    def message(self, place: int, in_plural: bool, depth: int) -> tuple[Template, int]:
        """Up to its closing brace. A choice inside it is one span, with a template of its own."""
        text, items, nested = self._text, list[str | Span]([""]), {}
        while place < len(text) and text[place] != "}":
            literal, span = "", None
            if place in self._markup:
                end, span = self._markup[place]
            elif opening := _CHOICE.match(text, place):
                inner, end = self._choice(opening, in_plural or opening[1] != "select", depth + 1)
                span = kept(text[place:end])
                nested[span] = inner
            elif text[place] == "#" and in_plural and text[place - 1] != "&":  # Not in XML's &#233;.
                span, end = Span(Kind.NUMBER, "#", "#", from_format=True), place + 1
            elif match := _ARGUMENT.match(text, place):
                span, end = kept(match[0]), match.end()
            elif match := _TEXT.match(text, place, self._stops[bisect_right(self._stops, place)]):
                literal, end = (match["quoted"] or match[0]).replace("''", "'"), match.end()
            else:
                raise UnreadableError
            items[-1] = f"{items[-1]}{literal}"
            if span:
                items += [span, ""]
            place = end
        return self._build(tuple(filter(None, items)), nested), place

    def _choice(self, opening: re.Match[str], in_plural: bool, depth: int) -> tuple[Template, int]:
        text, place = self._text, opening.end()
        parts: list[str | Template] = [opening[0]]
        while (branch := _BRANCH.match(text, place)) and depth <= limits.MESSAGE_DEPTH:
            inner, place = self.message(branch.end(), in_plural, depth)
            parts += [branch[0], inner, "}"]
            place += 1
        if len(parts) == 1 or not (end := _END.match(text, place)):
            raise UnreadableError
        return Template([*parts, end[0]]), end.end()


def _quoted(text: str) -> str:
    """An apostrophe is doubled only where it must be, since many programs also show such messages as they are."""
    text = re.sub("'(?=[{}#']|$)|(?<=[{}#'])'", "''", text)
    return quote_braces(text)
