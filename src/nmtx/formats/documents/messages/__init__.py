"""One message of a program: its format directives, ICU choices, control characters and menu key."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from nmtx.formats.documents.escaping import Escaping, Spelt, nested_in
from nmtx.formats.documents.messages import icu, menu_keys
from nmtx.formats.documents.messages.directives import UNFLAGGED, Syntax, UnreadableError
from nmtx.formats.documents.template import Escape, Part, Slot, Template, split_at
from nmtx.protect.spans import Found, Marked, Span, respelt

__all__ = ["UNFLAGGED", "UNREADABLE", "Container", "Syntax", "UnreadableError", "message", "message_or_source"]

UNREADABLE = "messages whose format directives nmtx cannot keep"


class Container(NamedTuple):
    """How the file around a message writes it."""

    layout: re.Pattern[str]  # Its first group is kept as it is and parts the text, as a line break does.
    escaping: Escaping
    has_menu_keys: bool = False
    respell: Escape = str  # Of the translation's prose, as into Traditional characters.


def message(
    text: str,
    syntax: Syntax,
    container: Container,
    markup: Sequence[Found] = (),  # The file's own, inside the message.
    nested: Mapping[Span, Part] | None = None,
) -> Template:
    """From a message as its file writes it, to its translation in the same form.

    Raises `UnreadableError` if the message cannot be rebuilt safely.
    """

    def build(items: Marked, choices: Mapping[Span, Part], syntax: Syntax) -> Template:
        inside = {**(nested or {}), **choices}
        parts = split_at(container.layout, items)
        return Template([part if isinstance(part, str) else _slot(part, inside, syntax, container) for part in parts])

    if syntax.may_hold_icu and icu.has_choices(text):
        return icu.template(text, markup, partial(build, syntax=icu.syntax_of(text)))
    items, place = list[str | Span](), 0
    for start, end, span in markup:
        items += [*syntax.parse(text[place:start]), span]
        place = end
    return build((*items, *syntax.parse(text[place:])), {}, syntax)


def message_or_source(
    text: str, container: Container, markup: Sequence[Found] = (), nested: Mapping[Span, Part] | None = None
) -> Template:
    """For a file that does not say which directives it has."""
    try:
        return message(text, UNFLAGGED, container, markup, nested)
    except UnreadableError:
        return Template([text], left=UNREADABLE)


def _slot(items: Marked, nested: Mapping[Span, Part], syntax: Syntax, container: Container) -> Slot:
    spelt = Spelt(items, container.escaping)
    text, key = menu_keys.take(spelt.text) if container.has_menu_keys else (spelt.text, None)

    def write(translation: Marked) -> str:
        translation = respelt(translation, container.respell)
        return spelt.write(syntax.quote(menu_keys.put(translation, key) if key else translation))

    return Slot(text, write, nested_in(text, nested))
