"""ICU messages with choices, such as {count, plural, one {# book} other {# books}}. Each branch is translated apart."""

import re
from collections.abc import Callable

from nmtx import limits
from nmtx.formats.documents.messages.directives import Syntax, UnreadableError, quote_braces
from nmtx.formats.documents.template import Template, escaped
from nmtx.protect.spans import Marked, Span
from nmtx.text.tokens import Kind

Build = Callable[[Marked, dict[Span, Template]], Template]

_CHOICE = re.compile(r"\{\s*[\w.]{1,100}\s*,\s*(plural|selectordinal|select)\s*,")
_ARGUMENT = re.compile(r"\{[^{}]{1,200}\}")
_SPACE = r"(?:\s|\\[nt])*+"  # A catalogue writes a line break as an escape.
_BRANCH = re.compile(rf"{_SPACE}(?:offset:\s*[0-9]+{_SPACE})?(?:=[0-9.]+|[\w-]+){_SPACE}\{{")
_END = re.compile(rf"{_SPACE}\}}")
# An apostrophe starts a quotation only before a character that has a meaning.
_TEXT = re.compile(r"(?:[^{}#']|'(?![{}#'])|'')++|'(?P<quoted>[{}#](?:[^']|'')*+)'")


class _Icu(Syntax):
    def quote(self, text: Marked) -> Marked:
        return escaped(text, _quoted)


SYNTAX = _Icu()


def has_choices(text: str) -> bool:
    return bool(_CHOICE.search(text))


def template(text: str, build: Build) -> Template:
    found, end = _message(text, 0, build, in_plural=False, depth=0)
    if end < len(text):
        raise UnreadableError
    return found


def _message(text: str, place: int, build: Build, in_plural: bool, depth: int) -> tuple[Template, int]:
    """Up to its closing brace. A choice inside it is one span, with a template of its own."""
    items: list[str | Span] = [""]
    nested = {}
    while place < len(text) and text[place] != "}":
        literal, span = "", None
        if opening := _CHOICE.match(text, place):
            inner, end = _choice(opening, build, in_plural or opening[1] != "select", depth + 1)
            span = Span(Kind.NAME, text[place:end], text[place:end], from_format=True)
            nested[span] = inner
        elif text[place] == "#":
            literal, span, end = (
                ("", Span(Kind.NUMBER, "#", "#", from_format=True), place + 1) if in_plural else ("#", None, place + 1)
            )
        elif match := _ARGUMENT.match(text, place):
            span, end = Span(Kind.NAME, match[0], match[0], from_format=True), match.end()
        elif match := _TEXT.match(text, place):
            literal, end = (match["quoted"] or match[0]).replace("''", "'"), match.end()
        else:
            raise UnreadableError
        items[-1] = f"{items[-1]}{literal}"
        if span:
            items += [span, ""]
        place = end
    return build(tuple(filter(None, items)), nested), place


def _choice(opening: re.Match[str], build: Build, in_plural: bool, depth: int) -> tuple[Template, int]:
    text, place = opening.string, opening.end()
    parts: list[str | Template] = [opening[0]]
    while (branch := _BRANCH.match(text, place)) and depth <= limits.MESSAGE_DEPTH:
        inner, place = _message(text, branch.end(), build, in_plural, depth)
        parts += [branch[0], inner, "}"]
        place += 1
    if len(parts) == 1 or not (end := _END.match(text, place)):
        raise UnreadableError
    return Template([*parts, end[0]]), end.end()


def _quoted(text: str) -> str:
    """An apostrophe is doubled only where it must be, since many programs also show such messages as they are."""
    text = re.sub("'(?=[{}#']|$)|(?<=[{}#'])'", "''", text)
    return quote_braces(text)
