"""A document with its texts taken out, to be rebuilt from their translations."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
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
    nested: Mapping[Span, "Template"] = field(default_factory=dict)  # For spans that hold texts of their own.

    def texts(self) -> Iterator[Marked]:
        if any(isinstance(item, str) and LETTER.search(item) for item in self.text):
            yield self.text
        for template in self.nested.values():
            yield from template.texts()

    def rebuild(self, translations: Translations) -> str:
        rebuilt: dict[str | Span, Span] = {
            span: span._replace(target=template.rebuild(translations)) for span, template in self.nested.items()
        }
        return self.write(tuple(rebuilt.get(item, item) for item in translations.get(self.text, self.text)))


@dataclass(frozen=True)
class Template:
    parts: Sequence["str | Slot | Template"]
    finish: Callable[[str], str] = str  # Is given the rebuilt parts, joined.
    left: str = ""  # If it stands for text that is not translated: why not.

    def reasons_left(self) -> Iterator[str]:
        yield from filter(None, [self.left])
        for part in self.parts:
            yield from part.reasons_left() if isinstance(part, Template) else ()

    def texts(self) -> Iterator[Marked]:
        return (text for part in self.parts if not isinstance(part, str) for text in part.texts())

    def rebuild(self, translations: Translations) -> str:
        return self.finish("".join(p if isinstance(p, str) else p.rebuild(translations) for p in self.parts))


def marked(text: str, markup: re.Pattern[str], item_of: Callable[[re.Match[str]], str | Span]) -> Marked:
    """The text, with a span for each match of a format's own markup, or the text that an escape stands for."""
    items: list[str | Span] = []
    literal, place = [], 0
    for match in markup.finditer(text):
        literal.append(text[place : match.start()])
        if isinstance(item := item_of(match), str):
            literal.append(item)
        else:
            items += ["".join(literal), item._replace(from_format=True)]
            literal = []
        place = match.end()
    return tuple(filter(None, [*items, "".join([*literal, text[place:]])]))


def each_string(text: Marked, change: Escape) -> Marked:
    """Changes the prose, and no span."""
    return tuple(change(item) if isinstance(item, str) else item for item in text)


def escaped(text: Marked, escape: Escape) -> Marked:
    """Changes all but the format's own markup. An address, too, must be written as the format writes text."""
    parts: list[str | Span] = []
    for is_markup, group in groupby(text, key=lambda item: isinstance(item, Span) and item.from_format):
        run = list(group)
        parts += run if is_markup else [escape(as_string(run))]
    return tuple(parts)
