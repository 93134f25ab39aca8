"""JSON: the string values. Flutter's ARB files are JSON too."""

import json
import re

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.formats.documents.escaping import Escaping
from nmtx.formats.documents.messages import Container, message_or_source
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Edit, Template, edited
from nmtx.formats.headers import is_identifier
from nmtx.formats.lines import too_deep

_TOKEN = re.compile(r'"(?P<string>(?:[^"\\]++|\\.)*+)(?:"(?P<colon>\s*+:)?)?|(?P<open>[\[{])|(?P<close>[\]}])')
_ESCAPE = re.compile(r"\\u[Dd][89ABab]\w\w\\u[Dd][C-Fc-f]\w\w|\\u\w{4}|\\.")
# Line breaks, and the bar between vue-i18n's plural forms.
_LAYOUT = re.compile(r"\\[^nrtbf]|((?:\\[nrtbf])+| \| )")
_UNSAFE = '["\\\\\0-\x1f]'


def extract(source: Source) -> Template:
    text, edits = source.read(), list[Edit]()
    strings = _values(text, source.name)
    try:
        json.loads(text.removeprefix("\ufeff"), parse_int=str)
    except json.JSONDecodeError as error:
        raise NmtxError(
            f"{source.name}, line {error.lineno}: this is not JSON: {error.msg.removesuffix(' at').lower()}.",
            "correct it; JSON has no comments, and no comma after a last item.",
        ) from None
    unsafe = _UNSAFE + "|[^\0-\x7f]" * (text.isascii() and "\\u" in text)  # A file that is all ASCII stays so.
    container = Container(_LAYOUT, Escaping(_ESCAPE, _read, _escape, unsafe=re.compile(unsafe)))
    for key, string in strings:
        if key == "@@locale":
            edits.append((*string.span("string"), source.tags[1]))
        elif not key.startswith("@") and not is_identifier(
            string["string"]
        ):  # ARB's notes for translators, and JSON-LD's keywords.
            edits.append((*string.span("string"), message_or_source(string["string"], container)))
    return edited(text, edits)


def _values(text: str, name: str) -> list[tuple[str, re.Match[str]]]:
    """Each with its key. Under a key that begins with @ at the top level, that one."""
    keys, values = [""], []
    for token in _TOKEN.finditer(text):
        if token["open"]:
            keys.append(keys[-1])
            if len(keys) > limits.NESTING + 1:
                raise too_deep(f"{name}, line {text.count(chr(10), 0, token.start()) + 1}")
        elif token["close"]:
            keys[-1:] = keys[-1:] * (len(keys) == 1)
        elif token["colon"]:
            keys[-1] = keys[1] if len(keys) > 2 and keys[1].startswith("@") else token["string"]
        else:
            values.append((keys[-1], token))
    return values


def _read(escape: str) -> str:
    character = json.loads(f'"{escape}"')
    return "" if "\ud800" <= character <= "\udfff" else character


def _escape(character: str) -> str:
    return json.dumps(character)[1:-1]
