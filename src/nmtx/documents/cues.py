"""The lines of one subtitle. A sentence that was wrapped is translated whole, and wrapped again."""

import re

from nmtx.documents.shield import Edited, Translate, shielded
from nmtx.text.languages import HAN, KANA
from nmtx.text.tokens import Kind

_CJK = f"[{HAN}{KANA}]"
_CJK_WRAP = re.compile(f"(?:{_CJK}|[，、,]){_CJK}")
_PLACES_TO_WRAP = re.compile(f" (?![-–—])|(?<={_CJK}|[，、。？！])(?={_CJK})")


def translate_cue(rows: list[str], tag: re.Pattern[str], translate: Translate) -> Edited:
    # Many Chinese subtitles have no punctuation, and then a line's end is a sentence's.
    punctuated = tag.sub("", rows[-1]).rstrip().endswith(tuple("。？！?!.…”"))
    groups = [[rows[0]]]
    for row in rows[1:]:
        last, first = groups[-1][-1].rstrip()[-1:], row.lstrip()[:1]
        runs_on = ((last.isalnum() and not re.match(_CJK, last)) or last == ",") and first.islower()
        if runs_on or (punctuated and _CJK_WRAP.fullmatch(last + first)):
            groups[-1].append(row)
        else:
            groups.append([row])
    edited: Edited = []
    for group in groups:
        text = group[0] if len(group) == 1 else " ".join(map(str.strip, group))
        # What opens a line, such as a speaker, a place on the screen or a dash, must stay first.
        opening = re.match(f"(?:{tag.pattern}|\\s|[-–—](?![0-9]))*", text)
        start = opening.end() if opening else 0
        edited += _wrapped(text[:start] + shielded(text[start:], tag, Kind.MARK, translate), len(group), tag)
    return edited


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
