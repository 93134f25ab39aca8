"""A document to be read, and what the user asked for."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nmtx import limits
from nmtx.formats.lines import check_lines, read_whole, split_lines
from nmtx.formats.text_files import NotDecodableError, declared_encoding, name_of
from nmtx.text import chinese


class Lines(NamedTuple):
    byte_order_mark: str
    rows: list[str]
    ends: list[str]  # Of each row, as in the file.

    @classmethod
    def of(cls, text: str) -> "Lines":
        parts = split_lines(text.removeprefix("\ufeff"))
        last = parts[-1].removesuffix("\r")
        return cls("\ufeff" * text.startswith("\ufeff"), [*parts[:-1:2], last], [*parts[1::2], parts[-1][len(last) :]])


class Source(NamedTuple):
    path: Path
    languages: tuple[str, str]  # The model's.
    encoding: str = "utf-8"
    format: str | None = None  # By default, the suffix says.
    columns: tuple[str, ...] = ()  # Of a table, by name or number.
    bilingual: bool = False
    linked: frozenset[str] = frozenset()  # The fragments of other documents' links.
    most_characters: int = limits.DOCUMENT_CHARACTERS
    target_tag: str = ""  # If it says more than the target's code, as `zh-Hant` does.

    @property
    def tags(self) -> tuple[str, str]:
        """The languages, for a document that names its own."""
        return self.languages[0], self.target_tag or self.languages[1]

    def script_for(self, declared: str) -> Callable[[str], str]:
        """A file for Taiwan or Hong Kong is in Traditional characters, whichever the model writes."""
        return chinese.script_for(declared) if self.languages[1] == "zh" else str

    @property
    def name(self) -> str:
        return name_of(self.path)

    def read(self, declares_encoding: bool = False) -> str:
        try:
            return read_whole(self.path, self.encoding, self.most_characters)
        except NotDecodableError:
            if declares_encoding and (declared := declared_encoding(self.path)):
                return read_whole(self.path, declared, self.most_characters)
            raise

    def lines(self, declares_encoding: bool = False) -> Lines:
        check_lines(text := self.read(declares_encoding), self.name)
        return Lines.of(text)
