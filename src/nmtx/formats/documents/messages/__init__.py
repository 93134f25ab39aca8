"""One message of a program: its format directives, ICU choices, control characters and menu key."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from nmtx.formats.documents.messages import icu, menu_keys
from nmtx.formats.documents.messages.directives import Syntax, UnreadableError
from nmtx.formats.documents.template import Escape, Slot, Template, each_string, escaped
from nmtx.protect.spans import Marked, Span, as_string

__all__ = ["Container", "Syntax", "UnreadableError", "message"]


class Container(NamedTuple):
    """How the file around a message writes it."""

    layout: re.Pattern[str]  # Its first group is kept as it is and parts the text, as a line break does.
    unescape: Escape
    escape: Escape
    respell: Escape = str  # Of the translation's prose, as into Traditional characters.


def message(text: str, syntax: Syntax, container: Container) -> Template:
    """From a message as its file writes it, to its translation in the same form.

    Raises `UnreadableError` if the message cannot be rebuilt safely.
    """
    build = partial(_template, container=container)
    if syntax.may_hold_icu and icu.has_choices(text):
        return icu.template(text, partial(build, syntax=icu.SYNTAX))
    return build(syntax.parse(text), {}, syntax=syntax)


def _template(
    items: Marked,
    nested: dict[Span, Template],
    syntax: Syntax,
    container: Container,
) -> Template:
    parts: list[str | Slot] = []
    for part in _split(items, container.layout):
        if isinstance(part, str):
            parts.append(part)
        else:
            text, key = menu_keys.take(each_string(part, container.unescape))
            write = partial(_write, key=key, syntax=syntax, container=container)
            parts.append(
                Slot(text, write, {span: nested[span] for span in text if isinstance(span, Span) and span in nested})
            )
    return Template(parts)


def _split(items: Marked, layout: re.Pattern[str]) -> Iterator[str | Marked]:
    part: list[str | Span] = []
    for item in items:
        if isinstance(item, Span):
            part.append(item)
            continue
        start = 0
        for match in (match for match in layout.finditer(item) if match[1]):
            yield tuple(filter(None, [*part, item[start : match.start()]]))
            yield match[0]
            part, start = [], match.end()
        part.append(item[start:])
    yield tuple(filter(None, part))


def _write(text: Marked, key: menu_keys.Key | None, syntax: Syntax, container: Container) -> str:
    text = each_string(text, container.respell)
    return as_string(escaped(syntax.quote(menu_keys.put(text, key) if key else text), container.escape))
