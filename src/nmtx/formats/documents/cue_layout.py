"""Laying a translation out in the rows of subtitles."""

import re
from collections.abc import Sequence
from unicodedata import combining, east_asian_width

from nmtx.protect import tags
from nmtx.text.cuts import cut_at, cuts_in_proportion, word_starts

COLUMNS = 42  # A Chinese character takes two.
SPEAKER = re.compile(r"\s*(?:[-–—]|\w{1,8}[:：])")
_NEXT_SPEAKER = re.compile(r"(?<=\s)(?=[-–—]\s*+(?![0-9]))")


class Layout:
    def __init__(self, tag: re.Pattern[str]) -> None:
        self._tag = tag

    def shared_out(self, text: str, sources: Sequence[str]) -> list[str]:
        """Between words, in the sources' proportions. Where there are too few words, the last parts are empty."""
        shown, places = self._shown(text)
        sizes = [len(self._tag.sub("", source)) + 1 for source in sources]  # With the space that joined them.
        cuts = cuts_in_proportion(f"{shown} ", word_starts(shown), sizes)
        return [part.strip(" ") for part in cut_at(text, [places[min(cut, len(shown))] for cut in cuts])]

    def wrapped(self, rows: Sequence[str], most_rows: int) -> list[str]:
        """Rows that already fit stay. Each speaker keeps a row of their own."""
        if len(rows) <= most_rows and all(self._width(row) <= COLUMNS for row in rows):
            return list(rows)
        turns: list[str] = []
        for row in rows:
            spoken = self._tag.sub("", row)
            if turns and not SPEAKER.match(spoken):
                turns[-1] += " " + row
            elif spoken.lstrip().startswith(("-", "–", "—")) and spoken == row:
                turns += filter(str.strip, _NEXT_SPEAKER.split(row))
            else:
                turns.append(row)
        return [row for turn in turns for row in self._even_rows(turn.strip(" "))]

    def _even_rows(self, text: str) -> list[str]:
        shown, places = self._shown(text)
        first_word = len(shown) - len(shown.lstrip("-–— "))
        starts = [start for start in word_starts(shown) if start > first_word]
        if not (rows := self._filled(shown, starts, COLUMNS)):
            return [text]
        cuts = cuts_in_proportion(shown, starts, [1] * (len(rows) + 1))
        narrowest = range(_columns(shown) // (len(rows) + 1), COLUMNS + 1)
        if any(_columns(row.strip()) > COLUMNS for row in cut_at(shown, cuts)):
            cuts = next((each for n in narrowest if len(each := self._filled(shown, starts, n)) <= len(rows)), rows)
        return [row.strip(" ") for row in cut_at(text, [places[cut] for cut in cuts])]

    @staticmethod
    def _filled(text: str, starts: Sequence[int], columns: int) -> list[int]:
        """The cuts that put as much as fits in each row."""
        cuts = [0]
        for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
            if _columns(text[cuts[-1] : end].rstrip()) > columns:
                cuts.append(start)
        return cuts[1:]

    def _shown(self, text: str) -> tuple[str, list[int]]:
        """Without its tags, and where to cut the text for a cut before each character of that."""
        hidden = self._tag.sub(lambda match: ("\0" if _closes(match[0]) else "\1") * len(match[0]), text)
        found = list(re.finditer("\1*+[^\0\1]", hidden))
        return "".join(match[0][-1] for match in found), [*(match.start() for match in found), len(text)]

    def _width(self, row: str) -> int:
        return _columns(self._tag.sub("", row).strip())


def _closes(tag: str) -> bool:
    return tags.tag(tag).closes


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(each) else 1 + (east_asian_width(each) in "WF") for each in text)
