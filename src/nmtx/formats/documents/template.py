"""A document with its texts taken out, to be rebuilt from their translations."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nmtx.formats.lines import read_whole
from nmtx.protect.spans import Marked, Span, as_string
from nmtx.text.languages import LETTER

Translations = Mapping[Marked, Marked]
Escape = Callable[[str], str]


class Source(NamedTuple):
    path: Path
    encoding: str
    languages: tuple[str, str]  # The model's.


class Lines(NamedTuple):
    byte_order_mark: str
    rows: list[str]
    ends: list[str]  # Of each row, as in the file.

    @classmethod
    def read(cls, path: Path, encoding: str) -> "Lines":
        text = read_whole(path, encoding)
        parts = re.split(r"(\r?\n)", text.removeprefix("\ufeff"))
        last = parts[-1].removesuffix("\r")
        return cls("\ufeff" * text.startswith("\ufeff"), [*parts[:-1:2], last], [*parts[1::2], parts[-1][len(last) :]])


@dataclass(frozen=True)
class Slot:
    """One text to translate."""

    text: Marked
    write: Callable[[Marked], str] = as_string

    def texts(self) -> Iterator[Marked]:
        if any(isinstance(item, str) and LETTER.search(item) for item in self.text):
            yield self.text

    def rebuild(self, translations: Translations) -> str:
        return self.write(translations.get(self.text, self.text))


@dataclass(frozen=True)
class Template:
    parts: Sequence["str | Slot | Template"]
    finish: Callable[[str], str] = str  # Is given the rebuilt parts, joined.

    def texts(self) -> Iterator[Marked]:
        return (text for part in self.parts if not isinstance(part, str) for text in part.texts())

    def rebuild(self, translations: Translations) -> str:
        return self.finish("".join(p if isinstance(p, str) else p.rebuild(translations) for p in self.parts))


def marked(text: str, markup: re.Pattern[str], span_of: Callable[[re.Match[str]], Span]) -> Marked:
    """The text, with a span for each match of a format's own markup."""
    items: list[str | Span] = []
    place = 0
    for match in markup.finditer(text):
        items += [text[place : match.start()], span_of(match)._replace(given=True)]
        place = match.end()
    return tuple(filter(None, [*items, text[place:]]))


def escaping(escape: Escape) -> Callable[[Marked], str]:
    """A `write` that escapes the text, and leaves the format's own spans as they were."""
    return lambda text: "".join(escape(item) if isinstance(item, str) else item.target for item in text)
