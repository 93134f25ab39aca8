"""XML as a tree of elements. Entities that a DOCTYPE declares stay as they are written, and nothing is fetched."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.formats.lines import too_deep, too_large
from nmtx.formats.text_files import declared_encoding, name_of, read_text

_TAG = re.compile(r"""<(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>""")


@dataclass(slots=True, eq=False)
class Element:
    name: str  # Without its prefix.
    prefix: str
    attributes: dict[str, str]
    content: list["Element | str"]
    line: int
    # Places in a document's text: before and after its start tag, and before and after its end tag.
    start: int = 0
    inner_start: int = 0
    inner_end: int = 0
    end: int = 0

    @property
    def children(self) -> list["Element"]:
        return [each for each in self.content if isinstance(each, Element)]

    def child(self, name: str) -> "Element | None":
        return next((each for each in self.content if isinstance(each, Element) and each.name == name), None)

    def find(self, *names: str) -> Iterator["Element"]:
        """The outermost elements inside it that have one of these names."""
        for child in self.children:
            yield from [child] if child.name in names else child.find(*names)

    def text(self, without: frozenset[str] = frozenset()) -> str:
        return "".join(
            [
                each if isinstance(each, str) else "" if each.name in without else each.text(without)
                for each in self.content
            ]
        )


class _Reader:
    def __init__(self, name: str, opened: Callable[[Element], None], closed: Callable[[Element], None]) -> None:
        self._name, self._opened, self._closed = name, opened, closed
        self.open = [Element("", "", {}, [], 0)]  # The document, and then the elements that have not ended.
        self.parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = lambda text: self.open[-1].content.append(text)
        # With this handler set, expat passes a declared entity on, and does not expand it.
        parser.DefaultHandler = lambda text: self.open[-1].content.append(text) if text[:1] == "&" else None

    def feed(self, data: bytes, is_last: bool) -> None:
        try:
            self.parser.Parse(data, is_last)
        except expat.ExpatError as error:
            raise NmtxError(
                f"{self._name}, line {error.lineno}: this is not well-formed XML: {expat.ErrorString(error.code)}.",
                "correct it, or export it again; in text, & is written &amp; and < is written &lt;.",
            ) from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        prefix, _, name = tag.rpartition(":")
        element = Element(name, prefix, attributes, [], self.parser.CurrentLineNumber)
        if len(self.open) > limits.NESTING:
            raise too_deep(f"{self._name}, line {element.line}")
        self.open[-1].content.append(element)
        self.open.append(element)
        self._opened(element)

    def _end(self, _: str) -> None:
        self._closed(self.open.pop())


def parse(text: str, name: str) -> Element:
    """The root element, with the place of every tag in `text`."""
    if text.count("<") > limits.DOCUMENT_TAGS:
        raise too_large(name, limits.DOCUMENT_TAGS, "tags")
    data, counted_bytes, characters = text.encode(), 0, 0

    def tag_here() -> tuple[int, int]:
        nonlocal counted_bytes, characters
        index = reader.parser.CurrentByteIndex
        counted_bytes, characters = index, characters + len(data[counted_bytes:index].decode())
        tag = _TAG.match(text, characters)
        assert tag
        return tag.span()

    def opened(element: Element) -> None:
        element.start, element.inner_start = tag_here()

    def closed(element: Element) -> None:
        is_empty = text[element.inner_start - 2] == "/"
        element.inner_end, element.end = (element.inner_start, element.inner_start) if is_empty else tag_here()

    reader = _Reader(name, opened, closed)
    reader.feed(data, is_last=True)
    return reader.open[0].children[0]


def stream(path: Path, encoding: str, names: Iterable[str]) -> Iterator[tuple[Element, list[Element]]]:
    """Each element that has one of these names, with those around it. Nothing else is kept in memory."""
    wanted, ready, inside = set(names), list[tuple[Element, list[Element]]](), 0

    def opened(element: Element) -> None:
        nonlocal inside
        inside += element.name in wanted

    def closed(element: Element) -> None:
        nonlocal inside
        if element.name in wanted:
            inside -= 1
            ready.append((element, reader.open[1:]))
        if not inside:
            reader.open[-1].content.clear()

    reader = _Reader(name_of(path), opened, closed)
    for text in read_text(path, declared_encoding(path, within=100) or encoding):
        reader.feed(text.encode(), is_last=False)
        yield from ready
        ready.clear()
    reader.feed(b"", is_last=True)
    yield from ready
