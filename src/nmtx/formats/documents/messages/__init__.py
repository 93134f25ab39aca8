"""One message of a program: its format directives, ICU choices, control characters and menu key."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from nmtx.formats.documents.messages import icu, menu_keys
from nmtx.formats.documents.messages.directives import Syntax, UnreadableError
from nmtx.formats.documents.template import Escape, Slot, Template, each_string
from nmtx.protect.spans import Marked, Span, as_string

__all__ = ["Syntax", "UnreadableError", "message"]


def message(text: str, syntax: Syntax, layout: re.Pattern[str], unescape: Escape, escape: Escape) -> Template:
    """From a message as its file writes it, to its translation in the same form.

    `layout` matches, in its first group, what is kept as it is and parts the text, such as a line break.
    Raises `UnreadableError` if the message cannot be rebuilt safely.
    """
    build = partial(_template, layout=layout, unescape=unescape, escape=escape)
    if syntax.may_hold_icu and icu.has_choices(text):
        return icu.template(text, partial(build, syntax=icu.SYNTAX))
    return build(syntax.parse(text), {}, syntax=syntax)


def _template(
    items: Marked,
    nested: dict[Span, Template],
    syntax: Syntax,
    layout: re.Pattern[str],
    unescape: Escape,
    escape: Escape,
) -> Template:
    parts: list[str | Slot] = []
    for part in _split(items, layout):
        if isinstance(part, str):
            parts.append(part)
        else:
            text, key = menu_keys.take(each_string(part, unescape))
            write = partial(_write, key=key, quote=syntax.quote, escape=escape)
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


def _write(text: Marked, key: menu_keys.Key | None, quote: Callable[[Marked], Marked], escape: Escape) -> str:
    return as_string(each_string(quote(menu_keys.put(text, key) if key else text), escape))
