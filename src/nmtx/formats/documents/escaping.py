"""Between a format's own way of writing characters and the text that a reader sees.

A file may write one character in several ways: `é` or `&eacute;`, a space or a line break with an indent. A translation
gets the ways that its source used, each at the nearest place that has the same character.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from nmtx.formats.documents.template import Part, Slot, Template, prose_and_markup
from nmtx.protect.spans import Marked, Span, as_string
from nmtx.text.tokens import Kind

NOTHING = re.compile("(?!)")


class Escaping(NamedTuple):
    written: re.Pattern[str]  # An escape, or white space that reads as one space.
    read: Callable[[str], str]  # The character that a match stands for. If it gives no single one, the match is kept.
    escape: Callable[[str], str]  # Of one character.
    special: re.Pattern[str] = NOTHING  # Characters that are escaped, unless the source had them bare.
    unsafe: re.Pattern[str] = NOTHING  # Characters that are always escaped.

    def template(self, items: Sequence[str | Span], nested: Mapping[Span, Part] | None = None) -> Template:
        """For one text: strings as the file writes them, and spans of its markup."""
        before, inner, after = self._peeled(items, nested or {})
        spelt = Spelt(inner, self)
        return Template([before, Slot(spelt.text, spelt.write, nested_in(inner, nested or {})), after])

    def _peeled(self, items: Sequence[str | Span], nested: Mapping[Span, Part]) -> tuple[str, list[str | Span], str]:
        """Without the white space at its ends, or tags that stand around it all."""

        def is_edge(item: str | Span) -> bool:
            return not item.strip() if isinstance(item, str) else item.kind is Kind.MARK and item not in nested

        kept = [place for place, item in enumerate(items) if not is_edge(item)]
        first, last = (kept[0], kept[-1] + 1) if kept else (0, 0)
        if any(isinstance(item, Span) and item.is_tag for item in items[first:last]):
            first, last = 0, len(items)
        before, inner, after = as_string(items[:first]), list(items[first:last]), as_string(items[last:])
        if inner and isinstance(text := inner[0], str):
            space = self.written.match(text)
            end = space.end() if space and self.read(space[0]) == " " else len(text) - len(text.lstrip())
            before, inner[0] = before + text[:end], text[end:]
        if inner and isinstance(text := inner[-1], str):
            *_, space = None, *self.written.finditer(text)
            is_space = space and space.end() == len(text) and self.read(space[0]) == " "
            start = space.start() if space and is_space else len(text.rstrip())
            inner[-1], after = text[:start], text[start:] + after
        return before, inner, after


def nested_in(items: Iterable[str | Span], nested: Mapping[Span, Part]) -> dict[Span, Part]:
    return {item: nested[item] for item in items if isinstance(item, Span) and item in nested} if nested else {}


def kept(text: str) -> Span:
    """Markup that stands for a word, such as code."""
    return Span(Kind.NAME, text, text, from_format=True)


def between(text: str, closes: bool = False) -> Span:
    """Markup that stands between words, such as an image. A note's number `closes` the word before it."""
    return Span(Kind.MARK, text, text, ordered=True, closes=closes, from_format=True)


def enclosing(text: str, opens: bool) -> Span:
    return between(text, closes=not opens)._replace(is_tag=True, opens=opens, may_move=True)


class Spelt:
    """A text as a reader sees it, and the ways in which its file wrote it."""

    def __init__(self, items: Iterable[str | Span], escaping: Escaping) -> None:
        self._escaping, self._length = escaping, 0
        self._ways: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)  # By character, each with its place.
        read = (each for item in items for each in (self._read(item) if isinstance(item, str) else [item]))
        self.text: Marked = tuple(filter(None, prose_and_markup(read)))

    def write(self, text: Marked) -> str:
        runs, escaping = list(prose_and_markup(text)), self._escaping
        prose = "".join(run for run in runs if isinstance(run, str))
        written = {match.start(): escaping.escape(match[0]) for match in escaping.special.finditer(prose)}
        for character, ways in self._ways.items():
            written.update(self._placed(ways, [m.start() for m in re.finditer(re.escape(character), prose)], prose))
        for match in escaping.unsafe.finditer(prose):
            if written.get(match.start(), match[0]) == match[0]:
                written[match.start()] = escaping.escape(match[0])
        if not written:
            return as_string(runs)
        characters, place = list(prose), 0
        for index, way in written.items():
            characters[index] = way
        for index, run in enumerate(runs):
            if isinstance(run, str):
                runs[index], place = "".join(characters[place : place + len(run)]), place + len(run)
        return as_string(runs)

    def _placed(self, ways: Sequence[tuple[int, str]], places: Sequence[int], prose: str) -> Iterator[tuple[int, str]]:
        free = 0
        for number, (place, way) in enumerate(ways[: len(places)]):
            nearest = bisect_left(places, place * len(prose) / self._length)
            index = max(free, min(nearest, len(places) - len(ways) + number))  # Leaves room for those that follow.
            yield places[index], way
            free = index + 1

    def _read(self, text: str) -> Iterator[str | Span]:
        place = 0
        for match in self._escaping.written.finditer(text):
            yield self._bare(text[place : match.start()])
            if len(character := self._escaping.read(match[0])) == 1:
                self._ways[character].append((self._length, match[0]))
                self._length += 1
                yield character
            else:
                yield kept(match[0])
            place = match.end()
        yield self._bare(text[place:])

    def _bare(self, text: str) -> str:
        for match in self._escaping.special.finditer(text):
            self._ways[match[0]].append((self._length + match.start(), match[0]))
        self._length += len(text)
        return text
