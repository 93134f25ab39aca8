"""EPUB 2 and 3: the chapters, the table of contents, and the book's title and language."""

import posixpath
from urllib.parse import unquote

from nmtx.formats.documents import html_text
from nmtx.formats.documents.package import Package
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Edit, Template, edited
from nmtx.formats.documents.xml_text import TEXT, declared_as_utf8
from nmtx.formats.xml_elements import Element
from nmtx.text.language_codes import may_be_same
from nmtx.text.languages import UNDETERMINED


def extract(source: Source) -> Package:
    book = Package(source, "an EPUB file")
    for rendition in book.parse("META-INF/container.xml")[1].find("rootfile"):
        path = rendition.attributes.get("full-path", "")
        text, root = book.parse(path)
        book.templates[path] = _labels(text, root, ("title", "description"), source.tags)
        for item in root.find("item"):
            member = posixpath.normpath(posixpath.join(path, "..", unquote(item.attributes.get("href", ""))))
            kind = item.attributes.get("media-type") if member.lower() in book.members else None
            if kind in ("application/xhtml+xml", "text/html"):
                book.templates[member] = html_text.template(*book.read(member), source.tags)
            elif kind == "application/x-dtbncx+xml":
                book.templates[member] = _labels(*book.parse(member), ("text",), source.tags)
    return book


def _labels(text: str, root: Element, names: tuple[str, ...], languages: tuple[str, str]) -> Template:
    edits: list[Edit] = list(declared_as_utf8(text))
    for number, each in enumerate(root.find("language") if languages[1] != UNDETERMINED else ()):
        if each.text().strip() and (number == 0 or may_be_same(each.text().strip(), languages[0])):
            edits.append((each.inner_start, each.inner_end, languages[1]))
    for each in root.find(*names):
        if "<" not in (label := text[each.inner_start : each.inner_end]):
            edits.append((each.inner_start, each.inner_end, TEXT.template([label])))
    return edited(text, edits)
