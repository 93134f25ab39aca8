"""Android's string resources (strings.xml): strings, arrays and plurals."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from nmtx.errors import NmtxError
from nmtx.formats import xml_elements
from nmtx.formats.documents import xml_text
from nmtx.formats.documents.escaping import Escaping, kept
from nmtx.formats.documents.messages import Container, UnreadableError, message, message_or_source
from nmtx.formats.documents.messages.directives import BY_FLAG
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Template, edited
from nmtx.formats.unsupported import AS_LINES
from nmtx.formats.xml_elements import Element

_BACKSLASH = r"\\u[0-9A-Fa-f]{4}|\\."
_LAYOUT = r"\\[^nt]|((?:\\[nt]\s*+)+{})"
_DIRECTIVE = re.compile(r"%(?:[0-9]+\$)?[-#+0,]*[0-9]*(?:\.[0-9]+)?[sdf]")
_REFERENCE = re.compile(r"\s*[@?][\w+*.:/]+\s*")  # To another resource.


def extract(source: Source) -> Template:
    text = source.read(declares_encoding=True)
    root = xml_elements.parse(text, source.name)
    if root.name != "resources":
        fix = "add `--format xliff`." if root.name == "xliff" else AS_LINES
        raise NmtxError(f"{source.name} is XML, but not Android's: it opens with <{root.name}>.", fix)
    edits = [(each.inner_start, each.inner_end, _value(each, text)) for each in _strings(root)]
    return edited(text, [*xml_text.declared_as_utf8(text), *edits])


def _strings(root: Element) -> Iterator[Element]:
    for resource in root.children:
        is_list = resource.name in ("string-array", "plurals", "array")
        for each in resource.children if is_list else [resource] if resource.name == "string" else []:
            is_fixed = "false" in (resource.attributes.get("translatable"), each.attributes.get("translatable"))
            if not is_fixed and not _REFERENCE.fullmatch(each.text()):
                yield each


def _value(element: Element, text: str) -> Template:
    bare = re.sub(_BACKSLASH, "", element.text())
    is_quoted = bool(re.fullmatch(r'\s*"[^"]*"\s*', bare)) or ('"' in bare and "'" in bare)  # The quotes do work.
    container, in_data = _container(xml_text.TEXT, is_quoted), _container(xml_text.DATA, is_quoted)
    content = xml_text.Content(
        text, element, lambda inner: kept(text[inner.start : inner.end]) if inner.name == "g" else None, in_data
    )
    markup = content.markup()
    if element.attributes.get("formatted") != "false" and _DIRECTIVE.search(element.text()):
        with suppress(UnreadableError):  # A lone % shows that it is no format string.
            return message(content.text, BY_FLAG["java-printf"], container, markup, content.nested)
    return message_or_source(content.text, container, markup, content.nested)


@cache
def _container(xml: Escaping, is_quoted: bool) -> Container:
    """Android's own escapes, on top of XML's. It drops a bare double quote, and takes a bare ' only between two."""

    def read(written: str) -> str:
        if written.isspace():
            return " "
        if written.startswith("\\"):
            character = chr(int(written[2:], 16)) if len(written) > 2 else written[1]
            return "" if "\ud800" <= character <= "\udfff" else character
        return xml.read(written)

    special, unsafe = ("'", r'["\\]') if is_quoted else ('"', r"['\\]")
    escaping = Escaping(
        re.compile(rf"{_BACKSLASH}|[ \t\r\n]{{2,}}|[\t\n]|{xml.written.pattern}"),
        read,
        lambda character: f"\\{character}" if character in "\"'\\@?" else xml.escape(character),
        re.compile(f"{special}|^[@?]|{xml.special.pattern}"),
        re.compile(f"{unsafe}|{xml.unsafe.pattern}"),
    )
    return Container(re.compile(_LAYOUT.format('|"' * is_quoted)), escaping)
