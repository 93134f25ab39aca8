"""One message of a program, with its escapes, format directives and menu key."""

import re

from nmtx.documents.shield import Translate, shielded
from nmtx.text.tokens import Kind

# A line break, a tab, a terminal's colour code or a gap between columns; but not an escaped quote or backslash.
_CONTROL = re.compile(
    r"""\\["'?\\]|((?:\\(?:033|x1[bB])\[[0-9;]*m|\\x[0-9A-Fa-f]+|\\[0-7]{1,3}|\\[^"'?\\]|\t| {2,})+)"""
)
_CONVERSION = r"[-+#'0-9*]*(?:\.[0-9*]*)?(?:<PRI\w+>|(?:hh?|ll?|[jztLq])?[A-Za-z@])"
_IN_ORDER = rf"(?:[0-9.]{{0,20}}%%|%{_CONVERSION}|\{{(?:[!:][^{{}}]*)?\}})"
_DIRECTIVE = re.compile(
    rf"(?P<named>%(?:\([^()]+\)|[0-9]+\$){_CONVERSION}(?:%%)?|%L?[0-9]+(?![0-9.$A-Za-z])|%L?[0-9](?=\.(?![0-9]))"
    rf"|\$[A-Za-z_][A-Za-z0-9_]*)|{_IN_ORDER}(?:[-/:.]?{_IN_ORDER})*"  # %H:%M and %d%% stay in one piece.
)
_KEY_IN_BRACKETS = re.compile(r" ?\([_&][A-Za-z0-9]\)(?:\.\.\.|[…:：])?$")  # 文件(&F)
# _Open, E&xit and Save &As, but not R&D or "Missing _id".
_KEY_IN_WORD = re.compile(
    r"(?:[A-Za-z ]* )?(?:[A-Z][a-z]*(?=[_&][a-z])|(?=[_&][A-Z][a-z]))([_&])([A-Za-z])[A-Za-z ]*(?:\.\.\.|[…:])?"
)


def translate_message(escaped: str, is_format: bool, translate: Translate) -> str:
    """Both are as they stand between a catalogue's quotes."""

    def without_directives(text: str) -> str:
        """A percent sign that the model added would be read as one."""
        return translate(text).replace("%", "％") if is_format and "%" not in text else translate(text)

    parts, start = [], 0
    for control in (match for match in _CONTROL.finditer(escaped) if match[1]):
        parts += [_translate_part(escaped[start : control.start()], without_directives), control[0]]
        start = control.end()
    return "".join([*parts, _translate_part(escaped[start:], without_directives)])


def _translate_part(escaped: str, translate: Translate) -> str:
    text, ending, key = re.sub(r"\\(.)", r"\1", escaped), "", None
    if bracketed := _KEY_IN_BRACKETS.search(text):
        text, ending = text[: bracketed.start()], bracketed[0]
    elif len(text) < 60 and (key := _KEY_IN_WORD.fullmatch(text)):
        text = text.replace(key[1], "")
    translation = shielded(text, _DIRECTIVE, Kind.NAME, translate)
    if key and (place := translation.lower().find(key[2].lower())) >= 0:
        translation = translation[:place] + key[1] + translation[place:]
    elif key:
        ending = f"({key[1]}{key[2].upper()})"
    return re.sub(r'(["\\])', r"\\\1", translation + ending)
