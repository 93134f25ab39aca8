"""The lines of one subtitle. A sentence that was wrapped is translated whole, and wrapped again."""

import re
from itertools import pairwise

from nmtx.documents.shield import Edited, Translate, shielded
from nmtx.text.languages import HAN, KANA
from nmtx.text.tokens import Kind

_CJK = f"[{HAN}{KANA}]"
_CJK_WRAP = re.compile(f"(?:{_CJK}|[，、,]){_CJK}")
# In place of a comma, and outside any tag.
_CJK_PAUSE = re.compile(f"(?<={_CJK}{{2}})[ \u3000]+(?={_CJK}{{2}})(?![^<>{{}}]{{0,200}}[>}}])")
_SPEAKER = re.compile(r"\w{1,8}[:：]")
_NEXT_SPEAKER = re.compile(r"(\s+[-–—]\s*)(?![0-9])(?![^<>{}]{0,200}[>}])")
_MOST_ROWS = 4
_PLACES_TO_WRAP = re.compile(f" (?![-–—])|(?<={_CJK}|[，、。？！])(?={_CJK})")


def translate_cue(rows: list[str], tag: re.Pattern[str], translate: Translate) -> Edited:
    edited: Edited = []
    for group in _sentences(rows, tag):
        text = _CJK_PAUSE.sub("，", group[0]) if len(group) == 1 else " ".join(map(str.strip, group))
        # What opens a line, such as a speaker, a place on the screen or a dash, must stay first.
        opening = re.match(f"(?:{tag.pattern}|\\s|[-–—](?![0-9]))*", text)
        start = opening.end() if opening else 0
        turns = _NEXT_SPEAKER.split(text[start:]) if re.search("[-–—]", tag.sub("", text[:start])) else [text[start:]]
        turns[::2] = [shielded(turn, tag, Kind.MARK, translate) for turn in turns[::2]]
        edited += _wrapped(text[:start] + "".join(turns), len(group), tag)
    return edited


def _sentences(rows: list[str], tag: re.Pattern[str]) -> list[list[str]]:
    spoken = [tag.sub("", row).strip() for row in rows]
    # Many Chinese subtitles have no full stops, and then a line's end is a sentence's.
    has_stops = spoken[-1].endswith("。") and not any(map(_SPEAKER.match, spoken[1:]))
    groups = [[rows[0]]]
    for row, (before, after) in zip(rows[1:], pairwise(spoken), strict=True):
        last, first = before[-1:], after[:1]
        runs_on = ((last.isalnum() and not re.match(_CJK, last)) or last == ",") and first.islower()
        if len(groups[-1]) < _MOST_ROWS and (runs_on or (has_stops and _CJK_WRAP.fullmatch(last + first))):
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def _wrapped(text: str, count: int, tag: re.Pattern[str]) -> Edited:
    """`count` lines of like lengths. Those that a short text cannot fill are None."""
    if count == 1:
        return [text]
    hidden = tag.sub(lambda match: "\0" * len(match[0]), text)
    places = [match.start() for match in _PLACES_TO_WRAP.finditer(hidden) if hidden[: match.start()].strip("\0 -–—")]
    shown = len(hidden.replace("\0", ""))
    cuts = {
        min(places, key=lambda place: abs(place - hidden.count("\0", 0, place) - shown * row / count))
        for row in range(1, count if places else 1)
    }
    rows = [text[start:end].strip() for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True)]
    return [*rows, *[None] * (count - len(rows))]
