"""A document that is a ZIP archive, with a template for each member that has text."""

import shutil
from collections.abc import Iterator
from copy import copy
from io import BytesIO
from zipfile import ZipFile

import webencodings

from nmtx.formats import xml_elements
from nmtx.formats.archives import damaged, open_archive, reporting_damage
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Template, Translations
from nmtx.formats.lines import too_large
from nmtx.protect.spans import Marked


class Package:
    def __init__(self, source: Source, kind: str) -> None:
        self._name, self._kind, self._size_read = source.name, kind, 0
        self._limit = source.most_characters
        self._archive = open_archive(source.path, kind)
        self.members = {name.lower(): name for name in self._archive.namelist()}  # Word ignores case in these.
        self.templates: dict[str, Template] = {}

    def read(self, member: str) -> tuple[str, str]:
        """Its text, and its name for a message."""
        if member.lower() not in self.members:
            raise damaged(self._name, self._kind)
        info = self._archive.getinfo(self.members[member.lower()])
        self._size_read += info.file_size
        if self._size_read > self._limit:
            raise too_large(self._name, self._limit, "bytes of text and markup when unpacked")
        with reporting_damage(self._name, self._kind):
            data = self._archive.read(info)
            text, _ = webencodings.decode(data, "utf-8", errors="strict")
        return "\ufeff" * data.startswith("\ufeff".encode()) + text, f"{self._name}, {member}"

    def parse(self, member: str) -> tuple[str, xml_elements.Element]:
        text, name = self.read(member)
        return text, xml_elements.parse(text, name)

    def reasons_left(self) -> Iterator[str]:
        return (reason for template in self.templates.values() for reason in template.reasons_left())

    def texts(self) -> Iterator[Marked]:
        return (text for template in self.templates.values() for text in template.texts())

    def rebuild(self, translations: Translations) -> bytes:
        """The members keep their order, times and compression. An EPUB needs its first to be stored plain."""
        templates = {member.lower(): template for member, template in self.templates.items()}
        with reporting_damage(self._name, self._kind), ZipFile(file := BytesIO(), "w") as written:
            written.comment = self._archive.comment
            for info in self._archive.infolist():
                if template := templates.get(info.filename.lower()):
                    written.writestr(copy(info), template.rebuild(translations))
                else:
                    with self._archive.open(info) as old, written.open(copy(info), "w") as new:
                        shutil.copyfileobj(old, new)
        return file.getvalue()
