"""What the XML formats share: how text is escaped, the markup inside a text, and changing an attribute."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from nmtx.formats.documents.escaping import NOTHING, Escaping, between, enclosing, kept
from nmtx.formats.documents.messages import Container, message_or_source
from nmtx.formats.documents.template import Edit, Part, Template
from nmtx.formats.text_files import DECLARED_ENCODING
from nmtx.formats.xml_elements import Element
from nmtx.protect.spans import Found, Span

REFERENCE = r"&#?[\w.:-]+;"
FORBIDDEN = "\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff"
ATTRIBUTE = re.compile(r"""(?<=[\s"'/])(?P<name>[^\s"'<>/=]++)\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|[^\s>]*+)""")
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}
_ESCAPES = {character: entity for entity, character in _ENTITIES.items()} | {"'": "&#39;"}  # Old HTML lacks &apos;.
_NOT_TEXT = re.compile(r"<!\[CDATA\[(?P<data>.*?)\]\]>|<!--.*?-->|<\?.*?\?>", re.DOTALL)


def read_reference(written: str) -> str:
    """Empty for an entity that the file declares."""
    if written.startswith("&#"):
        return chr(int(written[3:-1], 16) if written[2] == "x" else int(written[2:-1]))
    return _ENTITIES.get(written, "")


def escape(character: str) -> str:
    """Empty for a control character, which XML cannot hold."""
    return _ESCAPES.get(character, "")


TEXT = Escaping(re.compile(REFERENCE), read_reference, escape, re.compile(">"), re.compile(f"[&<{FORBIDDEN}]|(?<=]])>"))
DATA = Escaping(
    NOTHING,
    str,
    lambda character: "]]><![CDATA[>" * (character == ">"),
    unsafe=re.compile(f"[{FORBIDDEN}]|(?<=]])>"),
)


@dataclass
class Content:
    """The inside of one element, with the markup that stands in it."""

    document: str
    element: Element
    whole: Callable[[Element], Span | None]  # The span for an inner element, unless its text is to be translated.
    in_data: Container  # For a CDATA section.
    nested: dict[Span, Part] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return self.document[self.element.inner_start : self.element.inner_end]

    def markup(self) -> list[Found]:
        offset = self.element.inner_start
        return [(start - offset, end - offset, span) for start, end, span in self._inside(self.element)]

    def _inside(self, element: Element) -> Iterator[Found]:
        text, place = self.document, element.inner_start
        for child in element.children:
            yield from self._sections(place, child.start)
            if span := self.whole(child):
                yield child.start, child.end, span
            elif child.inner_start == child.end:
                yield child.start, child.end, between(text[child.start : child.end])
            else:
                yield child.start, child.inner_start, enclosing(text[child.start : child.inner_start], opens=True)
                yield from self._inside(child)
                yield child.inner_end, child.end, enclosing(text[child.inner_end : child.end], opens=False)
            place = child.end
        yield from self._sections(place, element.inner_end)

    def _sections(self, start: int, end: int) -> Iterator[Found]:
        for match in _NOT_TEXT.finditer(self.document, start, end):
            span = kept(match[0]) if match["data"] else between(match[0])
            if match["data"]:
                self.nested[span] = Template(["<![CDATA[", message_or_source(match["data"], self.in_data), "]]>"])
            yield *match.span(), span


def with_attributes(tag: str, values: dict[str, str]) -> str:
    """A start tag, with each of these set or added."""
    for name, value in values.items():
        old = next((match for match in ATTRIBUTE.finditer(tag) if match["name"] == name), None)
        end = len(tag.removesuffix(">").removesuffix("/").rstrip())
        start, end = old.span() if old else (end, end)
        tag = f'{tag[:start]}{" " * (not old)}{name}="{value}"{tag[end:]}'
    return tag


def declared_as_utf8(text: str, start: int = 0, end: int | None = None) -> Iterator[Edit]:
    """For the tag between `start` and `end`; by default, the XML declaration."""
    end = text.find("?>", 0, 200) if end is None else end
    if (match := DECLARED_ENCODING.search(text, start, max(0, end))) and match[1].lower() not in ("utf-8", "utf8"):
        yield *match.span(1), "UTF-8"
