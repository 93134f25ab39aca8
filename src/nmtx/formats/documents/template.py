"""A document with its texts taken out, to be rebuilt from their translations."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Protocol

from nmtx.protect.spans import Marked, Span, as_string
from nmtx.text.languages import LETTER

Translations = Mapping[Marked, Marked]
Escape = Callable[[str], str]


class Part(Protocol):
    def texts(self) -> Iterator[Marked]: ...

    def rebuild(self, translations: Translations) -> str: ...


@dataclass(frozen=True)
class Slot:
    """One text to translate."""

    text: Marked
    write: Callable[[Marked], str] = as_string
    nested: Mapping[Span, Part] = field(default_factory=dict)  # For spans that hold texts of their own.

    def texts(self) -> Iterator[Marked]:
        if has_words(self.text):
            yield self.text
        for part in self.nested.values():
            yield from part.texts()

    def rebuild(self, translations: Translations) -> str:
        text = translations.get(self.text, self.text)
        rebuilt: dict[str | Span, Span] = {
            span: span._replace(target=part.rebuild(translations)) for span, part in self.nested.items()
        }
        return self.write(tuple(rebuilt.get(item, item) for item in text) if rebuilt else text)


@dataclass(frozen=True)
class Template:
    parts: Sequence[str | Part]
    finish: Callable[[str], str] = str  # Is given the rebuilt parts, joined.
    left: str = ""  # If it stands for text that is not translated: why not.

    def reasons_left(self) -> Iterator[str]:
        yield from filter(None, [self.left])
        for part in self.parts:
            yield from part.reasons_left() if isinstance(part, Template) else ()

    def texts(self) -> Iterator[Marked]:
        return (text for part in self.parts if not isinstance(part, str) for text in part.texts())

    def rebuild(self, translations: Translations) -> str:
        return self.finish("".join([p if isinstance(p, str) else p.rebuild(translations) for p in self.parts]))


@dataclass(frozen=True)
class _Share:
    text: Marked
    split: Callable[[Marked], Sequence[str]]
    number: int

    def texts(self) -> Iterator[Marked]:
        return iter([self.text] if self.number == 0 and has_words(self.text) else [])

    def rebuild(self, translations: Translations) -> str:
        return self.split(translations.get(self.text, self.text))[self.number]


def shares(text: Marked, split: Callable[[Marked], Sequence[str]], count: int) -> list[Part]:
    """One text that stands in several places. `split` gives what is written in each."""
    once = lru_cache(maxsize=1)(split)
    return [_Share(text, once, number) for number in range(count)]


Edit = tuple[int, int, str | Part]  # What takes the place of the text from a start to an end.


def edited(text: str, edits: Iterable[Edit]) -> Template:
    parts: list[str | Part] = []
    place = 0
    for start, end, part in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[place:start], part]
        place = end
    return Template([*parts, text[place:]])


def has_words(text: Iterable[str | Span]) -> bool:
    return any(isinstance(item, str) and LETTER.search(item) for item in text)


def split_at(layout: re.Pattern[str], items: Iterable[str | Span]) -> Iterator[str | Marked]:
    """Texts, and between them each match of `layout` whose first group matched."""
    part: list[str | Span] = []
    for item in items:
        if isinstance(item, Span):
            part.append(item)
            continue
        start = 0
        for match in (match for match in layout.finditer(item) if match[1]):
            yield tuple(filter(None, [*part, item[start : match.start()]]))
            yield match[0]
            part, start = [], match.end()
        part.append(item[start:])
    yield tuple(filter(None, part))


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


def prose_and_markup(text: Iterable[str | Span]) -> Iterator[str | Span]:
    """Only the format's own markup stays a span. An address, too, must be written as the format writes text."""
    for is_markup, group in groupby(text, key=lambda item: isinstance(item, Span) and item.from_format):
        run = list(group)
        yield from run if is_markup else [as_string(run)]


def escaped(text: Marked, escape: Escape) -> Marked:
    return tuple(escape(item) if isinstance(item, str) else item for item in prose_and_markup(text))
