"""One message of a program, with its escapes, format directives and menu key."""

import re
from functools import partial

from nmtx.formats.documents.template import Slot, Template, marked
from nmtx.protect.arguments import BRACES, NAMED_PRINTF, PRINTF, argument
from nmtx.protect.spans import Marked, as_string

# A line break, a tab, a terminal's colour code or a gap between columns; but not an escaped quote or backslash.
_CONTROL = re.compile(
    r"""\\["'?\\]|((?:\\(?:033|x1[bB])\[[0-9;]*m|\\x[0-9A-Fa-f]+|\\[0-7]{1,3}|\\[^"'?\\]|\t| {2,})+)"""
)
_DIRECTIVE = re.compile(
    rf"(?P<named>{NAMED_PRINTF}(?:%%)?|%L?[0-9]+(?![0-9.$A-Za-z])|%L?[0-9](?=\.(?![0-9]))|\$[A-Za-z_][A-Za-z0-9_]*)"
    rf"|[0-9.]{{0,20}}%%|{PRINTF}|{BRACES}"
)
_KEY_IN_BRACKETS = re.compile(r" ?\([_&][A-Za-z0-9]\)(?:\.\.\.|[…:：])?$")  # 文件(&F)
# _Open, E&xit and Save &As, but not R&D or "Missing _id".
_KEY_IN_WORD = re.compile(
    r"(?:[A-Za-z ]* )?(?:[A-Z][a-z]*(?=[_&][a-z])|(?=[_&][A-Z][a-z]))([_&])([A-Za-z])[A-Za-z ]*(?:\.\.\.|[…:])?"
)


def message(escaped: str, is_format: bool) -> Template:
    """From the message as it stands between a catalogue's quotes, to its translation in the same form."""
    parts: list[str | Slot] = []
    start = 0
    for control in (match for match in _CONTROL.finditer(escaped) if match[1]):
        parts += [_slot(escaped[start : control.start()], is_format), control[0]]
        start = control.end()
    return Template([*parts, _slot(escaped[start:], is_format)])


def _slot(escaped: str, is_format: bool) -> Slot:
    text, ending, key = re.sub(r"\\(.)", r"\1", escaped), "", None
    if bracketed := _KEY_IN_BRACKETS.search(text):
        text, ending = text[: bracketed.start()], bracketed[0]
    elif len(text) < 60 and (key := _KEY_IN_WORD.fullmatch(text)):
        text = text.replace(key[1], "")
    source = marked(text, _DIRECTIVE, lambda match: argument(match[0], ordered=not match["named"]))
    guards = is_format and not any(isinstance(item, str) and "%" in item for item in source)
    return Slot(source, partial(_write, key=key, ending=ending, guards=guards))


def _write(text: Marked, key: re.Match[str] | None, ending: str, guards: bool) -> str:
    # A percent sign that the model added would be read as a directive.
    translation = as_string(item.replace("%", "％") if guards and isinstance(item, str) else item for item in text)
    if key and (place := translation.lower().find(key[2].lower())) >= 0:
        translation = translation[:place] + key[1] + translation[place:]
    elif key:
        ending = f"({key[1]}{key[2].upper()})"
    return re.sub(r'(["\\])', r"\\\1", translation + ending)
