"""What the subtitle formats share: the rows of one cue. A wrapped sentence is translated whole, and wrapped again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby, pairwise

from nmtx.errors import NmtxError
from nmtx.formats.documents.template import Escape, Lines, Slot, Source, Template, escaped, marked
from nmtx.protect import tags, verbatim
from nmtx.protect.spans import as_string
from nmtx.text.languages import HAN, KANA, is_cjk

_CJK = f"[{HAN}{KANA}]"
_CJK_WRAP = re.compile(f"(?:{_CJK}|[，、,]){_CJK}")
# In place of a comma, and outside any tag.
_CJK_PAUSE = re.compile(f"(?<={_CJK}{{2}})[ \u3000]++(?={_CJK}{{2}})(?![^<>{{}}]{{0,200}}[>}}])")
_SPEAKER = re.compile(r"\w{1,8}[:：]")
_NEXT_SPEAKER = re.compile(r"((?<!\s)\s++[-–—]\s*+)(?![0-9])(?![^<>{}]{0,200}[>}])")
# More than a name on a row of its own: a word in lower case after another, or one that ends a sentence.
_SENTENCE = re.compile(r"[^\W\d_],? [^\W\d_A-Z]{2}|[^\W\d_A-Z][.?!…]+\s*$")
_MOST_ROWS = 4
_PLACES_TO_WRAP = re.compile(f" (?![-–—])|(?<={_CJK}|[，、。？！])(?={_CJK})")


@dataclass(frozen=True)
class CueSyntax:
    tag: re.Pattern[str]
    languages: tuple[str, str]
    escape: Escape = str

    def file(self, lines: Lines, is_text: Sequence[bool]) -> Template:
        """Each run of rows of text is a cue."""
        parts: list[str | Template] = [lines.byte_order_mark]
        for spoken, group in groupby(zip(is_text, lines.rows, lines.ends, strict=True), key=lambda each: each[0]):
            _, rows, ends = zip(*group, strict=True)
            parts += [self.cue(rows, ends[:-1]), ends[-1]] if spoken else map(str.__add__, rows, ends)
        return Template(parts)

    def cue(self, rows: Sequence[str], breaks: Sequence[str]) -> Template:
        """`breaks` stand between the rows."""
        if self._is_bilingual(rows):
            return Template(list(map(str.__add__, rows, [*breaks, ""])), left="cues that are already in both languages")
        parts: list[str | Template] = []
        first = 0
        for group in _sentences(rows, self.tag):
            last = first + len(group) - 1
            text = _CJK_PAUSE.sub("，", group[0]) if len(group) == 1 else " ".join(map(str.strip, group))
            parts += [Template(self._turns(text), partial(_wrapped, breaks=breaks[first:last], tag=self.tag))]
            parts += breaks[last : last + 1]
            first = last + 1
        return Template(parts)

    def _is_bilingual(self, rows: Sequence[str]) -> bool:
        """Only scripts can show this, so only between Chinese or Japanese and another language."""
        if len(rows) < 2 or not any(map(is_cjk, self.languages)) or all(map(is_cjk, self.languages)):
            return False
        spoken = [self.tag.sub("", row) for row in rows]
        others = [row for row in spoken if not re.search(_CJK, row)]
        is_dialogue = len(rows) == 2 and all(row.lstrip().startswith(("-", "–", "—")) for row in spoken)
        has_sentence = any(_SENTENCE.search(verbatim.without(row)) for row in others)
        return len(others) < len(spoken) and has_sentence and not is_dialogue

    def _turns(self, text: str) -> list[str | Slot]:
        # What opens a line, such as a speaker, a place on the screen or a dash, must stay first.
        opening = re.match(f"(?:{self.tag.pattern}|\\s|[-–—](?![0-9]))*", text)
        start = opening.end() if opening else 0
        has_dash = re.search("[-–—]", self.tag.sub("", text[:start]))
        turns = _NEXT_SPEAKER.split(text[start:]) if has_dash else [text[start:]]
        return [text[:start], *(turn if index % 2 else self._slot(turn) for index, turn in enumerate(turns))]

    def _slot(self, text: str) -> Slot:
        return Slot(
            marked(text, self.tag, lambda match: tags.tag(match[0])),
            lambda text: as_string(escaped(text, self.escape)),
        )


def not_subtitles(source: Source, lack: str) -> NmtxError:
    return NmtxError(
        f"{source.path} is named as subtitles, but has {lack}.",
        "give it the suffix of its real format; to translate it line by line, pipe it in.",
    )


def _sentences(rows: Sequence[str], tag: re.Pattern[str]) -> list[list[str]]:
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


def _wrapped(text: str, breaks: Sequence[str], tag: re.Pattern[str]) -> str:
    """In rows of like lengths. A short text may not need all the breaks."""
    if not breaks:
        return text
    hidden = tag.sub(lambda match: "\0" * len(match[0]), text)
    first_word = len(hidden) - len(hidden.lstrip("\0 -–—"))
    places = [match.start() for match in _PLACES_TO_WRAP.finditer(hidden) if match.start() > first_word]
    shown_before = list(accumulate((character != "\0" for character in hidden), initial=0))
    count = len(breaks) + 1
    cuts = sorted(
        {
            min(places, key=lambda place: abs(shown_before[place] - shown_before[-1] * row / count))
            for row in range(1, count if places else 1)
        }
    )
    rows = [text[start:end].strip() for start, end in pairwise([0, *cuts, len(text)])]
    return "".join(map(str.__add__, ["", *breaks], rows))
